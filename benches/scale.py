#!/usr/bin/env python3
"""Runs programs that are huge in one direction at two sizes, to show whether cost grows faster than the job.

Each row gives processor time and peak memory at a tenth of the size and at the whole. `growth` is the factor between
them divided by ten, so 1 is linear and 10 quadratic. Each program checks its own result.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import bounded

TIERS = {
    "default": [],
    "fast": ["--tier", "fast"],
    "optimised": ["--tier", "optimised"],
    "hot": ["--hot-calls", "1", "--hot-loops", "1", "--workers", "0"],
}
STEP = 10
# Less than this is mostly the start of the process, and noise.
LEAST_SECONDS, LEAST_MIB = 0.03, 8
NEXT_MODULE = "\f"


def main_expecting(result: int, call: str = "call i64 @f(i64 %one)") -> str:
    return f"""@one = global i64 1
define i32 @main() {{
  %one = load volatile i64, ptr @one
  %result = {call}
  %wrong = icmp ne i64 %result, {result}
  %status = zext i1 %wrong to i32
  ret i32 %status
}}"""


def functions(n: int) -> Iterator[str]:
    """functions, each called once through a table"""
    yield from (f"define i64 @f{i}(i64 %x) {{ %y = add i64 %x, {i}  ret i64 %y }}" for i in range(n))
    yield f"@table = constant [{n} x ptr] [{', '.join(f'ptr @f{i}' for i in range(n))}]"
    yield f"""define i64 @f(i64 %x) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sum = phi i64 [%x, %entry], [%more, %loop]
  %at = getelementptr ptr, ptr @table, i64 %i
  %callee = load ptr, ptr %at
  %more = call i64 %callee(i64 %sum)
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, {n}
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %more
}}"""
    yield main_expecting(1 + sum(range(n)))


def link(i: int, n: int) -> str:
    if i == n - 1:
        return f"define i64 @f{i}(i64 %x) {{ ret i64 %x }}"
    return f"define i64 @f{i}(i64 %x) {{ %y = call i64 @f{i + 1}(i64 %x)  %z = add i64 %y, 1  ret i64 %z }}"


def modules(n: int) -> Iterator[str]:
    """modules, each of which calls the next"""
    yield from (f"declare i64 @f{i + 1}(i64)\n{link(i, n)}{NEXT_MODULE}" for i in range(n))
    yield "declare i64 @f0(i64)\n" + main_expecting(n, "call i64 @f0(i64 %one)")


def call_chain(n: int) -> Iterator[str]:
    """functions, each of which calls the next"""
    yield from (link(i, n) for i in range(n))
    yield main_expecting(n, "call i64 @f0(i64 %one)")


def global_chain(n: int) -> Iterator[str]:
    """variables, each of which points to the next"""
    yield from (f"@g{i} = global ptr {f'@g{i + 1}' if i + 1 < n else 'null'}" for i in range(n))
    yield """define i64 @f(i64 %x) {
entry:
  br label %loop
loop:
  %at = phi ptr [@g0, %entry], [%next, %loop]
  %count = phi i64 [0, %entry], [%more, %loop]
  %more = add i64 %count, %x
  %next = load ptr, ptr %at
  %done = icmp eq ptr %next, null
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %more
}"""
    yield main_expecting(n)


def alias_chain(n: int) -> Iterator[str]:
    """aliases, each of the next, and a table of them all"""
    yield from (f"@a{i} = alias i64, ptr @a{i + 1}" for i in range(n))
    yield f"@a{n} = global i64 7"
    yield f"@table = global [{n} x ptr] [{', '.join(f'ptr @a{i}' for i in range(n))}]"
    yield "define i64 @f(i64 %x) { %at = load ptr, ptr @table  %y = load i64, ptr %at  ret i64 %y }"
    yield main_expecting(7)


def zeroes(n: int) -> Iterator[str]:
    """bytes in a zeroed array"""
    yield f"""@array = global [{n} x i8] zeroinitializer
define i64 @f(i64 %x) {{
  %last = getelementptr i8, ptr @array, i64 {n - 8}
  store volatile i64 %x, ptr @array
  %y = load volatile i64, ptr %last
  ret i64 %y
}}"""
    yield main_expecting(0)


def arithmetic(n: int) -> Iterator[str]:
    """instructions in one block, each on the last result"""
    yield "define i64 @f(i64 %v0) noinline {"
    value, operations = 1, [("add", int.__add__), ("xor", int.__xor__), ("mul", int.__mul__)]
    for i in range(n):
        name, compute = operations[i % 3]
        value = compute(value, 2 * i + 1) % 2**64
        yield f"  %v{i + 1} = {name} i64 %v{i}, {2 * i + 1}"
    yield f"  ret i64 %v{n}\n}}"
    yield main_expecting(value)


def statements(count: int, statement: Callable[[int], str], result: int) -> Iterator[str]:
    """A function as a front end writes it. Statement `i` starts in block `s{i}`, and works on `%sum`."""
    yield "define i64 @step(i64 %x) noinline { %y = add i64 %x, 1  ret i64 %y }"
    yield "define i64 @f(i64 %x) noinline {\n  %sum = alloca i64\n  %k = alloca i64\n  store i64 0, ptr %sum\n  br label %s0"
    yield from (f"s{i}: {statement(i)}" for i in range(count))
    yield f"s{count}: %result = load i64, ptr %sum\n  ret i64 %result\n}}"
    yield main_expecting(result)


def increment(i: int) -> str:
    return f"%old{i} = load i64, ptr %sum  %new{i} = call i64 @step(i64 %old{i})  store i64 %new{i}, ptr %sum"


def branches(n: int) -> Iterator[str]:
    """instructions in one function of `if` statements"""
    def statement(i: int) -> str:
        return (f"%c{i} = icmp ne i64 %x, {i + 2}  br i1 %c{i}, label %then{i}, label %s{i + 1}\n"
                f"then{i}: {increment(i)}  br label %s{i + 1}")

    return statements(n // 6, statement, n // 6)


def loops(n: int) -> Iterator[str]:
    """instructions in one function of loops"""
    def statement(i: int) -> str:
        return (f"store i64 0, ptr %k  br label %loop{i}\n"
                f"loop{i}: {increment(i)}  %k{i} = load i64, ptr %k  %n{i} = add i64 %k{i}, 1  store i64 %n{i}, ptr %k\n"
                f"  %c{i} = icmp ult i64 %n{i}, %x  br i1 %c{i}, label %loop{i}, label %s{i + 1}")

    return statements(n // 10, statement, n // 10)


def exits(n: int) -> Iterator[str]:
    """instructions in one function of early returns"""
    def statement(i: int) -> str:
        return (f"{increment(i)}  %c{i} = icmp slt i64 %new{i}, 0  br i1 %c{i}, label %fail{i}, label %s{i + 1}\n"
                f"fail{i}: %code{i} = call i64 @step(i64 %old{i})  ret i64 %code{i}")

    return statements(n // 7, statement, n // 7)


def variables(n: int) -> Iterator[str]:
    """instructions in one block, with a local variable for every four"""
    count = n // 4
    yield "define i64 @f(i64 %v0) noinline {"
    yield from (f"  %at{i} = alloca i64" for i in range(count))
    for i in range(count):
        yield f"  store i64 %v{i}, ptr %at{i}  %old{i} = load i64, ptr %at{max(i - 3, 0)}  %v{i + 1} = or i64 %old{i}, %v0"
    yield f"  ret i64 %v{count}\n}}"
    yield main_expecting(1)


def switch(n: int) -> Iterator[str]:
    """cases in a switch, dense and sparse by turns, each with a block of its own"""
    yield "define i64 @f(i64 %x) noinline {\nentry:\n  switch i64 %x, label %exit ["
    yield from (f"    i64 {i + (i // 8 << 20)}, label %case{i}" for i in range(n))
    yield "  ]"
    yield from (f"case{i}: %v{i} = mul i64 %x, {i + 6}  br label %exit" for i in range(n))
    yield f"exit: %y = phi i64 [0, %entry], {', '.join(f'[%v{i}, %case{i}]' for i in range(n))}\n  ret i64 %y\n}}"
    yield main_expecting(7)


def code(n: int) -> Iterator[str]:
    """bytes of code at least, with calls from end to end; an aarch64 branch reaches 128 MiB"""
    stores = 4096
    count = max(n // (4 * stores), 1)
    yield "@sink = global i64 0\ndefine i64 @first(i64 %x) noinline { %y = add i64 %x, 1  ret i64 %y }"
    yield "define void @fill(ptr %at, i64 %x) alwaysinline {" + "\n  store volatile i64 %x, ptr %at" * stores + "\n  ret void\n}"
    for i in range(count):
        yield f"define i64 @f{i}(i64 %x) noinline {{\n  call void @fill(ptr @sink, i64 %x)\n  %y = call i64 @first(i64 %x)"
        yield f"  %z = call i64 @f{i + 1}(i64 %y)\n  ret i64 %z\n}}"
    yield f"define i64 @f{count}(i64 %x) {{ ret i64 %x }}"
    yield main_expecting(count + 1, "call i64 @f0(i64 %one)")


class Case(NamedTuple):
    write: Callable[[int], Iterator[str]]
    size: int


CASES = {case.write.__name__: case for case in [
    Case(functions, 1_000_000), Case(modules, 10_000), Case(call_chain, 100_000), Case(global_chain, 100_000),
    Case(alias_chain, 100_000), Case(zeroes, 1 << 30), Case(arithmetic, 500_000), Case(branches, 500_000),
    Case(loops, 500_000), Case(exits, 500_000), Case(variables, 500_000), Case(switch, 100_000),
    Case(code, 136 << 20),
]}


def write_files(case: Case, size: int, folder: Path, as_bitcode: bool) -> list[str]:
    folder.mkdir()
    texts = "\n".join(case.write(size)).split(NEXT_MODULE)
    for number, text in enumerate(texts):
        (folder / f"{number}.ll").write_text(text)
        if as_bitcode:
            subprocess.run(["llvm-as-22", "-disable-verify", f"{number}.ll"], cwd=folder, check=True)
    return [f"{number}.{'bc' if as_bitcode else 'll'}" for number in range(len(texts))]


def growth(small: float, large: float, least: float) -> float:
    return large / max(small, least) / STEP


def measure(name: str, options: argparse.Namespace, scratch: Path) -> Iterator[float]:
    """Prints a row for each tier, and gives the worse of its two growths."""
    size = int((options.size or CASES[name].size) * options.fraction)
    folders = {scratch / f"{name}-{each}": each for each in (size // STEP, size)}
    files = {folder: write_files(CASES[name], each, folder, options.bitcode) for folder, each in folders.items()}
    for tier in options.tiers:
        command = [*shlex.split(options.runner), options.hotlink.resolve(), "run", *TIERS[tier]]
        small, large = (bounded.run([*command, *files[it]], options.seconds, options.mib, it) for it in folders)
        time, memory = growth(small.cpu, large.cpu, LEAST_SECONDS), growth(small.peak_mib, large.peak_mib, LEAST_MIB)
        failure = next((f"{it.ending} {it.errors[:200].strip()}" for it in (small, large) if it.status), "")
        print(f"{name:13}{size:>11} {tier:10}{small.cpu:7.2f}{large.cpu:7.2f} s{time:7.1f}"
              f"{small.peak_mib:8.0f}{large.peak_mib:6.0f} MiB{memory:7.1f}  {failure}", flush=True)
        yield float("inf") if failure else max(time, memory)


def main() -> int:
    listing = "".join(f"\n  {name:13}{case.size:>11} {case.write.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(description=__doc__ + listing, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hotlink", type=Path, default=Path("target/release/hotlink"))
    parser.add_argument("--runner", default="", help="a command to run it under, such as an emulator")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=list(TIERS))
    parser.add_argument("--size", type=int, help="in place of each case's own")
    parser.add_argument("--fraction", type=float, default=1, help="of the size")
    parser.add_argument("--bitcode", action="store_true", help="assemble the text with llvm-as-22 first")
    parser.add_argument("--seconds", type=int, default=300, help="of processor time for one run")
    parser.add_argument("--mib", type=int, default=8192, help="of memory for one run")
    parser.add_argument("--goal", type=float, default=3, help="exit 1 if a growth is larger")
    options = parser.parse_args()
    print(f"{'case':13}{'size':>11} {'tier':10}{'processor time':>16}{'growth':>7}{'peak memory':>18}{'growth':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        worst = max(growth for name in options.only for growth in measure(name, options, Path(scratch)))
    return int(worst > options.goal)


if __name__ == "__main__":
    sys.exit(main())
