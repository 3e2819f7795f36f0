"""Runs a command that may run away, and says what it took."""

import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# Only a command that sleeps for ever lasts this many times its allowance of processor time.
PATIENCE = 30


class Outcome(NamedTuple):
    status: int  # 128 + N if signal N ended it
    output: bytes
    errors: str
    cpu: float  # seconds, in all threads and children
    peak_mib: float

    @property
    def ending(self) -> str:
        return signal.Signals(self.status - 128).name if self.status > 128 else f"exit {self.status}"


def run(command: Sequence[str | Path], seconds: int, mib: int, folder: Path | None = None) -> Outcome:
    """Ends `command` after `seconds` of processor time, and refuses it more than `mib` of writable memory."""
    limits = ["prlimit", f"--cpu={seconds}", f"--data={mib << 20}", "--core=0", "timeout", "-sKILL", str(PATIENCE * seconds)]
    with tempfile.NamedTemporaryFile("r") as usage:
        # Through `time`, because a child of this process would report the interpreter's peak.
        timed = ["/usr/bin/time", "-q", "-o", usage.name, "-f", "%U %S %M", *limits, *command]
        done = subprocess.run(timed, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder)
        user, system, peak_kib = map(float, usage.read().split())
    return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace"), user + system, peak_kib / 1024)
