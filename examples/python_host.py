"""A Python host, through ctypes: JIT code calls Python, and Python writes a function's body on its first call.

    cargo build --release
    python3 examples/python_host.py [target/release/libhotlink.so]
"""

import ctypes
import math
import sys
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_void_p
from pathlib import Path

HYPOTENUSE = """
declare double @root(double)
define double @hypotenuse(double %a, double %b) {
  %aa = fmul double %a, %a
  %bb = fmul double %b, %b
  %sum = fadd double %aa, %bb
  %result = call double @root(double %sum)
  ret double %result
}
"""

LazyBody = CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_char_p)

# The result and the parameters of each function of hotlink.h that is used here.
PROTOTYPES = {
    "hotlink_engine_new": (c_void_p, [c_void_p]),
    "hotlink_engine_main": (c_void_p, [c_void_p]),
    "hotlink_engine_shut_down": (c_void_p, [c_void_p]),
    "hotlink_add_text": (c_void_p, [c_void_p, c_char_p, c_char_p, c_void_p]),
    "hotlink_define": (c_void_p, [c_void_p, c_char_p, c_void_p, c_void_p, c_void_p]),
    "hotlink_define_lazy": (c_void_p, [c_void_p, c_char_p, LazyBody, c_void_p, c_void_p, c_void_p]),
    "hotlink_lookup": (c_void_p, [c_void_p, c_char_p, c_void_p, POINTER(c_void_p)]),
    "hotlink_symbol_address": (c_void_p, [c_void_p]),
    "hotlink_symbol_free": (None, [c_void_p]),
    "hotlink_error_new": (c_void_p, [c_char_p]),
    "hotlink_error_message": (c_char_p, [c_void_p]),
    "hotlink_error_free": (None, [c_void_p]),
}


class HotlinkError(Exception):
    """An error that Hotlink returned."""


class Engine:
    """An engine and its main library. Leaving its `with` block shuts it down."""

    def __init__(self, library_path: Path) -> None:
        self._c = ctypes.CDLL(str(library_path.resolve()))
        for name, (result, params) in PROTOTYPES.items():
            function = getattr(self._c, name)
            function.restype, function.argtypes = result, params
        self._engine = self._c.hotlink_engine_new(None)
        self._main = self._c.hotlink_engine_main(self._engine)
        # ctypes frees a callback's code with the Python object.
        self._callbacks: list[object] = []

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *exception: object) -> None:
        self._check(self._c.hotlink_engine_shut_down(self._engine))

    def _check(self, error: int | None) -> None:
        if error:
            message = self._c.hotlink_error_message(error).decode()
            self._c.hotlink_error_free(error)
            raise HotlinkError(message)

    def define(self, name: str, function: Callable[..., object]) -> None:
        """Lets JIT code call a ctypes function."""
        self._callbacks.append(function)
        self._check(self._c.hotlink_define(self._main, name.encode(), function, None, None))

    def define_lazy(self, name: str, write_module: Callable[[str], str]) -> None:
        """Has `write_module` asked for LLVM text that defines `name`, when that is first called."""

        def generate(_context: int | None, library: int, raw_name: bytes) -> int | None:
            try:
                return self._c.hotlink_add_text(library, raw_name, write_module(name).encode(), None)
            except Exception as error:  # ctypes would only print it.
                return self._c.hotlink_error_new(repr(error).encode())

        callback = LazyBody(generate)
        self._callbacks.append(callback)
        self._check(self._c.hotlink_define_lazy(self._main, name.encode(), callback, None, None, None))

    def address(self, name: str) -> int:
        """The address of a symbol, which is valid for as long as it is defined."""
        symbol = c_void_p()
        self._check(self._c.hotlink_lookup(self._main, name.encode(), None, byref(symbol)))
        address = self._c.hotlink_symbol_address(symbol)
        self._c.hotlink_symbol_free(symbol)
        return address


def write_hypotenuse(name: str) -> str:
    print("compiling", name)
    return HYPOTENUSE


def main() -> None:
    built = Path(__file__).resolve().parent.parent / "target/release/libhotlink.so"
    with Engine(Path(sys.argv[1]) if len(sys.argv) > 1 else built) as engine:
        engine.define("root", CFUNCTYPE(c_double, c_double)(math.sqrt))
        engine.define_lazy("hypotenuse", write_hypotenuse)
        hypotenuse = CFUNCTYPE(c_double, c_double, c_double)(engine.address("hypotenuse"))
        print("hypotenuse(3, 4) =", hypotenuse(3, 4))
        try:
            engine.address("missing")
        except HotlinkError as error:
            print(error)


if __name__ == "__main__":
    main()
