"""Version 1 of the laws beside version 2, on the same windows."""

from collections import Counter
from itertools import groupby

import numpy as np

import s2s_host
from benchmarks.accuracy import cases, held_out, judges
from benchmarks.accuracy.tables import percent
from s2s_host._core.raw import write

VERSIONS = (1, 2)
BASES_PER_SOURCE = 50


def bases(real):
    """Real moving windows that every version accepts, so that only a fault can reject them."""
    moving = [case for case in real if cases.is_moving(case.signals)]
    tried = cases.per_source(moving, BASES_PER_SOURCE, np.random.default_rng(0))
    accepted = np.all([judges.reference(tried, version) for version in VERSIONS], axis=0)
    return [case for case, is_accepted in zip(tried, accepted, strict=True) if is_accepted]


def faulted(clean, name):
    """Its draws do not depend on other faults. Few windows have EMG, so each is used five times."""
    rng = np.random.default_rng(list(name.encode()))
    return [one for _ in range(5 if name.startswith("emg") else 1) for one in cases.faulted(clean, name, rng)]


def readings(group):
    """For each case, what `held_out` needs of each version's result."""
    return [
        [held_out.readings(case, judges.certify(case, version)) for version in VERSIONS] for case in group
    ]


def in_order(group):
    """What the newest version reads in one recording's windows, with memory of those before."""
    engine = s2s_host.PhysicsEngine()
    return [held_out.readings(case, engine.certify(*write(case.signals), case.segment)) for case in group]


def by_recording(real):
    return [list(group) for _, group in groupby(real, lambda case: case.stream)]


def people_tables(mapped, sound):
    """Each window alone under both versions, and in its recording under the newest."""
    recordings = by_recording(sound)
    alone = [row for group in mapped(readings, recordings) for row in group]
    remembering = [reading for group in mapped(in_order, recordings) for reading in group]
    columns = [*zip(*alone, strict=True), remembering]
    sources = np.array([case.stream.source for case in sound])
    accepted = []
    for column in columns:
        real = list(zip(sources, column, strict=True))
        limits = {source: held_out.limits_without(source, real) for source in set(sources)}
        accepted.append([held_out.accepts(limits[source], reading) for source, reading in real])
    accepted = np.array(accepted + [[not reading.failed for reading in column] for column in columns])
    shares = {source: accepted[:, sources == source] for source in sorted(set(sources))}
    rows = [[source, own.shape[1], *map(percent, own)] for source, own in shares.items()]
    rows.append(["**all windows**", len(sound), *map(percent, accepted)])
    rows.append(
        ["**mean of sources**", "-", *map(percent, np.transpose([own.mean(1) for own in shares.values()]))]
    )
    header = (
        "Source",
        "Windows",
        "Held out: version 1",
        "2",
        "2 with memory",
        "As shipped: 1",
        "2",
        "2 with memory",
    )
    yield "Sound human windows accepted, %", header, rows
    counts = [Counter(code for reading in column for code in reading.failed) for column in columns]
    rows = [[code, *(count[code] for count in counts)] for code, _ in sum(counts, Counter()).most_common()]
    yield "Sound human windows that each check rejects", ("Check", "Version 1", "2", "2 with memory"), rows
