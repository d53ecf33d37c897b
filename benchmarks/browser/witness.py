"""The keypoint laws and the witness, on UTD-MHAD's real pairs of Kinect skeletons and a wrist's IMU.

    make browser ARGS=witness
    PYTHONPATH=tests python -m benchmarks.browser.witness [FOLDER] [--subjects 5 6 7 8]

FOLDER holds Skeleton/ and Inertial/, and is $S2S_DATASETS/utd_mhad by default. The limits were set on
subjects 1 to 4, so the others are held out. A trial lasts about 3 s. Each case therefore joins some trials of
one subject, each of another action, drawn with a fixed seed. The witness is not told the side.
"""

import argparse
import os
import re
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

import s2s_host
from s2s_host._audit.witness import Trial, alignments_of, testimony_of
from s2s_host._io import Overrides, discover, read

WRIST_ACTIONS = 21  # the rest had the IMU on the thigh
JOINED, CASES = (1, 5, 7), 200
_UNITS = {"rate_hz": 50, "accel_unit": "g", "gyro_unit": "deg/s"}


class Trials:
    """By action, subject and repeat."""

    def __init__(self, folder, subjects):
        self.folder = folder
        keys = [tuple(map(int, re.findall(r"\d+", path.name))) for path in folder.glob("Skeleton/*.mat")]
        self.every = sorted(key for key in keys if not subjects or key[1] in subjects)
        self.keys = [key for key in self.every if key[0] <= WRIST_ACTIONS]
        self.subjects = sorted({subject for _, subject, _ in self.keys})
        self.aligned = cache(lambda seen, felt: alignments_of(Trial(self.camera(seen), self.worn(felt))))

    def skeleton(self, key):
        return self.folder / "Skeleton/a{}_s{}_t{}_skeleton.mat".format(*key)

    def camera(self, key):
        return read(discover([self.skeleton(key)], Overrides(), keypoints=True).sources[0], Overrides())

    def worn(self, key):
        path = self.folder / "Inertial/a{}_s{}_t{}_inertial.mat".format(*key)
        return s2s_host.load(path, accel_columns=("1", "2", "3"), gyro_columns=("4", "5", "6"), **_UNITS)

    def stranger(self, subject):
        return self.subjects[(self.subjects.index(subject) + 1) % len(self.subjects)]

    def pairings(self):
        """Whose IMU goes with a camera's view."""
        repeats = max(repeat for *_, repeat in self.keys)
        yield "its own", lambda a, s, r: (a, s, r)
        yield (
            "a stranger's, another action",
            lambda a, s, r: ((a + 6) % WRIST_ACTIONS + 1, self.stranger(s), r),
        )
        yield "a stranger's, the same action", lambda a, s, r: (a, self.stranger(s), r)
        if repeats > 1:
            yield "the same person's next repeat", lambda a, s, r: (a, s, r % repeats + 1)


def testimonies(trials, partner, joined, cases=CASES):
    rng = np.random.default_rng(0)
    for case in range(cases):
        subject = trials.subjects[case % len(trials.subjects)]
        own = [key for key in trials.keys if key[1] == subject and partner(*key) in trials.keys]
        actions = rng.choice(sorted({key[0] for key in own}), joined, replace=False)
        drawn = [tuple(rng.choice([key for key in own if key[0] == action]).tolist()) for action in actions]
        yield testimony_of([trials.aligned(key, partner(*key)) for key in drawn])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--subjects", nargs="+", type=int)
    args = parser.parse_args()
    if not (args.folder or os.environ.get("S2S_DATASETS")):
        parser.exit(message="Name UTD-MHAD's folder, or set S2S_DATASETS, to measure the witness.\n")
    trials = Trials(args.folder or Path(os.environ["S2S_DATASETS"], "utd_mhad"), args.subjects)
    audited = s2s_host.audit(*map(trials.skeleton, trials.every)).to_dict()["recordings"]
    tiers = Counter(window["tier"] for one in audited for window in one["windows"])
    print(f"{len(audited)} skeletons of subjects {trials.subjects}: windows {dict(tiers)}")
    print(f"{'IMU':31} trials moving s  misfit confirmed undecided refuted wrong side")
    for name, partner in trials.pairings():
        for joined in JOINED:
            found = list(testimonies(trials, partner, joined))
            outcomes = Counter(one.outcome for one in found) + Counter(one.side for one in found)
            shares = "".join(
                f"{outcomes[one] / len(found):9.1%}" for one in ("confirmed", "undecided", "refuted", "left")
            )
            moving_s, misfit = np.median([(one.moving_s, one.misfit or 1) for one in found], axis=0)
            print(f"{name:31} {joined:6} {moving_s:8.1f} {misfit:7.3f} {shares}", flush=True)


if __name__ == "__main__":
    main()
