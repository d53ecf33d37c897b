"""Runs `mpremote`. Its output can hold the board's secret, so errors pass on only a cleaned line of it."""

import errno
import os
import queue
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from s2s_host._stream.port import explain

_SILENCE_S = 120  # mpremote itself waits for ever on a board that stops answering
_COMPLAINT = re.compile(r"mpremote: |[\w.]*(Error|Exception)\b")
_ADVICE = {
    "failed to access": "Check the port's name and your permission to use it, and close any other program "
    "that has it open",
    "could not enter raw repl": "Check that the board runs MicroPython, then reset it and try again",
}

Command = Sequence[str]


class RemoteError(Exception):
    """mpremote could not finish."""


class Remote:
    """Local file names are relative to `folder`."""

    def __init__(self, port: str, folder: Path, silence_s: float = _SILENCE_S) -> None:
        self._port = os.path.abspath(port) if os.name == "posix" and os.path.exists(port) else port
        self._folder = folder
        self._silence_s = silence_s
        self._scripts = 0

    def script(self, source: str) -> Command:
        """The command that runs this source on the board."""
        self._scripts += 1
        name = f"step{self._scripts}.txt"
        (self._folder / name).write_text(source, encoding="utf-8")
        return ("run", name)

    def run(self, commands: Iterable[Command], watch: Callable[[str], None] = lambda line: None) -> list[str]:
        """Interrupt and soft-reset the board, run the commands, and return the lines of output."""
        # The prefix stops mpremote from reading "auto" or "list" as anything but a port's name.
        arguments = [sys.executable, "-u", "-m", "mpremote", "connect", f"port:{self._port}"]
        for command in commands:
            arguments += [*command, "+"]
        process = subprocess.Popen(
            arguments,
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        try:
            lines = self._follow(process, watch)
            if process.wait():
                raise RemoteError(self._absence() or _complaint(lines))
        finally:
            process.kill()
            process.wait()
        return lines

    def _absence(self) -> str | None:
        """mpremote blames another program even where there is no such port."""
        if os.name != "posix" or os.path.exists(self._port) or ":" in self._port:
            return None
        return explain(self._port, FileNotFoundError(errno.ENOENT, self._port))

    def _follow(self, process: subprocess.Popen[bytes], watch: Callable[[str], None]) -> list[str]:
        arrived: queue.Queue[bytes] = queue.Queue()

        def read() -> None:
            assert process.stdout
            with process.stdout:
                for line in process.stdout:
                    arrived.put(line)
            arrived.put(b"")

        threading.Thread(target=read, daemon=True).start()
        lines = []
        try:
            while line := arrived.get(timeout=self._silence_s):
                lines.append(line.decode(errors="replace").strip())
                watch(lines[-1])
        except queue.Empty:
            raise RemoteError(f"the board has not answered for {self._silence_s:g} s") from None
        return lines


def _complaint(lines: list[str]) -> str:
    complaints = [line for line in lines if _COMPLAINT.match(line)]
    if not complaints:
        return "mpremote stopped early"
    text = re.sub(r"^mpremote(: |\.transport\.\w+: )", "", complaints[-1])
    # Whatever mpremote quotes from the line may be a piece of the key.
    text = re.sub(r"\bb['\"].*|[0-9a-fA-F]{16,}", "...", text)[:200].rstrip(".")
    advice = [words for sign, words in _ADVICE.items() if sign in text]
    return ". ".join([f"mpremote: {text}", *advice])
