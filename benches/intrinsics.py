#!/usr/bin/env python3
"""Calls every intrinsic that clang's headers declare, on seeded inputs, and compares Hotlink with the native build."""

import argparse
import platform
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DRIVER = Path(__file__).parent / "drivers/intrinsics.c"
# What stands for an immediate while the compiler is asked for its range.
TOO_LARGE = 1000


@dataclass
class Target:
    includes: list[str]
    flags: list[str]
    headers: str  # those whose intrinsics count
    names: str
    skipped: str  # undefined results, operands that must agree with each other, and extensions that are not covered


TARGETS = {
    "x86_64": Target(
        ["x86intrin.h"],
        ["-march=x86-64-v3", "-maes", "-mpclmul", "-msha", "-mvaes", "-mvpclmulqdq"],
        r"/(|x|e|p|t|s|n|w|__w)mmintrin(_aes|_pclmul)?\.h|/(avx|avx2|fma|f16c|sha|vaes|vpclmulqdq|crc32)intrin\.h",
        r"_mm(256)?_[a-z]",
        r"undefined|256_cast\w+128_|gather|csr|monitor|mwait|prefetch",
    ),
    "aarch64": Target(
        ["arm_neon.h", "arm_fp16.h"],
        ["-march=armv8.6-a+fp16+fp16fml+crypto+sha3+sm4"],
        r"/arm_(neon|fp16)\.h",
        r"v[a-z]\w+_",
        r"mf8|_fpm|vluti|vamax|vamin|vscale|vldap1|vstl1",
    ),
}


@dataclass
class Intrinsic:
    name: str
    result: str
    parameters: list[str]  # types, "*" for a pointer, or "#" for an immediate

    def wrapper(self, number: int, immediate: int) -> str:
        """A function on one line, so that a message's line number names it."""
        special = {"*": "memory", "#": str(immediate)}
        arguments = [special.get(ty) or f"ARGUMENT({ty}, {n})" for n, ty in enumerate(self.parameters)]
        call = f"{self.name}({', '.join(arguments)})"
        body = call if self.result == "void" else f"__auto_type r = {call}; __builtin_memcpy(result, &r, sizeof r)"
        return f"void case{number}(void *result, void *memory, void **arguments) {{ {body}; }}"

    def kinds(self) -> str:
        patterns = {"h": r"^float16", "f": r"^(float32|float$|__m\d{3}$|__v\dsf)", "d": r"^(float64|double|__m\d+d|__v\ddf)"}
        lanes = lambda ty: next((kind for kind, pattern in patterns.items() if re.match(pattern, ty)), "i")
        return "".join(lanes(ty) for ty in [self.result, *self.parameters])


def from_function(result: str, name: str, parameters: str) -> Intrinsic:
    types = ["*" if "*" in text else text.strip().rpartition(" ")[0] for text in parameters.split(",")]
    return Intrinsic(name, result, [ty.replace("const ", "") for ty in types if ty])


def from_macro(name: str, parameters: str, body: str) -> Intrinsic:
    """A macro shows the types of its parameters by assigning or casting them."""

    def type_of(position: int, parameter: str) -> str:
        found = re.search(rf"(\w+) __s\w+ = {parameter};|\((__m\d+[id]?|__v\d+[a-z]{{2}})\) ?\({parameter}\)", body)
        is_address = position == 0 and re.match(r"vld|vst|_mm\w*_(load|store)", name)
        return found[1] or found[2] if found else "*" if is_address else "#"

    result = re.search(r"(\w+) __ret\w*;|^\(+(__m\d+[id]?)\)", body)
    types = [type_of(position, parameter.strip()) for position, parameter in enumerate(parameters.split(","))]
    return Intrinsic(name, result[1] or result[2] if result else "void" if name.startswith("vst") else "int", types)


class Sweep:
    def __init__(self, options: argparse.Namespace):
        self.options, self.target, self.folder = options, TARGETS[options.target], options.folder
        self.clang = [options.clang, f"--target={options.target}-linux-gnu", "-w", "-fPIC", *self.target.flags]
        self.prelude = [f"#include <{header}>" for header in self.target.includes]
        self.prelude.append("#define ARGUMENT(T, n) ({ T a; __builtin_memcpy(&a, arguments[n], sizeof a); a; })")

    def compile(self, lines: list[str], *flags: str) -> subprocess.CompletedProcess:
        (self.folder / "cases.c").write_text("\n".join([*self.prelude, *lines, ""]))
        return subprocess.run([*self.clang, *flags, "cases.c"], cwd=self.folder, capture_output=True, text=True)

    def declared(self) -> list[Intrinsic]:
        pieces = re.split(r'^# \d+ "(.*)".*', self.compile([], "-E", "-dD").stdout, flags=re.M)
        text = "".join(piece for file, piece in zip(pieces[1::2], pieces[2::2]) if re.search(self.target.headers, file))
        macros = [from_macro(*found) for found in re.findall(r"^#define (\w+)\(([^)]+)\) (.*)", text, re.M)]
        text = re.sub(r"^#.*|__attribute__ ?\(\((?:[^()]|\([^()]*\))*\)\)", "", text, flags=re.M)
        functions = [from_function(*found) for found in re.findall(r"(\w+)\s+(\w+)\s*\(([^()]*)\)\s*\{", text)]
        is_wanted = lambda name: re.match(self.target.names, name) and not re.search(self.target.skipped, name)
        return [it for it in functions + macros if is_wanted(it.name) and re.search(self.options.only, it.name)]

    def errors(self, cases: list[tuple[Intrinsic, int]]) -> dict[int, str]:
        lines = [intrinsic.wrapper(number, immediate) for number, (intrinsic, immediate) in enumerate(cases)]
        messages = self.compile(lines, "-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics").stderr
        found = re.findall(r"^cases\.c:(\d+):\d+: error: (.*)", messages, re.M)
        return {int(line) - len(self.prelude) - 1: message for line, message in found}

    def cases(self) -> list[tuple[Intrinsic, int]]:
        """Each intrinsic that compiles, with the least, a middle and the greatest value of its immediate."""
        declared = self.declared()
        probed = [it for it in declared if "#" in it.parameters]
        errors, cases = self.errors([(it, TOO_LARGE) for it in probed]), []
        for number, intrinsic in enumerate(probed):
            limits = re.search(r"range \[(\d+), (\d+)\]", errors.get(number, ""))
            least, most = map(int, limits.groups()) if limits else (0, 255)
            cases += [(intrinsic, value) for value in sorted({least, (2 * least + most) // 3, most})]
        errors = self.errors(cases)
        valid = [case for number, case in enumerate(cases) if number not in errors]
        return [(it, 0) for it in declared if "#" not in it.parameters] + valid

    def run(self, *command: object) -> str:
        return subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    def native_output(self, module: str, level: str) -> str:
        self.run(*self.clang, level, "-Xclang", "-disable-llvm-passes", module, "driver.bc", "-lm", "-static", "-o", "program")
        return self.run(*([] if self.options.target == platform.machine() else shlex.split(self.options.emulator)), "./program")

    def build(self) -> None:
        cases = self.cases()
        lines = [intrinsic.wrapper(number, immediate) for number, (intrinsic, immediate) in enumerate(cases)]
        rows = [f'{{"{it.name} {value}", "{it.kinds()}", case{number}}},' for number, (it, value) in enumerate(cases)]
        table = ["const struct { const char *name, *kinds; void *call; } cases[] = {", *rows, "{0}};"]
        built = self.compile(lines + table, f"-{self.options.level}", "-c", "-emit-llvm")
        if built.returncode:
            sys.exit(built.stderr)
        self.run(*self.clang, "-O2", "-fno-vectorize", "-c", "-emit-llvm", DRIVER.resolve(), "-o", "driver.bc")
        (self.folder / "expected").write_text(self.native_output("cases.bc", "-O1"))

    def output(self) -> str:
        hotlink = shlex.split(self.options.hotlink)
        if not self.options.through_llvm:
            return self.run(*hotlink, "run", "cases.bc", "driver.bc")
        self.run(*hotlink, "check", "cases.bc")
        self.run(*hotlink, "emit", "--as", "simplified", "cases.bc", "-o", "simplified.ll")
        return self.native_output("simplified.ll", "-O0")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path, help="for the native build, which is made again only if this is empty")
    parser.add_argument("--level", choices=["O0", "O1", "O2"], default="O1")
    parser.add_argument("--only", default="", help="a regular expression for the names")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--hotlink", default=str(Path("target/release/hotlink").resolve()), help="may start with an emulator")
    parser.add_argument("--emulator", default="qemu-aarch64", help="for native builds; QEMU 7 gets a few wrong")
    parser.add_argument("--through-llvm", action="store_true", help="for another machine: LLVM compiles the simplified form")
    sweep = Sweep(parser.parse_args())
    sweep.folder.mkdir(parents=True, exist_ok=True)
    if not (sweep.folder / "expected").exists():
        sweep.build()
    expected = (sweep.folder / "expected").read_text().splitlines()
    failed = sorted(line.partition(" ")[2] for line in set(expected) - set(sweep.output().splitlines()))
    for case in failed:
        print(f"{case}: differs from the native build")
    print(f"{len({line.split()[1] for line in expected})} intrinsics: {len(expected) - len(failed)} cases passed, {len(failed)} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
