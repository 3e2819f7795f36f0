#!/usr/bin/env python3
"""Times linking beside LLVM's JIT, as whole processes, from reading the files to the program's first result.

  modules  a project of many bitcode modules
  archive  a bitcode `main`, and the same modules as a native archive

`main` calls one function in every tenth module, and each module names a function of the one after it, so every member
of the archive is needed. The peer is the faster of lli's eager and lazy ORC modes.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import Command, cost

FUNCTION = """
long f{module}_{number}(long x) {{
    for (int i = 0; i < 4; i++)
        x = x & 1 ? x * {number} + table{module}[i] : x / 2 + {module};
    return x < 0 ? f{next}_{number}(-x) : x % 100003;
}}
"""


def write_project(folder: Path, modules: int, functions: int) -> list[str]:
    """Gives the stems of the modules other than `main`."""
    for module in range(modules):
        following = (module + 1) % modules
        text = f"long table{module}[4] = {{1, 2, 3, {module}}};\n"
        text += "".join(f"long f{following}_{number}(long);\n" for number in range(functions))
        text += "".join(FUNCTION.format(module=module, number=number, next=following) for number in range(functions))
        (folder / f"m{module}.c").write_text(text)
    calls = "".join(f"    long f{module}_0(long); x = f{module}_0(x + 7);\n" for module in range(0, modules, 10))
    (folder / "main.c").write_text(f'#include <stdio.h>\nint main(void) {{\n    long x = 1;\n{calls}    printf("%ld\\n", x);\n}}\n')
    return [f"m{module}" for module in range(modules)]


def median(command: Command, expected: bytes, repeat: int) -> float:
    return sorted(cost(command, expected).wall for _ in range(repeat))[repeat // 2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hotlink", default="target/release/hotlink")
    parser.add_argument("--modules", type=int, default=1000)
    parser.add_argument("--functions", type=int, default=30, help="in each module")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--goal", type=float, help="exit 1 unless Hotlink is this many times faster")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stems = write_project(folder, options.modules, options.functions)
        for command in (["clang-22", "-O1", "-fPIC", "-c", "-emit-llvm", "main.c", *(f"{stem}.c" for stem in stems)],
                        ["clang-22", "-O1", "-fPIC", "-c", *(f"{stem}.bc" for stem in stems)],
                        ["llvm-ar-22", "rc", "all.a", *(f"{stem}.o" for stem in stems)],
                        ["clang-22", "main.bc", "all.a", "-o", "native"]):
            subprocess.run(command, cwd=folder, check=True)
        expected = subprocess.run([folder / "native"], capture_output=True, check=True).stdout
        program, archive, modules = folder / "main.bc", folder / "all.a", [folder / f"{stem}.bc" for stem in stems]
        ratios = []
        for title, files, flag in [(f"{len(modules)} modules", modules, "-extra-module"),
                                   (f"archive of {archive.stat().st_size / 2**20:.1f} MiB", [archive], "-extra-archive")]:
            ours = median([options.hotlink, "run", program, *files], expected, options.repeat)
            peers = {kind: median(["lli-22", f"-jit-kind={kind}", *(f"{flag}={file}" for file in files), program],
                                  expected, options.repeat) for kind in ("orc", "orc-lazy")}
            ratios.append(min(peers.values()) / ours)
            theirs = "   ".join(f"{kind} {time * 1e3:.0f} ms" for kind, time in peers.items())
            print(f"{title:22} hotlink {ours * 1e3:.1f} ms   {theirs}   {ratios[-1]:.1f}x faster")
    return int(options.goal is not None and min(ratios) < options.goal)


if __name__ == "__main__":
    sys.exit(main())
