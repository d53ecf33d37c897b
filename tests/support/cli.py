"""Runs the real `s2s-host` in a process of its own, with a key store of its own."""

import json
import os
import subprocess
import sys
import time

PATIENCE_S = 60  # only ever waited out by a test that is failing


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"

    def start(self, *args, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE, **options}
        return subprocess.Popen(
            [sys.executable, "-m", "s2s_host", *map(str, args)],
            cwd=self.folder,
            env={**os.environ, "S2S_HOME": str(self.home), "PYTHONIOENCODING": "utf-8", **(env or {})},
            encoding="utf-8",
            **options,
        )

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
