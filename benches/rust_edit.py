#!/usr/bin/env python3
"""Times a one-line edit in a Rust workspace, from the save to the new behaviour: `hotlink watch` against `cargo run`.

The workspace is a program and a library, each with `--modules` modules of ordinary generic code. Both crates are edited
in turn. Hotlink's share is all but the build: the pause after the save, the reload and the first call.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODULE = """
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item { name: String, sizes: Vec<u32> }

pub fn work(count: u32) -> usize {
    let mut items = BTreeMap::new();
    for key in 0..count {
        items.insert(key, Item { name: key.to_string(), sizes: (0..key).collect() });
    }
    let mut sorted: Vec<Item> = items.into_values().filter(|item| item.sizes.len() != 1).collect();
    sorted.sort();
    format!("{sorted:?}").len()
}
"""
MAIN = """
fn main() {
    std::hint::black_box(work() + library::work());
    for _ in std::io::stdin().lines() {
        println!("{} {}", edited::version(), library::edited::version());
    }
}
"""
CRATES = ["program", "library"]


def edit(root: Path, crate: str, version: int) -> None:
    (root / crate / "src/edited.rs").write_text(f"pub fn version() -> u32 {{ {version} }}\n")


def generate(root: Path, modules: int) -> None:
    (root / "Cargo.toml").write_text(f'[workspace]\nmembers = {CRATES}\nresolver = "3"\n')
    names = [f"part{index}" for index in range(modules)]
    top = "".join(f"pub mod {name};\n" for name in [*names, "edited"])
    top += "pub fn work() -> usize { 0" + "".join(f" + {name}::work(3)" for name in names) + " }\n"
    for crate in CRATES:
        (root / crate / "src").mkdir(parents=True)
        uses = 'library.path = "../library"\n' if crate == "program" else ""
        (root / crate / "Cargo.toml").write_text(f'[package]\nname = "{crate}"\nedition = "2024"\n[dependencies]\n{uses}')
        for name in names:
            (root / crate / f"src/{name}.rs").write_text(MODULE)
        edit(root, crate, 0)
    (root / "program/src/main.rs").write_text(top + MAIN)
    (root / "library/src/lib.rs").write_text(top)


def time_cargo(root: Path, crate: str, version: int) -> float:
    start = time.perf_counter()
    edit(root, crate, version)
    run = subprocess.run(["cargo", "run", "--quiet"], cwd=root, input="\n", text=True, capture_output=True, check=True)
    assert run.stdout.split()[CRATES.index(crate)] == str(version), run.stdout
    return time.perf_counter() - start


def ask(watch: subprocess.Popen) -> list[str]:
    print(file=watch.stdin, flush=True)
    return watch.stdout.readline().split()


def time_watch(watch: subprocess.Popen, root: Path, crate: str, version: int) -> tuple[float, float]:
    """The whole time, and Hotlink's share of it."""
    start = time.perf_counter()
    edit(root, crate, version)
    line = watch.stderr.readline()
    building = re.search(r"reloaded .*\(building ([\d.]+) ms\)", line)
    assert building and ask(watch)[CRATES.index(crate)] == str(version), line
    whole = time.perf_counter() - start
    return whole, whole - float(building[1]) / 1e3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hotlink", default="target/release/hotlink")
    parser.add_argument("--modules", type=int, default=20)
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()
    versions = range(1, options.repeat + 1)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        generate(root, options.modules)
        time_cargo(root, "program", 0)
        native = {crate: statistics.median(time_cargo(root, crate, it) for it in versions) for crate in CRATES}
        for crate in CRATES:
            edit(root, crate, 0)
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        with subprocess.Popen([options.hotlink, "watch", root / "Cargo.toml"], **pipes) as watch:
            assert ask(watch) == ["0", "0"], watch.stderr.read()
            for crate in CRATES:
                whole, share = map(statistics.median, zip(*(time_watch(watch, root, crate, it) for it in versions)))
                print(f"edit in the {crate:8} watch {whole * 1e3:6.0f} ms (Hotlink's share {share * 1e3:.0f})   "
                      f"cargo run {native[crate] * 1e3:6.0f} ms   {whole / native[crate]:.2f}x")
    return 0


if __name__ == "__main__":
    sys.exit(main())
