"""The lever arm against the simulator's truth, its repeatability, and changes found or imagined."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.accuracy import cases, recordings
from s2s_host._audit.mounting import between
from s2s_host._core.signals import Signals
from s2s_host._sim.body import Arm, simulate

SEEDS = range(10)
ACROSS_THE_LIMB = np.array((0, 0, 1))
CHANGES = {
    "none": {},
    **{f"turned by {degrees}°": {"degrees": degrees} for degrees in (15, 25, 45)},
    **{f"slid by {cm} cm": {"slide_m": cm / 100} for cm in (5, 8)},
}


def truth_m(arm):
    return np.array(arm.lever_arm_m) @ Rotation.from_rotvec(arm.mounting_rad).as_matrix()


def changed(seed, degrees=0, slide_m=0, at_s=30.0, **settings):
    """A minute in which the sensor turns in its own plane, or slides towards the elbow."""
    before = simulate(60, seed, emg_channels=0, **settings)
    lever = tuple(np.add(Arm().lever_arm_m, (0, 0, slide_m)))
    after = simulate(60, seed, emg_channels=0, lever_arm_m=lever, **settings) if slide_m else before
    turn, late = (
        Rotation.from_rotvec(np.radians(degrees) * ACROSS_THE_LIMB).as_matrix(),
        before.t[:, None] >= at_s,
    )
    accel, gyro = (
        np.where(late, b @ turn, a) for a, b in ((before.accel, after.accel), (before.gyro, after.gyro))
    )
    return Signals(before.t, accel, gyro)


def measured(signals, segment="forearm"):
    return recordings.audited(replace(signals, emg=None), segment).mounting


def errors(seed, fixed_elbow):
    """Each axis's error and stated uncertainty, for a sensor at a random place and angle."""
    rng = np.random.default_rng(seed)
    place = {
        "lever_arm_m": tuple(rng.uniform((-0.03, -0.03, -0.26), (0.03, 0.03, -0.12))),
        "mounting_rad": tuple(rng.uniform(-1.5, 1.5, 3)),
    }
    lever = measured(simulate(60, seed, emg_channels=0, fixed_elbow=fixed_elbow, **place)).first
    return lever.arm_m - truth_m(Arm(**place)), np.sqrt(lever.covariance.diagonal())


def is_found(seed, name):
    return measured(changed(seed, **CHANGES[name])).change is not None


def of_stream(stream):
    return measured(cases.recording(stream), cases.segment_of(stream))


def truth_table(mapped):
    rows = []
    for name, fixed in (("Elbow fixed", True), ("Whole arm moving", False)):
        error, stated = np.array(list(mapped(errors, SEEDS, [fixed] * len(SEEDS)))).transpose(1, 0, 2)
        sizes = 1000 * np.linalg.norm(error, axis=1)
        covered = 100 * np.mean(np.abs(error) <= 2 * stated)
        rows.append([name, f"{np.median(sizes):.0f}", f"{sizes.max():.0f}", f"{covered:.0f}"])
    header = ("Motion", "Median error, mm", "Largest, mm", "Axes within twice the uncertainty, %")
    return "The lever arm of a simulated minute", header, rows


def change_table(mapped):
    rows = [[name, sum(mapped(is_found, SEEDS, [name] * len(SEEDS)))] for name in CHANGES]
    return "Changes midway through a simulated minute", ("Change", f"Found, of {len(SEEDS)}"), rows


def curls_table(mapped, streams):
    curls = [stream for stream in streams if stream.source == "trigno_curls"]
    people = {}
    for stream, mounting in zip(curls, mapped(of_stream, curls), strict=True):
        if mounting:
            people.setdefault(stream.name.split("_")[0], []).append(mounting.first)
    rows = []
    for person, levers in people.items():
        lengths = ", ".join(
            f"{1000 * one.length_m:.0f} ± {1000 * one.error_m(one.arm_m):.0f}" for one in levers
        )
        pairs = list(combinations(levers, 2))
        apart = ", ".join(f"{1000 * np.linalg.norm(a.arm_m - b.arm_m):.0f}" for a, b in pairs)
        flagged = sum(between(a, b) is not None for a, b in pairs)
        rows.append([person, lengths, apart or "-", flagged if pairs else "-"])
    return "The lever arm in trigno_curls", ("Person", "Length, mm", "Vectors apart, mm", "Flagged"), rows


def alarm_table(mapped, streams):
    found = [mounting for mounting in mapped(of_stream, streams) if mounting]
    row = [len(streams), len(found), sum(mounting.change is not None for mounting in found)]
    return "Mounting in real recordings", ("Recordings", "With a lever arm", "With a change"), [row]


def tables(mapped, streams):
    yield truth_table(mapped)
    yield change_table(mapped)
    yield curls_table(mapped, streams)
    yield alarm_table(mapped, streams)
