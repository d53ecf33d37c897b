"""The host's speed: `certify` and `certify_batch` beside s2s-certify, a long `verify`, and `--help`.

Run it alone with `make bench ARGS=host`. Times are CPU times, which other work on the
machine disturbs least.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import s2s_host
from benchmarks.accuracy import cases
from benchmarks.accuracy.judges import as_lists, peer_certify
from s2s_host._laws.v2.measure import TWIN
from s2s_host._sim.board import digitise, to_signals
from support.corpus import streams
from support.long_take import SETUP, firmware_frames, write_recording
from support.stream import ED25519, key

_LABELS = {
    "batch": "certify_batch, 256 samples",
    "imu": "256 samples",
    "imu_emg": "256 samples, 1 kHz EMG",
    "native": "native rates",
    "native_slow": "  of those, 90 Hz or less",
}
_PER_SOURCE = 12
_ROUNDS = 5
# A child's peak memory starts at its parent's, so the parent must be small.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


def windows():
    """Real moving windows, which take the most laws, by the name of their row in the table."""
    rng = np.random.default_rng(0)
    real = (case for stream in streams() if stream.kind == "human" for case in cases.real_cases(stream))
    moving = [case for case in real if cases.is_moving(case.signals)]
    fast = [case for case in moving if case.rate_hz > 90]
    with_emg = [case for case in fast if case.signals.emg is not None]
    native = cases.per_source(moving, _PER_SOURCE, rng)
    return {
        "imu": _sampled(cases.per_source(fast, _PER_SOURCE, rng), replace(SETUP, emg_channels=0)),
        "imu_emg": _sampled(cases.sample(with_emg, 4 * _PER_SOURCE, rng), SETUP),
        "native": native,
        # The peer's time grows with the samples and ours hardly does, so short windows are our worst case.
        "native_slow": [case for case in native if case.rate_hz <= 90],
    }


def _sampled(chosen, setup):
    return [replace(case, signals=to_signals(digitise(case.signals, setup), setup)) for case in chosen]


def race(chosen, rounds=_ROUNDS):
    """Mean time per window. The two take turns in each round, and each window's median round counts."""
    calls = [(*as_lists(case.signals), case.segment) for case in chosen]
    times_ms = np.empty((2, rounds, len(calls)))
    with np.errstate(all="ignore"):
        for turn in range(rounds):
            for side, certify in enumerate((s2s_host.certify, peer_certify)):
                for number, call in enumerate(calls):
                    start = time.process_time()
                    certify(*call)
                    times_ms[side, turn, number] = 1000 * (time.process_time() - start)
    ours_ms, peer_ms = np.median(times_ms, axis=1).mean(axis=1).tolist()
    return {"windows": len(calls), "ours_ms": ours_ms, "peer_ms": peer_ms, "ratio": peer_ms / ours_ms}


def race_batch(chosen):
    """The same for `certify_batch`, which gets an array. Its verdicts must be those of `certify`."""
    samples = statistics.mode(len(case.signals.t) for case in chosen)
    whole = [replace(case, segment="forearm") for case in chosen if len(case.signals.t) == samples]
    imu, rate_hz = np.array([case.signals.imu() for case in whole]), SETUP.imu_rate_mhz / 1000
    singly = [s2s_host.certify(*as_lists(case.signals)) for case in whole]
    rounds = []
    for _ in range(_ROUNDS):
        start = time.process_time()
        together = s2s_host.certify_batch(imu, rate_hz)
        rounds.append((1000 * (time.process_time() - start) / len(whole), race(whole, rounds=1)["peer_ms"]))
    if any(values.tolist() != [one[name] for one in singly] for name, values in together.items()):
        raise RuntimeError("certify_batch and certify disagree")
    ours_ms, peer_ms = np.median(rounds, axis=0).tolist()
    return {"windows": len(whole), "ours_ms": ours_ms, "peer_ms": peer_ms, "ratio": peer_ms / ours_ms}


def run_command(folder, *arguments, status=0):
    """Run `s2s-host`, start-up included, and return its output and what all of its threads used."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, Path(sys.executable).with_name("s2s-host"), *arguments],
        env=os.environ | {"S2S_HOME": str(folder)},
        capture_output=True,
        text=True,
    )
    if done.returncode not in ((0, 1) if status is None else (status,)):
        raise RuntimeError(f"s2s-host {arguments[0]} failed:\n{done.stdout}{done.stderr}")
    cpu_s, wall_s, peak = map(float, done.stderr.split()[-3:])
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return done.stdout, {"cpu_s": cpu_s, "wall_s": wall_s, "peak_mb": peak_mb}


def time_verify(folder, frames, hours):
    path, count = folder / f"{hours}h.s2s", int(np.ceil(hours * 3600 / SETUP.window_s))
    write_recording(path, frames, count)
    public_key = key(algorithm=ED25519).identity.hex()
    output, used = run_command(folder, "verify", path, "--json", "--key", public_key)
    if (verified := json.loads(output)["windows"]["verified"]) != count:
        raise RuntimeError(f"only {verified} of {count} windows verified")
    return {"windows": count, "file_mb": path.stat().st_size / 2**20, **used}


def time_help(folder):
    runs = [run_command(folder, "--help")[1] for _ in range(_ROUNDS)]
    return {name: statistics.median(used[name] for used in runs) for name in runs[0]}


def _print(figures):
    print("With the compiled twin" if figures["is_compiled"] else "With the reference alone")
    print(f"{'certify(), from lists':32}{'windows':>8}{'ours ms':>9}{'peer ms':>9}{'ratio':>9}  target")
    for name, row in figures["certify"].items():
        times = "".join(f"{row[column]:9.2f}" for column in ("ours_ms", "peer_ms", "ratio"))
        print(f"  {_LABELS[name]:30}{row['windows']:8}{times}  {20 if name == 'batch' else 3} or more")
    print(f"{'s2s-host':32}{'windows':>8}{'CPU s':>9}{'wall s':>9}{'peak MB':>9}")
    for name, label, target in (
        ("verify_1h", "verify, 1 hour", "under 1.5 s"),
        ("verify_10h", "verify, 10 hours", "linear time, flat memory"),
        ("help", "--help", "under 0.2 s"),
    ):
        row = figures[name]
        used = f"{row['cpu_s']:9.2f}{row['wall_s']:9.2f}{row['peak_mb']:9.1f}"
        print(f"  {label:30}{row.get('windows', ''):8}{used}  {target}")


def run() -> dict:
    chosen = windows()
    figures = {"certify": {name: race(group) for name, group in chosen.items()}}
    figures["certify"]["batch"] = race_batch(chosen["imu"])
    figures["is_compiled"] = TWIN is not None
    frames = firmware_frames([case.signals for case in chosen["imu_emg"]])
    with tempfile.TemporaryDirectory() as folder:
        for hours in (1, 10):
            figures[f"verify_{hours}h"] = time_verify(Path(folder), frames, hours)
        figures["help"] = time_help(Path(folder))
    _print(figures)
    return figures


if __name__ == "__main__":
    if not os.environ.get("S2S_CORPUS"):
        sys.exit("set S2S_CORPUS to a folder of real recordings to measure the host")
    run()
