"""Asks an installed s2s-host, through its public interface alone, everything that a release promises.

Run this file with a release's Python, and S2S_CORPUS set, to write that release's answers beside it:

    python tests/released/answers.py tests/released/COMMIT.json
"""

import contextlib
import inspect
import io
import json
import os
import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import s2s_host

GOLDEN = Path(__file__).parent.parent / "golden"
CORPUS_WINDOWS = 8  # from the start of each recording

# In order, since some use what an earlier one wrote. KEY is the public key of the first demo.
CALLS = [
    "demo --fast --seconds 13 --out take.s2s --json",
    "demo --fast --seconds 5 --boards 2 --out several --json",
    "demo --fast --fault no-such-fault",
    "verify take.s2s --key KEY --json",
    "verify take.s2s --json",
    "verify several --json",
    "verify absent.s2s",
    "verify certificate-v1.imu.csv.cert --json",
    "check take.s2s --key KEY --json",
    "check take.s2s --json",
    "check several --json",
    "check take.s2s --contract contract-v1.toml --json",
    "check certificate-v1.imu.csv absent.csv --json",
    "check absent.csv",
    "report take.s2s --key KEY --out take.html",
    "export take.s2s --key KEY --out take.csv",
    "export take.s2s --key KEY --out take.csv",
    "export take.s2s --out stranger.csv",
    "export take.s2s --include-unverified --out stranger.npz",
    "inspect take.s2s --key KEY --at 3 --json",
    "keys new auditor --json",
    "keys import KEY --name arm --json",
    "keys list --json",
    "check take.csv --sign --json",
    "verify take.csv.cert --json",
    "quarantine add arm --reason dropped --json",
    "check take.s2s --json",
    "quarantine list --json",
    "quarantine lift 1 --json",
    "keys revoke arm --json",
    "verify take.s2s --json",
    "calibrate --demo --json",
    "preflight --demo --json",
    "boards",
]


def run(*words):
    """The exit status and the standard output of the command, run in this process."""
    output, argv = io.StringIO(), ["s2s-host", *words]
    with (
        mock.patch.object(sys, "argv", argv),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        try:
            runpy.run_module("s2s_host", run_name="__main__")
        except SystemExit as stop:
            return stop.code or 0, output.getvalue()


def flags(*command):
    """The options of a command and of all its subcommands, by their words."""
    text = run(*command, "--help")[1]
    options, _, subcommands = text.partition("Options:")[2].partition("Commands:")
    found = {" ".join(command): sorted(re.findall(r"^  (?:-\w, )?(--[\w-]+)", options, re.MULTILINE))}
    for name in re.findall(r"^  (\w+)", subcommands.partition("\n\n")[0], re.MULTILINE):
        found |= flags(*command, name)
    return found


def key_paths(value, path=""):
    """Every key in a JSON value, written like "recordings[].windows[].tier"."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    if isinstance(value, dict):
        inner = (key_paths(item, f"{path}.{key}".lstrip(".")) for key, item in value.items())
        return {path}.union(*inner) - {""}
    return {path}


def calls(folder):
    """The exit status and the JSON keys of each of CALLS."""
    for name in ("certificate-v1.imu.csv", "certificate-v1.imu.csv.cert", "contract-v1.toml"):
        shutil.copy(GOLDEN / name, folder)
    answers, key = [], ""
    with contextlib.chdir(folder), mock.patch.dict(os.environ, S2S_HOME=str(folder / "home")):
        for call in CALLS:
            status, output = run(*call.replace("KEY", key).split())
            printed = json.loads(output) if "--json" in call and output else {}
            key = key or printed["public_key"]
            # The laws' details are the same in every window, so `python_names` lists them once.
            keys = sorted(path for path in key_paths(printed) if "law_details." not in path)
            answers.append({"call": call, "status": status, "keys": " ".join(keys)})
    return answers


def parameters(function):
    return [str(one.replace(annotation=one.empty)) for one in inspect.signature(function).parameters.values()]


def python_names():
    recording = s2s_host.load(GOLDEN / "certificate-v1.imu.csv")
    return {
        "names": sorted(s2s_host.__all__),
        "certify": parameters(s2s_host.certify),
        "engine": parameters(s2s_host.PhysicsEngine().certify),
        "load": parameters(s2s_host.load),
        "recording": [name for name in dir(recording) if not name.startswith("_")],
        "result": sorted(key_paths(s2s_host.certify(recording.imu_raw))),
    }


def corpus_verdicts(path, **laws):
    """The tier's initial and the score of each of a recording's first windows, like "G93 R12"."""
    recording, engine, verdicts = s2s_host.load(path), s2s_host.PhysicsEngine(**laws), []
    imu, emg = recording.imu_raw, recording.emg_raw
    size = round(2.56 * recording.rate_hz)
    for start in range(0, len(imu["accel"]) - size + 1, size)[:CORPUS_WINDOWS]:
        window, muscle = {name: rows[start : start + size] for name, rows in imu.items()}, None
        if emg:
            rows = slice(*emg["timestamps_ns"].searchsorted(window["timestamps_ns"][[0, -1]]))
            muscle = emg | {"timestamps_ns": emg["timestamps_ns"][rows], "channels": emg["channels"][:, rows]}
        result = engine.certify(window, muscle, recording.segment or "forearm")
        verdicts.append(f"{result['tier'][0]}{result['physical_law_score']}")
    return " ".join(verdicts)


if __name__ == "__main__":
    corpus = Path(os.environ["S2S_CORPUS"])
    files = sorted(path for path in corpus.glob("*/*.imu.csv") if path.parent.name != "partial")
    with tempfile.TemporaryDirectory() as scratch:
        answers = {
            "flags": {command: " ".join(options) for command, options in flags().items()},
            "calls": calls(Path(scratch)),
            "python": python_names(),
            "corpus": {path.relative_to(corpus).as_posix(): corpus_verdicts(path) for path in files},
        }
    Path(sys.argv[1]).write_text(json.dumps(answers, indent=1) + "\n")
