"""Times the laws and the signature, each alone. A wrong answer stops the run."""

import json
import random
import struct
from dataclasses import asdict
from itertools import product

from nacl.signing import SigningKey

from s2s_host._reference.agreement import Rejudge
from s2s_host._reference.names import limits
from s2s_host._signals import BoardVerdict
from speed.movements import SETUP
from speed.rig import CYCLES_PER_MS, BenchError, run_script

_MESSAGE_BYTES = 45  # a window's label and digest


def laws(uf2, files, runs, lock_heap=True):
    """`runs` holds consecutive windows by name. With `lock_heap`, any allocation fails the run."""
    cases = [(name, number, window) for name, run in runs.items() for number, window in enumerate(run)]
    data = json.dumps([asdict(SETUP), lock_heap]).encode() + b"\n"
    for _, number, window in cases:
        data += struct.pack("<3i", number, window.imu_rate_mhz, len(window.emg))
        data += window.imu.astype("<i2").tobytes() + window.emg.astype("<i2").tobytes()
    answers = run_script(uf2, files | {"windows.bin": data}, "judge")
    reference, times_ms = Rejudge(limits.LAWS_VERSION, SETUP), {name: [] for name in runs}
    for (name, number, window), answer in zip(cases, answers, strict=True):
        agreement = reference.check(number, window, BoardVerdict(*answer["verdict"]))
        if agreement.state != "agrees":
            raise BenchError(f"the verdict on window {number} of {name} is wrong: {agreement.reason}")
        times_ms[name].append(answer["cycles"] / CYCLES_PER_MS)
    found = {"worst_ms": max(map(max, times_ms.values())), "windows_ms": times_ms}
    return found | {"allocated_bytes": 0} if lock_heap else found


def signing(uf2, files, keys=4, messages=3):
    """Each key and message gives another nonce. The first of each are random, then all zeros or ones."""
    rng = random.Random(0)
    seeds = [rng.randbytes(32), bytes(32), b"\xff" * 32, rng.randbytes(32)][:keys]
    texts = [rng.randbytes(_MESSAGE_BYTES), bytes(_MESSAGE_BYTES), b"\xff" * _MESSAGE_BYTES][:messages]
    job = json.dumps([[seed.hex() for seed in seeds], [text.hex() for text in texts]])
    answers = run_script(uf2, files | {"signing.json": job.encode()}, "sign")
    for (seed, text), answer in zip(product(seeds, texts), answers, strict=True):
        if answer["signature"] != SigningKey(seed).sign(text).signature.hex():
            raise BenchError(f"the signature under the seed {seed.hex()} differs from libsodium's")
    counts = [answer["cycles"] for answer in answers]
    return {
        "worst_ms": max(counts) / CYCLES_PER_MS,
        "cycles": counts,
        "spread_cycles": max(counts) - min(counts),
        "allocated_bytes": max(answer["allocated"] for answer in answers),
    }
