"""Running a workspace's pipeline as a process, behind one line of progress."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from captioning.base.errors import require
from captioning.store.layout import ARTIFACTS

LOG = ARTIFACTS / "run.log"
RUNNER = (sys.executable, "-m", "flows.terminal")
STAGE = re.compile(r"\[[\d:]+\] (Stage \d+ of \d+: (\S+))( \(unchanged\))?$")
OWN_BAR = re.compile(r"(?:epoch (\d+) of (\d+))?[^|]*?(\d+)%\|")  # as a stage's tqdm writes it
LOOK_EVERY = 0.5  # seconds
TAIL = 20  # lines of the log, to show a fault that has no plain message


class ProgressLine:
    """Reads what the runner prints. Without a terminal, it writes a line for each stage."""

    def __init__(self, seconds: Mapping[str, float]) -> None:
        """`seconds` weighs the stages, by name."""
        self.seconds, self.before, self.current = seconds, 0.0, 0.0
        self.lines: list[str] = []
        self.bar = tqdm(
            total=sum(seconds.values()) + 1,  # so that no rounding takes it past the end
            desc="Starting",
            bar_format="{percentage:3.0f}% |{bar:20}| {elapsed} {desc}",
            dynamic_ncols=True,
            leave=False,
            disable=None,
        )

    def read(self, line: str) -> None:
        if stage := STAGE.search(line):
            self.before += self.current
            self.bar.n, self.current = self.before, self.seconds.get(stage[2], 0)
            if not self.bar.disable:
                self.bar.set_description_str(stage[1])
            elif not stage[3]:
                print(stage[0], file=sys.stderr, flush=True)
        elif own := OWN_BAR.match(line):
            epoch, epochs, percent = (int(number or 1) for number in own.groups())
            done = min((epoch - 1 + percent / 100) / epochs, 1)
            self.bar.n = max(self.bar.n, self.before + done * self.current)
        elif line.strip():
            if line.startswith("warning: ") and line not in self.lines:
                self.bar.write(line, sys.stderr)
            self.lines.append(line)

    def fault(self) -> str:
        """The first plain message is the stage's own. DVC's follows it."""
        plain = (line.removeprefix("error: ") for line in self.lines if line.startswith("error: "))
        first = next(plain, "")
        return "\n".join(self.lines[-TAIL:]) if not first or self._crashed() else first

    def _crashed(self) -> bool:
        return any(line.startswith("Traceback") for line in self.lines)


def _follow(process: subprocess.Popen[bytes], log: TextIO, line: ProgressLine) -> Iterator[str]:
    rest, ended = "", False
    while not ended:
        with suppress(subprocess.TimeoutExpired):
            process.wait(LOOK_EVERY)
        ended = process.returncode is not None
        *whole, rest = (rest + log.read()).split("\n")
        yield from whole
        line.bar.refresh()
    yield rest


def run_pipeline(folder: Path, seconds: Mapping[str, float]) -> None:
    """All that the stages print is added to the workspace's log."""
    path, line = folder / LOG, ProgressLine(seconds)
    path.parent.mkdir(exist_ok=True)
    search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    environment = os.environ | {"PATH": search_path}  # a stage's `python` must be this one
    with path.open("ab") as output, path.open(encoding="utf-8", errors="replace") as log, line.bar:
        log.seek(0, os.SEEK_END)
        process = subprocess.Popen(
            RUNNER, cwd=folder, env=environment, stdout=output, stderr=output
        )
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            for text in _follow(process, log, line):
                line.read(text)
        finally:
            signal.signal(signal.SIGTERM, usual)
            process.terminate()  # if this command is stopped; a stage ends with its parent
            process.wait()
    require(
        process.returncode == 0,
        f"{line.fault()}\nThe run stopped. Its log is {path}, and the same command resumes it.",
    )
