"""Reads the `dg-` comments in a test of GCC's C++ suite, for how clang should build it."""

import re
from dataclasses import dataclass
from pathlib import Path

# The options that change what a program means. Those for GCC's passes, warnings and instrumentation are left out.
MEANINGFUL = re.compile(
    r"-(D\w.*|ansi|std=.*|pthread|m(sse\d|avx|bmi2)|f(no-)?(exceptions|rtti|short-enums|strict-(aliasing|enums)|fast-math"
    r"|elide-constructors|ms-extensions|aligned-new.*|char8_t|pack-struct|stack-protector|threadsafe-statics|check-new"
    r"|visibility=\w+|openmp-simd|builtin(-\w+)?|trivial-auto-var-init=\w+|delete-null-pointer-checks|omit-frame-pointer))")

# What a test's path or target selector says -> the standard to try first. The first match counts.
STANDARDS = {r"c\+\+98_only": 98, r"c\+\+11_(only|down)": 11, r"c\+\+14_(only|down)": 14, r"c\+\+17_(only|down)": 17,
             r"c(\+\+|pp)23": 23, r"c(\+\+|pp)2[0a]|/coroutines/|/concepts/": 20, r"c\+\+1\d": 17, r"old-deja": 98}


@dataclass(frozen=True)
class Recipe:
    sources: list[Path]
    attempts: list[list[str]]  # the flags to try, in order
    is_defined: bool = False  # by the language, in every respect: one unoptimised native run then answers for every level


def recipe(source: Path) -> Recipe | None:
    """None unless the test is one to run. Those that should fail have undefined behaviour for a sanitiser to find."""
    text = source.read_text(errors="replace")
    if not re.search(r"dg-do\s+run", text) or "dg-shouldfail" in text:
        return None

    def words(directive: str) -> list[str]:
        return [word for found in re.findall(rf'dg-{directive}\s+"?([^"{{}}]*)', text) for word in found.split()]

    flags = [flag for flag in words("(?:additional-)?options") if MEANINGFUL.fullmatch(flag)]
    hints = " ".join([*re.findall(r"dg-(?:do|require-effective-target) .*", text), "/".join(source.parts[-4:])])
    first = next((year for pattern, year in STANDARDS.items() if re.search(pattern, hints)), 17)
    attempts = [[f"-std=gnu++{year}", *flags] for year in (first, 17 if first == 98 else 98)]
    return Recipe([source, *(source.parent / name for name in words("additional-sources"))], attempts)
