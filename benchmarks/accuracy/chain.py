"""The chain laws' figures, on the corpus's recordings that have several IMUs."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import groupby, permutations

import numpy as np

from benchmarks.accuracy import cases
from s2s_host._audit.chain import findings
from s2s_host._audit.chain.blocks import LEGS, LIMB_JOINTS, Sensor
from s2s_host._audit.chain.links import measure
from s2s_host._io import discovery
from support import bodies

OFFSETS_MS = (20, 40, 60, 100, 150, 200, 300, 500, 700, 1000, 2000, 5000)
MOST_OTHERS = 6
FOREIGN, OTHER_TIME = "A sensor from another person or take", "A sensor from another part of the same take"
COPY = "A copy of its neighbour"
PAIRED = "The same, with only one other sensor"


def recordings(streams):
    groups = (tuple(own) for _, own in groupby(streams, lambda stream: (stream.source, stream.name)))
    return [group for group in groups if len(group) > 1]


@cache
def sensors_of(group):
    return [
        Sensor(one.placement, cases.segment_of(one), discovery.side(one.placement), cases.recording(one))
        for one in group
    ]


def codes(sensors):
    return {finding.code for _, finding in findings(sensors, list(measure(sensors)))}


def swapped(sensors, place, signals):
    return [replace(one, signals=signals) if n == place else one for n, one in enumerate(sensors)]


def faulted(group, others):
    """(fault, sensors) for each sensor in turn. `others` are the source's other recordings."""
    sensors, rng = sensors_of(group), np.random.default_rng(list(group[0].path.name.encode()))
    for place, sensor in enumerate(sensors):
        for other in (others[n] for n in rng.permutation(len(others))[:MOST_OTHERS]):
            mixed = swapped(sensors, place, sensors_of(other)[place].signals)
            yield FOREIGN, mixed
            yield PAIRED, [mixed[place], mixed[place - 1]]
        if (half_s := np.ptp(sensor.signals.t) / 2) >= 15:
            first = [replace(one, signals=one.signals.between(0, half_s)) for one in sensors]
            late = sensor.signals.between(half_s, np.inf)
            yield OTHER_TIME, swapped(first, place, replace(late, t=late.t - half_s))
        for neighbour in (n for n in (place - 1, place + 1) if 0 <= n < len(sensors)):
            original = sensors[neighbour].signals
            yield COPY, swapped(sensors, place, original)
            yield (
                "The copy turned, scaled, delayed and noisy",
                swapped(sensors, place, bodies.disguised(original, rng)),
            )


def outcomes(job):
    group, others = job
    found = [("Real", codes(sensors_of(group)))]
    found += [
        ("Real, two sensors at a time", codes([a, b]))
        for a, b in permutations(sensors_of(group), 2)
        if a.label < b.label
    ]
    return found + [(fault, codes(sensors)) for fault, sensors in faulted(group, others)]


def offsets(group):
    """For each sensor, in the last 40 s: whether a limb joint ties it, and which offsets are caught."""
    from_s = sensors_of(group)[0].signals.t[-1] - 40
    sensors = [replace(one, signals=one.signals.between(from_s, np.inf)) for one in sensors_of(group)]
    rng, found = np.random.default_rng(list(group[0].path.name.encode())), []
    for place, sensor in enumerate(sensors):
        times = (sensor.signals.t + rng.choice([-ms, ms]) / 1000 for ms in OFFSETS_MS)
        caught = [bool(codes(swapped(sensors, place, replace(sensor.signals, t=t)))) for t in times]
        found.append((any({sensor.segment, other.segment} in LIMB_JOINTS for other in sensors), caught))
    return found


def leads(group):
    """Each leg against the trunk, in each block in which the law could time it."""
    sensors = sensors_of(group)
    blocks = list(measure(sensors))
    for pair in dict.fromkeys(pair for block in blocks for pair in block.links):
        found = [block.links[pair].lead_s for block in blocks if pair in block.links]
        if timed := [f"{1000 * lead_s:.0f}" for lead_s in found if lead_s is not None]:
            leg = next(sensors[n] for n in pair if sensors[n].segment in LEGS)
            yield [group[0].source, group[0].name, leg.label, ", ".join(timed)]


def jobs(groups):
    return [
        (group, [one for one in groups if one[0].source == group[0].source and one != group])
        for group in groups
    ]


def tables(map_, streams):
    """Each as (title, header, rows)."""
    groups = recordings(streams)
    sources = list(dict.fromkeys(group[0].source for group in groups))
    tried, raised = Counter(), Counter()
    for group, found in zip(groups, map_(outcomes, jobs(groups)), strict=True):
        for fault, own in found:
            for key in ((fault, group[0].source), (fault, "all")):
                tried[key] += 1
                raised[key] += bool(own)
    faults = dict.fromkeys(fault for fault, _ in tried)
    rows = [
        [fault, f"{100 * raised[fault, 'all'] / tried[fault, 'all']:.1f}"]
        + [f"{raised[fault, s]} of {tried[fault, s]}" if tried[fault, s] else "-" for s in sources]
        for fault in faults
    ]
    yield "Recordings with a chain finding", ("Case", "All, %", *sources), rows

    found = [one for own in map_(offsets, groups) for one in own]
    rows = []
    for title, jointed in (("With a neighbour on its limb", True), ("Without", False)):
        caught = np.array([own for has_joint, own in found if has_joint == jointed])
        rows.append([title, len(caught), *(f"{100 * share:.0f}" for share in caught.mean(axis=0))])
    yield "One sensor moved in time, ms: % caught", ("Sensor", "Sensors", *map(str, OFFSETS_MS)), rows
    rows = [row for group in groups for row in leads(group)]
    yield "The leg's lead over the trunk", ("Source", "Recording", "Leg", "ms, in each block"), rows
