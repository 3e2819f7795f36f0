#!/usr/bin/env python3
"""Times `hotlink build` on real programs beside `clang -O2 -flto=thin` with lld, as whole processes taking turns.

  cold  a link with no cache
  edit  a link with a filled cache, after an edit of one function: that of median size among those in the executable

Both sides link the same files, the program's O2 modules with ThinLTO summaries. A link counts only if its executable
prints what the native one prints.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import corpus
from speed import WrongRun, cost


def summarise(module: Path, text: str) -> None:
    subprocess.run(["opt-22", "--thinlto-bc", "-o", module], input=text, text=True, check=True)


def median_function(executable: Path, texts: dict[Path, str]) -> tuple[Path, str, int]:
    """Its module, its name, and where its first instruction is in that module's text."""
    header = re.compile(r'^define [^\n]*?@"?([^\s("]+)"?\([^\n]*\{\n(?:[\w.]+:[^\n]*\n)?', re.MULTILINE)
    places = {}
    for module, text in texts.items():
        for match in header.finditer(text):
            places.setdefault(match[1], (module, match[1], match.end()))
    listing = subprocess.check_output(["llvm-nm-22", "--size-sort", "--defined-only", "-j", executable], text=True)
    names = [name for name in listing.split() if name in places]
    return places[names[len(names) // 2]]


def measure(program: corpus.Program, options: argparse.Namespace, folder: Path) -> float:
    """Prints one row; returns how many times faster hotlink is."""
    build = corpus.build(program, "O2")
    expected = subprocess.check_output([build.native, "1"])
    texts = {folder / path.name: subprocess.check_output(["llvm-dis-22", path, "-o", "-"], text=True) for path in build.modules}
    for module, text in texts.items():
        summarise(module, text)
    clang = "clang++-22" if program.driver.suffix == ".cpp" else "clang-22"
    ours = [options.hotlink, "build", *shlex.split(options.flags), *texts, "-o", folder / "ours"]
    theirs = [clang, "-O2", "-flto=thin", "-fuse-ld=lld", *texts, "-lm", "-o", folder / "theirs"]

    def link_both():
        costs = cost(ours, b""), cost(theirs, b"")
        for name in ("ours", "theirs"):
            cost([folder / name, "1"], expected)
        return costs

    def edit_and_link(number: int):
        edit = f"  %edited = alloca i32\n  store volatile i32 {number}, ptr %edited\n"
        summarise(module, texts[module][:start] + edit + texts[module][start:])
        return link_both()

    note = ""
    if options.what == "edit":
        ours += ["--cache", folder / "our-cache"]
        theirs += [f"-Wl,--thinlto-cache-dir={folder}/their-cache"]
        link_both()
        module, name, start = median_function(folder / "ours", texts)
        pairs, note = [edit_and_link(number) for number in range(options.repeat)], f"   {module.name}: {name[:40]}"
    else:
        pairs = [link_both() for _ in range(options.repeat)]
    our, their = (sorted(costs)[len(costs) // 2] for costs in zip(*pairs))
    print(f"{program.name:8} hotlink {our.wall * 1e3:7.0f} ms (cpu {our.cpu * 1e3:.0f})   "
          f"ThinLTO {their.wall * 1e3:7.0f} ms (cpu {their.cpu * 1e3:.0f})   "
          f"{their.wall / our.wall:.1f}x faster (cpu {their.cpu / our.cpu:.1f}x){note}", flush=True)
    return their.wall / our.wall


def main(programs: Sequence[corpus.Program] = corpus.PROGRAMS) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["cold", "edit"])
    parser.add_argument("--only", nargs="+", choices=[program.name for program in programs])
    parser.add_argument("--hotlink", default="target/release/hotlink")
    parser.add_argument("--flags", default="", help="for `hotlink build`, as in --flags=--link-arg=-fuse-ld=gold")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--cores", type=int, help="let both sides use only this many")
    parser.add_argument("--goal", type=float, help="exit 1 unless every program is this many times faster")
    options = parser.parse_args()
    if options.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    gains = []
    for program in programs:
        if not options.only or program.name in options.only:
            try:
                with tempfile.TemporaryDirectory() as folder:
                    gains.append(measure(program, options, Path(folder)))
            except WrongRun as error:
                print(f"{program.name:8} FAILS: {error}")
                return 1
    print(f"{options.what}: geometric mean {statistics.geometric_mean(gains):.1f}x faster, worst {min(gains):.1f}x")
    return int(options.goal is not None and min(gains) < options.goal)


if __name__ == "__main__":
    sys.exit(main())
