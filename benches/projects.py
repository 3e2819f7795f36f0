#!/usr/bin/env python3
"""Runs the test suites of real projects under `hotlink run`. Every test that passes natively must pass.

  plain      the project as it is: Hotlink gets the front end's output, and optimises what is hot
  optimised  C and C++ with `--cflags=-O2`, so LLVM optimises first; Rust with `--release --tier optimised`

A suite runs with `--no-native-code` first. If that fails it runs again with the hook, and the functions that needed it
are listed. Sources, builds and native results are cached, so another run costs only the tests themselves.
It needs Debian 12, with bear, cmake, dpkg-dev, g++, meson, zlib1g-dev and clang.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import corpus

ROOT = corpus.CACHE / "projects"
LEVELS = ("plain", "optimised")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# The crates share their dependencies' builds, and may deny lints that are newer than they are.
CARGO_SETTINGS = {"CARGO_TARGET_DIR": str(ROOT / "target"), "RUSTFLAGS": "--cap-lints=allow",
                  "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback"}


@dataclass(frozen=True)
class Hotlink:
    command: Sequence[str]  # the program, `run`, and any flags
    level: str


@dataclass
class Results:
    passed: set[str]
    log: str


def output(command: Sequence[str | Path], folder: Path, check: bool = True) -> tuple[bool, str]:
    """Whether the command succeeded, and all that it printed."""
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace")
    if check and done.returncode != 0:
        sys.exit(f"{done.stdout}\n`{shlex.join(map(str, command))}` failed in {folder}")
    return done.returncode == 0, done.stdout


@dataclass(frozen=True)
class Project(ABC):
    name: str
    version: str

    @property
    def folder(self) -> Path:
        return ROOT / f"{self.name}-{self.version}"

    @property
    def source(self) -> Path:
        return self.folder / "source"

    @abstractmethod
    def prepare(self) -> None:
        """Fetches the project and builds it natively."""

    @abstractmethod
    def test(self, hotlink: Hotlink | None) -> Results:
        """Runs its tests, natively if there is no `hotlink`."""

    def passed_natively(self) -> set[str]:
        record = self.folder / "native.json"
        if not record.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            self.prepare()
            results = self.test(None)
            (self.folder / "native.log").write_text(results.log)
            if not results.passed:
                sys.exit(f"no test passes natively: see {self.folder / 'native.log'}")
            record.write_text(json.dumps(sorted(results.passed)))
        return set(json.loads(record.read_text()))


def apt_get(*arguments: str, folder: Path) -> None:
    """Uses source lists of its own, made from the system's mirrors, which often have no `deb-src` line."""
    state = ROOT / "apt"
    settings = {"Etc::SourceList": state / "sources.list", "Etc::SourceParts": os.devnull,
                "State::Lists": state / "lists", "Cache": state}
    apt = ["apt-get", "-q", *(f"-oDir::{key}={value}" for key, value in settings.items())]
    if not any(state.glob("lists/*Sources*")):
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        line = f"deb-src [signed-by={KEYRING}] $(REPO_URI) $(RELEASE) $(COMPONENT)"
        mirrors = output(["apt-get", "indextargets", "--format", line, "Label: Debian", "Identifier: Packages"], folder)[1]
        (state / "sources.list").write_text(mirrors)
        output([*apt, "update"], folder)
    output([*apt, *arguments], folder)


@dataclass(frozen=True)
class Package(Project):
    """A Debian source package. Its own test runner is used, with a script in place of each program that it built."""

    options: tuple[str, ...] = ()  # for its build system
    target: str = "all"
    libraries: tuple[str, ...] = ()  # Make does not record them

    @property
    def build(self) -> Path:
        return self.folder / "build"

    @abstractmethod
    def compile(self) -> None:
        """Builds natively, and leaves compile_commands.json in `build`."""

    @abstractmethod
    def run_suite(self) -> Results: ...

    def prepare(self) -> None:
        apt_get("source", self.name, folder=self.folder)
        unpacked = self.folder / f"{self.name}-{self.version}"
        if not unpacked.exists():
            sys.exit(f"the distribution does not have version {self.version} of {self.name}")
        unpacked.rename(self.source)
        self.compile()
        programs = [str(path) for path in self.build.rglob("*") if is_program(path)]
        (self.folder / "programs.json").write_text(json.dumps(programs))

    def test(self, hotlink: Hotlink | None) -> Results:
        if hotlink:
            flags = ["--cflags=-O2"] if hotlink.level == "optimised" else []
            run = [*hotlink.command, *flags, *self.libraries, str(self.database(hotlink.level))]
            programs = [Path(path) for path in json.loads((self.folder / "programs.json").read_text())]
            for program in programs:
                choice = ["--bin", program.name] if len(programs) > 1 else []
                program.write_text(f'#!/bin/sh\nexec {shlex.join([*run, *choice])} -- "$@"\n')
        return self.run_suite()

    def database(self, level: str) -> Path:
        """Hotlink keeps its bitcode beside the file, so each level has a copy of its own."""
        (self.folder / level).mkdir(exist_ok=True)
        return Path(shutil.copy(self.build / "compile_commands.json", self.folder / level))


def is_program(path: Path) -> bool:
    is_tool = {"CMakeFiles", "meson-private"} & set(path.parts)
    if is_tool or path.suffix or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


class CMake(Package):
    def compile(self) -> None:
        output(["cmake", "-S", self.source, "-B", self.build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *self.options], self.folder)
        output(["cmake", "--build", ".", "--target", self.target], self.build)

    def run_suite(self) -> Results:
        log = output(["ctest", "--verbose"], self.build, check=False)[1]
        return Results(set(re.findall(r"Test +#\d+: (\S+) \.* +Passed", log)), log)


class Meson(Package):
    def compile(self) -> None:
        output(["meson", "setup", self.build, self.source, *self.options], self.folder)
        output(["ninja", "-j1", self.target], self.build)

    def run_suite(self) -> Results:
        log = output(["meson", "test", "--no-rebuild", "--verbose", "--timeout-multiplier=0", "--num-processes=1"],
                     self.build, check=False)[1]
        return Results(set(re.findall(r"(?m)^ *\d+/\d+ (\S+) +OK ", log)), log)


class Make(Package):
    @property
    def build(self) -> Path:
        return self.source

    def compile(self) -> None:
        output(["bear", "--", "make", *self.options, self.target], self.build)

    def run_suite(self) -> Results:
        succeeded, log = output(["make", *self.options, "check"], self.build, check=False)
        return Results({"make check"} if succeeded else set(), log)


class Crate(Project):
    """A published crate, with its unit tests and its integration tests."""

    def prepare(self) -> None:
        shutil.copytree(corpus.crate_folder(f"{self.name}@{self.version}"), self.source)
        build = ["cargo", "test", "--no-run", "--tests", "--message-format=json-render-diagnostics"]
        reports = [json.loads(line) for line in output(build, self.source)[1].splitlines() if line.startswith("{")]
        harnesses = {f"--test={report['target']['name']}" if report["target"]["kind"] == ["test"] else "--unit-tests":
                     report["executable"] for report in reports if report.get("executable") and report["profile"]["test"]}
        (self.folder / "harnesses.json").write_text(json.dumps(harnesses))

    def test(self, hotlink: Hotlink | None) -> Results:
        results = Results(set(), "")
        for option, native in json.loads((self.folder / "harnesses.json").read_text()).items():
            flags = ["--release", "--tier=optimised"] if hotlink and hotlink.level == "optimised" else []
            command = [*hotlink.command, *flags, "Cargo.toml", option, "--"] if hotlink else [native]
            log = output([*command, "--test-threads=1"], self.source, check=False)[1]
            results.passed |= {f"{option} {name}" for name in re.findall(r"(?m)^test (.+) \.\.\. ok$", log)}
            results.log += log
        return results


PROJECTS: list[Project] = [
    CMake("cjson", "1.7.15", ("-DENABLE_CJSON_UTILS=ON", "-DENABLE_CUSTOM_COMPILER_FLAGS=OFF")),
    CMake("cmocka", "1.1.5", ("-DUNIT_TESTING=ON",)),
    Make("libdeflate", "1.14", target="test_programs", libraries=("-lz",)),
    Make("xxhash", "0.8.1", ("DISPATCH=1",), "xxhsum"),
    CMake("double-conversion", "3.2.1", ("-DBUILD_TESTING=ON",)),
    Meson("libjsoncpp", "1.9.5", ("--buildtype=plain",)),
    CMake("pugixml", "1.13", ("-DPUGIXML_BUILD_TESTS=ON",), "pugixml-check"),
    CMake("tinyxml2", "9.0.0+dfsg"),
    Crate("memchr", "2.7.4"),
    Crate("semver", "1.0.26"),
    Crate("simdutf8", "0.1.5"),
]


def judge(project: Project, hotlink: Hotlink) -> bool:
    """Prints the project's result, and tells whether it is as good as the native one."""
    expected, log = project.passed_natively(), project.folder / f"{hotlink.level}.log"
    for flag in ("--no-native-code", "--stats"):
        results = project.test(Hotlink([*hotlink.command, flag], hotlink.level))
        log.write_text(results.log)
        if expected <= results.passed:
            break
    failed = sorted(expected - results.passed)
    retries = sorted(set(re.findall(r"hotlink: .*", results.log)))
    supplied = sorted(set(re.findall(r"(?m)^(?:\d+: )?(.* is \w+ by clang.*)", results.log)))
    print(f"{project.name} {project.version} {hotlink.level}: {len(expected) - len(failed)} of {len(expected)} pass")
    for line in [*supplied, *retries, *(f"fails: {name}" for name in failed), *([f"see {log}"] if failed else [])]:
        print(f"  {line}")
    return not failed and not retries


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hotlink", type=Path, default=Path("target/release/hotlink"))
    parser.add_argument("--flags", type=shlex.split, default=[], help="further flags for `hotlink run`, as --flags=-j1")
    parser.add_argument("--only", nargs="+", choices=[project.name for project in PROJECTS])
    parser.add_argument("--levels", nargs="+", choices=LEVELS, default=LEVELS)
    options = parser.parse_args()
    if not options.hotlink.is_file():
        sys.exit(f"{options.hotlink} does not exist: build it, or name another with --hotlink")
    os.environ |= CARGO_SETTINGS
    command = [str(options.hotlink.resolve()), "run", *options.flags]
    chosen = [project for project in PROJECTS if not options.only or project.name in options.only]
    verdicts = [judge(project, Hotlink(command, level)) for project in chosen for level in options.levels]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
