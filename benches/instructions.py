#!/usr/bin/env python3
"""Counts the instructions that `hotlink run` takes to a first result, which a busy machine does not change.

It runs under Valgrind, with no worker threads, so the count is that of all the work that a start needs. With --against,
it also counts another build, and exits with 1 if this one takes more.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import corpus


def count(hotlink: str, build: corpus.Build) -> int:
    expected = subprocess.run([build.native, "1"], capture_output=True, check=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"]
        command = [*tool, Path(hotlink).resolve(), "run", "--workers", "0", *build.modules, "--", "1"]
        done = subprocess.run(command, capture_output=True, cwd=folder)
        if done.returncode or done.stdout != expected:
            sys.exit(f"{hotlink} does not print the native result:\n{done.stderr.decode(errors='replace')}")
        return int((Path(folder) / "counts").read_bytes().rpartition(b"summary:")[2])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("levels", nargs="+", choices=corpus.LEVELS)
    parser.add_argument("--only", nargs="+", choices=[program.name for program in corpus.PROGRAMS])
    parser.add_argument("--hotlink", default="target/release/hotlink")
    parser.add_argument("--against", metavar="HOTLINK", help="another build of the command")
    parser.add_argument("--tolerance", type=float, default=1.0, help="how many per cent more a row may take")
    options = parser.parse_args()
    ratios = []
    for level in options.levels:
        for program in corpus.PROGRAMS:
            if options.only and program.name not in options.only:
                continue
            build = corpus.build(program, level)
            ours = count(options.hotlink, build)
            row = f"{program.name:8} {level:4} {ours / 1e6:8.1f} million"
            if options.against:
                ratios.append(ours / count(options.against, build))
                row += f"   {ratios[-1]:.3f} of the other's"
            print(row, flush=True)
    if ratios:
        print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")
    return int(any(ratio > 1 + options.tolerance / 100 for ratio in ratios))


if __name__ == "__main__":
    sys.exit(main())
