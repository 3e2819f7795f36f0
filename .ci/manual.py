#!/usr/bin/env python3
"""Follows the manual as a reader would: runs its code blocks, and checks its links and the paths that it names.

Each page runs from top to bottom in a temporary folder that has `examples`, `include`, and the build as `target/release`.

  sh       Every command must succeed.
  console  Each `$ ` command must print what follows it, where `…` stands for any text. It may fail only if that is a
           message of Hotlink's. Entries after `hotlink> ` are typed at a terminal.
  rust     The page must be among the crate's doctests, which `cargo test` runs.
  llvm     LLVM and Hotlink must both accept it, unless it is a file.
  a file   A block whose first line is a comment such as `// host.c` is saved, and a later command must name it.

Any other block is a failure, unless the line before it is `<!-- not run: REASON -->`.
"""

import argparse
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
LLVM_TOOLS = ["clang", "clang++", "lldb", "lli", "llvm-as", "llvm-link"]
SECONDS_FOR_A_COMMAND = 120

BLOCK = re.compile(r"^(<!-- not run: \S.* -->\n)? *(```|~~~)(.*)\n((?s:.*?))^ *\2$", re.MULTILINE)
FILE_NAME = re.compile(r"(?://|;) ([\w-]+\.\w+)\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PROMPT = "hotlink> "
ENTRY = re.compile(rf"^{PROMPT}(.*\{{\n(?:.*\n)*?\}}\n|.*\n)", re.MULTILINE)


class Failure(Exception):
    """A block does not do what the page says."""


class Reader:
    """Someone who follows one page, in a folder of their own that is also their home."""

    def __init__(self, folder: Path, build: Path) -> None:
        self.folder = folder
        for name in ["examples", "include"]:
            shutil.copytree(ROOT / name, folder / name)
        (folder / "target").mkdir()
        (folder / "target/release").symlink_to(build)
        (folder / "bin").mkdir()
        (folder / "bin/hotlink").symlink_to(build / "hotlink")
        for tool in LLVM_TOOLS:
            (folder / "bin" / tool).symlink_to(shutil.which(f"{tool}-22") or sys.exit(f"{tool}-22 is not installed"))
        # Containers may forbid what lldb does by default.
        (folder / ".lldbinit").write_text("settings set target.disable-aslr false\n")
        self.environment = {
            "CARGO_HOME": os.environ.get("CARGO_HOME", str(Path.home() / ".cargo")),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "HOME": str(folder),
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
            "LC_ALL": "C.UTF-8",
            "TERM": "dumb",
        }

    def run(self, script: str, stdin: int = subprocess.DEVNULL, may_fail: bool = False) -> str:
        """Gives all that the script prints."""
        with subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as shell:
            try:
                output = shell.communicate(timeout=SECONDS_FOR_A_COMMAND)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                raise Failure(f"it did not end within {SECONDS_FOR_A_COMMAND} s") from None
        if shell.returncode != 0 and not may_fail:
            raise Failure(f"exit status {shell.returncode}, after this output:\n{output}")
        return output

    def converse(self, command: str, entries: list[str]) -> str:
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, "".join([*entries, ":quit\n"]).encode())
            return self.run(command, stdin=terminal).replace(PROMPT, "")
        finally:
            os.close(keyboard)
            os.close(terminal)

    def replay(self, session: str) -> None:
        if not session.startswith("$ "):
            raise Failure("a session must start with `$ `")
        for command, shown in COMMAND.findall(session):
            entries, expected = ENTRY.findall(shown), ENTRY.sub("", shown)
            may_fail = expected.startswith("hotlink:")
            output = self.converse(command, entries) if entries else self.run(command, may_fail=may_fail)
            pattern = ".*".join(map(re.escape, expected.split("…")))
            if not re.fullmatch(pattern, re.sub(r" +\n", "\n", output), re.DOTALL):
                raise Failure(f"`{command}` printed this instead:\n{output}")

    def follow(self, page: Path, block: re.Match[str]) -> None:
        language, code = block[3], block[4]
        if language == "sh":
            self.run(code)
        elif language == "console":
            self.replay(code)
        elif language == "rust":
            if f'{page.relative_to(ROOT)}")]' not in (ROOT / "engine/api/lib.rs").read_text():
                raise Failure("engine/api/lib.rs does not include this page as a doctest")
        elif name := FILE_NAME.match(code):
            later = BLOCK.finditer(block.string, block.end())
            if not any(name[1] in it[4] for it in later if it[3] in ("sh", "console") and not it[1]):
                raise Failure(f"no later command uses {name[1]}")
            (self.folder / name[1]).write_text(code)
        elif language == "llvm":
            (self.folder / "snippet.ll").write_text(code)
            self.run("llvm-as snippet.ll; hotlink check snippet.ll")
        else:
            raise Failure("nothing runs this block; make it runnable, or put `<!-- not run: REASON -->` before it")


class Fault(NamedTuple):
    offset: int
    cause: str


def failed_blocks(page: Path, build: Path) -> Iterator[Fault]:
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader(Path(folder), build)
        for block in BLOCK.finditer(page.read_text()):
            try:
                if not block[1]:
                    reader.follow(page, block)
            except Failure as failure:
                yield Fault(block.start(), str(failure))


def prose(page: Path) -> str:
    """The page with its code blocks blanked, so that offsets stay."""
    return BLOCK.sub(lambda block: " " * len(block[0]), page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[Fault]:
    for link in re.finditer(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / link[1] if link[1] else page
        if not target.exists() or link[2] and link[2] not in anchors(target):
            yield Fault(link.start(), f"the link to {link[0][2:-1]} leads nowhere")


def missing_paths(page: Path, files: list[str]) -> Iterator[Fault]:
    """Checks what starts with one of the repository's folders, and names such as `plan.rs` and `abi/` anywhere in it."""
    folders = "|".join({re.escape(file.split("/")[0]) for file in files if "/" in file})
    text = page.read_text()
    for path in re.finditer(rf"(?<![\w/.-])(?:{folders})/[\w./*-]*[\w*]", text):
        if not any(ROOT.glob(path[0])):
            yield Fault(path.start(), f"there is no {path[0]}")
    for path in re.finditer(r"`([\w/]+\.rs|\w+/)`", text):
        if not any(f"/{path[1]}" in f"/{file}" for file in files):
            yield Fault(path.start(1), f"there is no {path[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, default=sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]))
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    parser.add_argument("--build", type=Path, default=target / "debug", help="the folder with hotlink and libhotlink")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    if not (build / "hotlink").exists():
        sys.exit(f"{build} has no hotlink; run `cargo build --workspace`")
    files = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    has_failed = False
    for page in map(Path.resolve, arguments.pages):
        for offset, cause in sorted({*broken_links(page), *missing_paths(page, files), *failed_blocks(page, build)}):
            line = page.read_text().count("\n", 0, offset) + 1
            print(f"{page.relative_to(ROOT)}:{line}: {cause}", flush=True)
            has_failed = True
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
