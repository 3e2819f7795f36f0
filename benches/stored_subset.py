#!/usr/bin/env python3
"""Has LLVM compile the simplified form of real programs, which must print what their native builds print."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import corpus


def prints_the_same(program: corpus.Program, level: str, hotlink: str) -> bool:
    build, work = corpus.build(program, level), str(program.long // 100)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stored = [folder / f"{module.stem}.ll" for module in build.modules]
        for module, text in zip(build.modules, stored):
            subprocess.run([hotlink, "emit", "--as", "simplified", module, "-o", text], check=True)
        subprocess.run(["clang++-22", "-O0", "-w", "-fPIC", *stored, "-lm", "-o", folder / "program"], check=True)
        return subprocess.check_output([folder / "program", work]) == subprocess.check_output([build.native, work])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", nargs="+", choices=corpus.LEVELS)
    parser.add_argument("--only", nargs="+", choices=[program.name for program in corpus.PROGRAMS])
    parser.add_argument("--hotlink", default="target/release/hotlink")
    options = parser.parse_args()
    programs = [program for program in corpus.PROGRAMS if not options.only or program.name in options.only]
    cases = [(program, level) for program in programs for level in options.levels]
    failed = [f"{program.name} {level}" for program, level in cases if not prints_the_same(program, level, options.hotlink)]
    for case in failed:
        print(f"{case}: the simplified program prints something else")
    print(f"{len(cases) - len(failed)} passed, {len(failed)} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
