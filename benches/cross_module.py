#!/usr/bin/env python3
"""Times a hot loop that calls small functions of another module, against `clang -O2` without LTO.

Hotlink gets the same two files as bitcode, both optimised and raw. Its time includes compiling.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import cost

SOURCES = [Path(__file__).parent / "drivers" / name for name in ("particles.c", "vectors.c")]
LEVELS = {"O2": ["-O2"], "raw": ["-O2", "-Xclang", "-disable-llvm-passes"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hotlink", default="target/release/hotlink")
    parser.add_argument("--steps", default="100000")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--goal", type=float, help="exit 1 if Hotlink takes more than this multiple of the native time")
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        native = [Path(folder) / "native", options.steps]
        subprocess.run(["clang-22", "-O2", *SOURCES, "-o", native[0]], check=True)
        expected = subprocess.run(native, capture_output=True, check=True).stdout
        for level, flags in LEVELS.items():
            subprocess.run(["clang-22", *flags, "-c", "-emit-llvm", *SOURCES], cwd=folder, check=True)
            ours = [options.hotlink, "run", *sorted(Path(folder).glob("*.bc")), "--", options.steps]
            pairs = [(cost(ours, expected), cost(native, expected)) for _ in range(options.repeat)]
            our, their = (sorted(costs)[len(costs) // 2] for costs in zip(*pairs))
            worst = max(worst, our.wall / their.wall)
            print(f"{level:4} hotlink {our.wall * 1e3:6.0f} ms (cpu {our.cpu * 1e3:.0f})   "
                  f"native {their.wall * 1e3:6.0f} ms (cpu {their.cpu * 1e3:.0f})   {our.wall / their.wall:.2f}x")
    return int(options.goal is not None and worst > options.goal)


if __name__ == "__main__":
    sys.exit(main())
