"""Prints the figures of the physics loss in docs/figures.md."""

import numpy as np
import torch

from benchmarks.accuracy.cases import ARMS
from benchmarks.training import studies
from support.corpus import streams


def agreement(name, windows):
    broken = studies.each_faulted(windows)
    for dtype in (torch.float64, torch.float32):
        found = studies.differences(windows + broken, dtype)
        largest = max(map(max, found.values()))
        print(f"{name}, {2 * len(windows)} windows, {dtype}: largest difference {largest:.1e}")
    failing = [window.loss() > 0 for window in windows + broken if studies.fails(window.certify())]
    print(f"  of {len(failing)} that fail either law, {sum(failing)} have a loss")
    for where, on_arm in (("on arms", True), ("elsewhere", False)):
        chosen = [window for window in windows if (window.segment in ARMS) == on_arm]
        for laws in (studies.JERK, studies.RIGID) if chosen else ():
            count = sum(window.loss(laws=laws) > 0 for window in chosen)
            print(f"  of {len(chosen)} clean windows {where}, {count} have a loss from {laws}")


def repair(windows, faults):
    print(
        "\n| Fault | Windows | Both laws pass | No law fails | Acceleration kept | Rotation kept | Distance |"
    )
    print("|---|---|---|---|---|---|---|")
    for fault in faults:
        done = studies.repairs(windows, fault)
        cells = [
            f"{100 * np.mean([getattr(one, key) for one in done]):.0f} %" for key in ("passed", "accepted")
        ]
        for key in ("accel_kept", "gyro_kept"):
            median, least = np.quantile([getattr(one, key) for one in done], (0.5, 0))
            cells.append(f"{median:.2f} ({least:.2f})")
        before, after = np.median([(one.before, one.after) for one in done], axis=0)
        print(f"| {fault} | {len(done)} | {' | '.join(cells)} | {before:.2f} → {after:.2f} |")


if __name__ == "__main__":
    torch.set_num_threads(1)
    corpus = list(streams())
    agreement("simulated", [w for hz in (25, 40, 50, 100, 104.167, 200) for w in studies.simulated(25, hz)])
    agreement("corpus", studies.real(corpus, 50))
    repair(studies.real(corpus, 40, studies.REPAIR_HZ), studies.REPAIR_FAULTS)
    repair(studies.simulated(30, studies.REPAIR_HZ), ["negated-gyro"])
