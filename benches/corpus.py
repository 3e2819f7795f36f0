"""Real programs, built as LLVM bitcode and as native executables, into a cache folder."""

import functools
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

DRIVERS = Path(__file__).resolve().parent / "drivers"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hotlink-benches"

# Level -> (clang flags, rustc flags). `raw` is a front end's output that no LLVM pass has touched and that
# is not marked optnone: what a language runtime hands to a JIT. rustc does not mark -O0 code optnone.
LEVELS = {
    "O0": (["-O0"], "-Copt-level=0"),
    "O0g": (["-O0", "-g"], "-Copt-level=0 -g"),
    "O2": (["-O2"], "-Copt-level=2"),
    "O2g": (["-O2", "-g"], "-Copt-level=2 -g"),
    "raw": (["-O2", "-Xclang", "-disable-llvm-passes"], "-Copt-level=2 -Cno-prepopulate-passes"),
}


@dataclass(frozen=True)
class Program:
    """A driver plus a library. `long` is the argument that runs about a second natively."""

    name: str
    driver: Path
    long: int
    crate: str = ""  # NAME@VERSION of the crate that carries the library's C sources
    folder: str = ""  # where they are: inside that crate, or absolute
    sources: tuple[str, ...] = ()  # globs under `folder`
    flags: tuple[str, ...] = ()
    rust_dependencies: tuple[str, ...] = ()


PROGRAMS = [
    Program("sqlite", DRIVERS / "sqlite.c", 300_000, "libsqlite3-sys@0.41.0", "sqlite3", ("sqlite3.c",)),
    Program("lua", DRIVERS / "lua.c", 14_000, "lua-src@551.1.1", "lua-5.4.9", ("*.c",), ("-DLUA_USE_LINUX",)),
    Program("quickjs", DRIVERS / "quickjs.c", 9_000, "rquickjs-sys@0.15.0", "quickjs",
            ("quickjs.c", "dtoa.c", "libregexp.c", "libunicode.c"), ("-D_GNU_SOURCE",)),
    Program("zlib", DRIVERS / "zlib.c", 12_000, "libz-sys@1.1.33", "src/zlib",
            ("adler32.c", "compress.c", "crc32.c", "deflate.c", "inf*.c", "trees.c", "uncompr.c", "zutil.c")),
    Program("json", DRIVERS / "json.cpp", 5_000),
    Program("regex", DRIVERS / "regex.rs", 40_000, rust_dependencies=("regex@=1.11.1", "serde_json@=1.0.140")),
]


@dataclass(frozen=True)
class Build:
    """One program at one optimisation level."""

    folder: Path

    @property
    def modules(self) -> list[Path]:
        """One bitcode file per translation unit, the one with `main` first."""
        return sorted(self.folder.glob("*.bc"), key=lambda path: (path.stem != "main", path))

    @property
    def native(self) -> Path:
        return self.folder / "native"

    @property
    def linked(self) -> Path:
        """All modules as one, for tools that take a single file."""
        path = self.folder / "linked.bitcode"
        if not path.exists():
            _run("llvm-link-22", *self.modules, "-o", path)
        return path


def native_flags(level: str) -> list[str]:
    """What has clang turn a level's bitcode into machine code: only `raw` still needs LLVM's passes."""
    return [LEVELS[level][0][0], "-fPIC", *([] if level == "raw" else ["-Xclang", "-disable-llvm-passes"])]


def build(program: Program, level: str, target: str = "x86_64") -> Build:
    """Builds `program` at one of LEVELS, unless the cache has it. Rust builds for x86_64 only."""
    result = Build(CACHE / program.name / (level if target == "x86_64" else f"{level}-{target}"))
    if not result.native.exists():
        shutil.rmtree(result.folder, ignore_errors=True)
        result.folder.mkdir(parents=True)
        if program.driver.suffix == ".rs":
            _build_rust(program, level, result)
        else:
            _build_c(program, level, target, result)
    return result


def _build_c(program: Program, level: str, target: str, result: Build) -> None:
    clang = ["clang++-22" if program.driver.suffix == ".cpp" else "clang-22", f"--target={target}-linux-gnu"]
    root = crate_folder(program.crate) / program.folder if program.crate else Path(program.folder)
    units = {"main": program.driver} | {path.stem: path for glob in program.sources for path in root.glob(glob)}
    flags = [*LEVELS[level][0], "-w", "-fPIC", "-fno-semantic-interposition", f"-I{root}", f"-I{DRIVERS}", *program.flags]

    def compile_unit(name: str) -> Path:
        bitcode, obj = result.folder / f"{name}.bc", result.folder / f"{name}.o"
        _run(*clang, *flags, "-c", "-emit-llvm", units[name], "-o", bitcode)
        _run(*clang, *native_flags(level), "-c", bitcode, "-o", obj)
        return obj

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_unit, units))
    _run(*clang, *objects, "-lm", "-o", result.native)


def _build_rust(program: Program, level: str, result: Build) -> None:
    """Fat LTO gives one module that holds the standard library too."""
    package = _package(program.name, program.rust_dependencies)
    shutil.copy(program.driver, package / "src/main.rs")
    profile = {"CARGO_PROFILE_RELEASE_LTO": "fat", "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "1",
               "RUSTFLAGS": LEVELS[level][1]}
    target = package / f"target-{level}"
    _run("cargo", "rustc", "-q", "--release", "--target-dir", target, "--", "--emit=llvm-bc,link",
         cwd=package, env=os.environ | profile)
    shutil.copy(next((target / "release/deps").glob("subject-*.bc")), result.folder / "main.bc")
    shutil.copy(target / "release/subject", result.native)


@functools.cache
def crate_folder(crate: str) -> Path:
    name, version = crate.split("@")
    package = _package(name, (f"{name}@={version}",))
    metadata = json.loads(_run("cargo", "metadata", "-q", "--format-version=1", cwd=package))
    return next(Path(entry["manifest_path"]).parent for entry in metadata["packages"] if entry["name"] == name)


def _package(name: str, dependencies: tuple[str, ...]) -> Path:
    package = CACHE / "packages" / name
    if not package.exists():
        _run("cargo", "new", "-q", "--vcs=none", "--name=subject", package)
    _run("cargo", "add", "-q", *dependencies, cwd=package)
    return package


def _run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=cwd, env=env).stdout
