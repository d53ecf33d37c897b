"""Runs the real `s2s-host` in a process of its own, with a key store of its own."""

import json
import os
import select
import subprocess
import sys
import time

PATIENCE_S = 60  # only ever waited out by a test that is failing


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self._started = []

    def start(self, *args, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE, **options}
        process = subprocess.Popen(
            [sys.executable, "-m", "s2s_host", *map(str, args)],
            cwd=self.folder,
            env={**os.environ, "S2S_HOME": str(self.home), "PYTHONIOENCODING": "utf-8", **(env or {})},
            encoding="utf-8",
            **options,
        )
        self._started.append(process)
        return process

    def end_all(self):
        for process in self._started:
            process.kill()
            process.wait()

    def run(self, *args, status=0, input="", **options):
        return finish(self.start(*args, **options), status, input)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)


def finish(process, status=0, input=None):
    """Wait for the command to end with this status, and without a traceback."""
    try:
        stdout, stderr = process.communicate(input, timeout=PATIENCE_S)
    finally:
        process.kill()
    assert "Traceback" not in (stderr or ""), stderr
    assert process.returncode == status, f"{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def read_until(stream, text, count=1):
    """Read a running command's output until `text` has come `count` times, and return it."""
    seen, deadline = b"", time.monotonic() + PATIENCE_S
    while seen.count(text.encode()) < count:
        ready, _, _ = select.select([stream], [], [], max(deadline - time.monotonic(), 0))
        assert ready, f"gave up waiting for {text!r} after {seen!r}"
        chunk = os.read(stream.fileno(), 65536)
        assert chunk, f"the output ended without {text!r}: {seen!r}"
        seen += chunk
    return seen.decode(errors="replace")


def counts(result):
    return {name: count for name, count in result["windows"].items() if count}


def codes(result):
    return {problem["code"] for problem in result["problems"]}
