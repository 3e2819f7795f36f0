#!/usr/bin/env python3
"""Times whole gdb sessions that run to a breakpoint in JIT code.

  sqlite  a breakpoint in SQLite (-O0 -g), under `hotlink run` and under `lli`
  growth  a breakpoint after 1,000 and after 10,000 functions have run

A session counts only if gdb stops at the breakpoint and knows its line.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpus
from speed import ORC, Command, Cost


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def session(function: str, command: Command) -> Cost:
    script = ["set breakpoint pending on", f"break {function}", "run", "backtrace 3", "kill"]
    gdb = ["gdb", "-nx", "-batch", *(word for line in script for word in ("-ex", line)), "--args", *command]
    began, cpu = time.perf_counter(), children_cpu()
    result = subprocess.run(gdb, capture_output=True, text=True, check=False)
    if not re.search(rf"^#0 +{function} \(.*\) at .*:\d+$", result.stdout, re.MULTILINE):
        sys.exit(f"gdb did not stop in {function}:\n{result.stdout}{result.stderr}")
    return Cost(time.perf_counter() - began, children_cpu() - cpu)


def best(label: str, function: str, command: Command, runs: int) -> float:
    cost = min(session(function, command) for _ in range(runs))
    print(f"{label:24} {cost.wall:6.2f} s (cpu {cost.cpu:.2f})", flush=True)
    return cost.wall


def sqlite(hotlink: str, runs: int) -> None:
    build = corpus.build(next(program for program in corpus.PROGRAMS if program.name == "sqlite"), "O0g")
    ours = best("sqlite, hotlink", "sqlite3VdbeExec", [hotlink, "run", *build.modules, "--", "1"], runs)
    theirs = best("sqlite, lli", "sqlite3VdbeExec", [*ORC, build.linked, "1"], runs)
    print(f"lli takes {theirs / ours:.1f}x as long")


def many_functions(count: int, folder: Path) -> Path:
    functions = (f"int f{n}(int x) {{ return x + {n}; }}" for n in range(count))
    calls = (f"  sum = f{n}(sum);" for n in range(count))
    source = [*functions, "void after_all_calls(void) {}", "int main(void) {", "  int sum = 0;", *calls, "  after_all_calls();", "}"]
    path = folder / f"{count}.bc"
    clang: Command = ["clang-22", "-g", "-c", "-emit-llvm", "-xc", "-", "-o", path]
    subprocess.run(clang, input="\n".join(source), text=True, check=True)
    return path


def growth(hotlink: str, runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        none, small, large = (
            best(f"{count:,} functions", "after_all_calls", [hotlink, "run", many_functions(count, Path(folder))], runs)
            for count in (0, 1_000, 10_000)
        )
    print(f"each function adds {(small - none) * 1e3:.0f} us at 1,000, and {(large - none) * 1e2:.0f} us at 10,000")


def main() -> None:
    figures = {"sqlite": sqlite, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figure", choices=figures)
    parser.add_argument("--hotlink", default="target/release/hotlink")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    figures[options.figure](options.hotlink, options.runs)


if __name__ == "__main__":
    main()
