"""Times the laws and the signature, each alone. A wrong answer stops the run."""

import json
import random
import struct
from dataclasses import asdict
from itertools import product

from nacl.signing import SigningKey

from benchmarks.speed.movements import SETUP
from benchmarks.speed.rig import CYCLES_PER_MS, BenchError, run_script, script
from s2s_host._core.signals import BoardVerdict
from s2s_host._laws.agreement import Rejudge
from s2s_host._laws.versions import CURRENT

_MESSAGE_BYTES = 45  # a window's label and digest


def _judge(uf2, files, cases, name="judge"):
    data = json.dumps(asdict(SETUP)).encode() + b"\n"
    for _, number, window, locked in cases:
        data += struct.pack("<4i", number, locked, window.imu_rate_mhz, len(window.emg))
        data += window.imu.astype("<i2").tobytes() + window.emg.astype("<i2").tobytes()
    return run_script(uf2, files | {"windows.bin": data}, name)


def laws(uf2, files, runs, lock_heap=True):
    """`runs` holds consecutive windows by name. `lock_heap` adds a pass in which allocating fails the run."""
    cases = [
        (name, number, window, locked)
        for locked in (False, True)[: 1 + lock_heap]
        for name, run in runs.items()
        for number, window in enumerate(run)
    ]
    reference, times_ms = Rejudge(CURRENT, SETUP), {name: [] for name in runs}
    locked_ms = []
    for (name, number, window, locked), answer in zip(cases, _judge(uf2, files, cases), strict=True):
        agreement = reference.check(number, window, BoardVerdict(*answer["verdict"]))
        if agreement.status != "verified":
            raise BenchError(f"the verdict on window {number} of {name} is wrong: {agreement.reason}")
        (locked_ms if locked else times_ms[name]).append(answer["cycles"] / CYCLES_PER_MS)
    found = {"worst_ms": max(map(max, times_ms.values())), "windows_ms": times_ms}
    return found | {"locked_ms": max(locked_ms), "allocated_bytes": 0} if lock_heap else found


def profile(uf2, files, run):
    """Each function's calls and time in a mean window of one run, with the costliest first."""
    cases = [(None, number, window, False) for number, window in enumerate(run)]
    rows = _judge(uf2, files | {"lib/judge.py": script("judge")}, cases, "profile")[len(cases) :]
    return [
        {
            "function": row["function"],
            "calls": row["calls"] / len(run),
            "own_ms": row["own"] / len(run) / CYCLES_PER_MS,
            "whole_ms": row["whole"] / len(run) / CYCLES_PER_MS,
        }
        for row in sorted(rows, key=lambda row: -row["own"])
    ]


def signing(uf2, files, compare=True):
    """One signature under each key as in real use. Then, to `compare`, four more with the heap locked.

    Locking takes the heap's layout out of the count. The first of the four only leaves MicroPython's cache of
    names as the others do. What remains could depend only on the key and the message, which give the nonce.
    """
    rng = random.Random(0)
    seeds, texts = [rng.randbytes(32)], [(rng.randbytes(_MESSAGE_BYTES), False)]
    if compare:
        seeds += bytes(32), b"\xff" * 32, rng.randbytes(32)
        extremes = bytes(_MESSAGE_BYTES), b"\xff" * _MESSAGE_BYTES
        texts += [(text, True) for text in (texts[0][0], *extremes, rng.randbytes(_MESSAGE_BYTES))]
    job = json.dumps([[seed.hex() for seed in seeds], [(text.hex(), locked) for text, locked in texts]])
    answers = run_script(uf2, files | {"signing.json": job.encode()}, "sign")
    counts = {False: [], True: []}
    for (seed, (text, locked)), answer in zip(product(seeds, texts), answers, strict=True):
        if answer["signature"] != SigningKey(seed).sign(text).signature.hex():
            raise BenchError(f"the signature under the seed {seed.hex()} differs from libsodium's")
        counts[locked].append(answer["cycles"])
    found = {"worst_ms": max(counts[False] + counts[True]) / CYCLES_PER_MS}
    if compare:
        compared = [count for at, count in enumerate(counts[True]) if at % (len(texts) - 1)]
        found |= {"cycles": compared, "spread_cycles": max(compared) - min(compared), "allocated_bytes": 0}
    return found
