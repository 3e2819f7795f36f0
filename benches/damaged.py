#!/usr/bin/env python3
"""Damages real files, and holds `hotlink check` to its promise on each.

It must exit with 0, or with 1 and a message. It must not panic, even where the engine catches that, nor crash, nor
take more than 5 seconds of processor time or 2 GiB. Damaged file N is the same in every run with the same originals.

The originals are the FILEs, or else the modules of Lua and zlib at three levels, as bitcode and as text.
"""

import argparse
import collections
import random
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bounded
import corpus

SECONDS, MIB = 5, 2048
# What the command prints for a panic, for a fault of the engine's own, and for a second attempt.
ENGINE_FAULTS = ("internal error", "panicked", "Cranelift", "memory allocation of")
EXTREMES = [0, 1, 2, 3, 7, 65, 127, 129, 255, 4096, 65535, 65536, 2**23 - 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63, 2**64 - 1]


def damage_bytes(data: bytearray, rng: random.Random) -> None:
    at, span = rng.randrange(len(data)), rng.choice([2, 4, 8, 64])
    match rng.choices(["bit", "byte", "fill", "copy", "drop", "cut"], [12, 4, 1, 1, 1, 1])[0]:
        case "bit":
            data[at] ^= 1 << rng.randrange(8)
        case "byte":
            data[at] = rng.randrange(256)
        case "fill":
            data[at:at + span] = bytes([rng.choice([0, 255])]) * len(data[at:at + span])
        case "copy":
            piece = data[rng.randrange(len(data)):][:min(span, len(data) - at)]
            data[at:at + len(piece)] = piece
        case "drop":
            del data[at + 1:at + 1 + span]
        case "cut":
            del data[at + 1:]


def damage_words(data: bytearray, rng: random.Random) -> None:
    """A changed byte seldom gets past the parser. These changes often do."""
    words = re.findall(rb"[\w%@!#.-]+|\s+|.", bytes(data), re.DOTALL)
    places = [index for index, word in enumerate(words) if not word.isspace()] or [0]
    numbered = [index for index in places if re.fullmatch(rb"i?-?\d+", words[index])] or places
    at = rng.choice(places)
    match rng.choices(["alike", "number", "everywhere", "line"], [4, 3, 2, 1])[0]:
        case "alike":
            words[at] = rng.choice([word for word in words if word[0] == words[at][0]])
        case "number":
            at = rng.choice(numbered)
            words[at] = (b"i" if words[at][:1] == b"i" else rng.choice([b"", b"-"])) + b"%d" % rng.choice(EXTREMES)
        case "everywhere":
            width, lanes = rng.choice(EXTREMES[1:13]), rng.choice(EXTREMES[1:11])
            old, new = rng.choice([b"i8", b"i16", b"i32", b"i64"]), rng.choice([b"i%d" % width, b"<%d x i8>" % lanes])
            words = [new if word == old else word for word in words]
        case "line":
            words = bytes(data).splitlines(keepends=True)
            line = words.pop(rng.randrange(len(words)))
            words.insert(rng.randint(0, len(words)), line)
    data[:] = b"".join(words)


def damaged(original: Path, rng: random.Random) -> bytes:
    data = bytearray(original.read_bytes())
    damage = damage_words if original.suffix in (".ll", ".clif") and rng.random() < 0.8 else damage_bytes
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        damage(data, rng)
    return bytes(data)


def verdict(outcome: bounded.Outcome) -> str:
    if outcome.cpu > SECONDS:
        return "too slow"
    if outcome.peak_mib > MIB:
        return "too large"
    if outcome.status not in (0, 1):
        return f"crashed ({outcome.ending})"
    if any(fault in outcome.errors for fault in ENGINE_FAULTS):
        return "fault of the engine"
    if outcome.status == 0:
        return "accepted"
    return "refused" if outcome.errors.startswith("hotlink: ") else "refused without a message"


def real_modules(folder: Path, largest: int) -> list[Path]:
    programs = [program for program in corpus.PROGRAMS if program.name in ("lua", "zlib")]
    builds = [corpus.build(program, level) for program in programs for level in ("O0", "O2", "O2g")]
    modules = [module for build in builds for module in build.modules if module.stat().st_size <= largest]
    texts = [folder / f"{module.parent.parent.name}-{module.parent.name}-{module.stem}.ll" for module in modules]
    for module, text in zip(modules, texts):
        subprocess.run(["llvm-dis-22", module, "-o", text], check=True)
    return modules + texts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--hotlink", default="target/release/hotlink")
    parser.add_argument("--flags", default="", help="for `hotlink check`")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first damaged file")
    parser.add_argument("--largest", type=int, default=50_000, help="bytes of bitcode in a default original")
    parser.add_argument("--keep", type=Path, default=Path("target/damaged"), help="the folder for the files that fail")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.jobs) as pool:
        originals = options.files or real_modules(Path(name), options.largest)

        def check(number: int) -> tuple[str, bounded.Outcome]:
            rng = random.Random(number)
            original = rng.choice(originals)
            file = Path(name) / f"{number}{original.suffix}"
            file.write_bytes(damaged(original, rng))
            outcome = bounded.run([options.hotlink, "check", *shlex.split(options.flags), file], SECONDS + 1, 2 * MIB)
            found = verdict(outcome)
            if found not in ("accepted", "refused"):
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / file.name).write_bytes(file.read_bytes())
                print(f"{options.keep / file.name}, from {original}: {found}: {outcome.errors[:200]!r}", flush=True)
            file.unlink()
            return found, outcome._replace(errors="")

        results = list(pool.map(check, range(options.first, options.first + options.count)))
    counts = collections.Counter(found for found, _ in results)
    print(", ".join(f"{count} {found}" for found, count in counts.most_common()))
    print(f"at most {max(it.cpu for _, it in results):.2f} s and {max(it.peak_mib for _, it in results):.0f} MiB")
    return int(bool(counts.keys() - {"accepted", "refused"}))


if __name__ == "__main__":
    sys.exit(main())
