"""Prints the accuracy tables, as Markdown. Name sections to run only those.

`--reference-only` leaves out the firmware and the peer, which take most of the time.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial

import numpy as np

from benchmarks.accuracy import (
    cases,
    chain,
    drift,
    held_out,
    judges,
    mounting,
    people,
    recordings,
    studies,
    versions,
)
from benchmarks.accuracy.tables import percent, table
from s2s_host._core.names import DOMAINS
from s2s_host._core.verdict import SIGNED_TIERS
from s2s_host._sim.faults import FAULTS
from support.corpus import streams

REFERENCE_ONLY = "--reference-only"
COLUMNS = (
    "Windows",
    "Held out: version 1",
    "2",
    "As shipped: 1",
    "2",
    "`s2s-certify`",
    "At a board's rate: 1",
    "2",
    "firmware",
    "`s2s-certify`",
)


def judge_all(group, reference_only):
    """For each case: each version's readings, whether the peer accepts, and whether the firmware does.

    The cases are all at their own rates, where the firmware has no say, or all at a board's.
    """
    unasked = [None] * len(group)
    board = judges.firmware(group) if group[0].setup and not reference_only else unasked
    peer = unasked if reference_only else judges.peer(group)
    return list(zip(versions.readings(group), peer, board, strict=True))


class Benchmark:
    def __init__(self, pool, reference_only):
        self.reference_only = reference_only
        self.pool, self.rng, self.streams = pool, np.random.default_rng(0), list(streams())
        every = [case for group in pool.map(cases.real_cases, self.streams) for case in group]
        self.real = [case for case in every if case.stream.kind == "human"]
        self.not_worn = [case for case in every if case.stream.kind != "human"]

    def judged(self, *groups):
        batches = [group[i : i + 100] for group in groups for i in range(0, len(group), 100)]
        judge = partial(judge_all, reference_only=self.reference_only)
        parts = zip(batches, self.pool.map(judge, batches), strict=True)
        return [pair for batch, rows in parts for pair in zip(batch, rows, strict=True)]

    def for_boards(self, group):
        return [] if self.reference_only else cases.for_boards(group)

    @cached_property
    def judged_real(self):
        return self.judged(self.real, self.for_boards(self.real))

    @cached_property
    def bases(self):
        return versions.bases(self.real)

    @cached_property
    def limits_without(self):
        """For each source, the limits of each version."""
        real = [(case.stream.source, row[0]) for case, row in self.judged_real if not case.setup]
        columns = [[(source, both[at]) for source, both in real] for at in range(len(versions.VERSIONS))]
        return {
            source: [held_out.limits_without(source, column) for column in columns] for source in dict(real)
        }

    def shares(self, judged, accepted):
        """The row of COLUMNS: how often each judge accepts, or rejects."""
        own_rate, board_rate = [], []
        for case, (readings, peer, board) in judged:
            shipped = [not reading.failed for reading in readings]
            if case.setup:
                board_rate.append([*shipped, board, peer])
            else:
                limits = self.limits_without[case.stream.source]
                own_rate.append([*map(held_out.accepts, limits, readings), *shipped, peer])
        return [
            len(own_rate),
            *(
                percent([row[at] == accepted for row in rows if row[at] is not None])
                for rows, width in ((own_rate, 5), (board_rate, 4))
                for at in range(width)
            ),
        ]

    def by(self, key, judged, accepted):
        names = sorted({key(case) for case, _ in judged})
        return [
            [name, *self.shares([row for row in judged if key(row[0]) == name], accepted)] for name in names
        ]

    def acceptance(self):
        real = self.judged_real
        rows = [*self.by(lambda case: case.stream.source, real, True), ["**all**", *self.shares(real, True)]]
        table("Real human windows accepted, %", ("Source", *COLUMNS), rows)
        table("The same by segment", ("Segment", *COLUMNS), self.by(lambda case: case.segment, real, True))

    def people(self):
        sound = list(filter(people.is_sound, self.real)) + people.elsewhere()
        for parts in versions.people_tables(self.pool.map, sound):
            table(*parts)

    def faults(self):
        names, groups = list(FAULTS), (self.bases, self.for_boards(self.bases))
        judged = {name: self.judged(*(versions.faulted(group, name) for group in groups)) for name in names}
        kinematic = [row for name in names if FAULTS[name].group == "kinematic" for row in judged[name]]
        rows = [[f"{name} ({FAULTS[name].group})", *self.shares(judged[name], False)] for name in names]
        rows.append(["**kinematic, mean**", *self.shares(kinematic, False)])
        rows.append(
            [
                "**kinematic, on arms**",
                *self.shares([r for r in kinematic if r[0].segment in cases.ARMS], False),
            ]
        )
        table("Faults rejected, %", ("Fault", *COLUMNS), rows)
        for title, key in (
            ("Segment", lambda case: case.segment),
            ("Source", lambda case: case.stream.source),
        ):
            table(
                f"Kinematic faults rejected by {title.lower()}, %",
                (title, *COLUMNS),
                self.by(key, kinematic, False),
            )

    def emg(self):
        groups = {
            f"Simulated, {word} by 75 ms": studies.simulated_emg(s, 10)
            for word, s in (("leads", 0.075), ("lags", -0.075))
        }
        for title, fault in (
            ("Real", None),
            ("Real, made 200 ms late", "emg-late"),
            ("Real, foreign", "emg-foreign"),
        ):
            groups[title] = studies.real_emg(self.streams, fault)
        rows = [
            [
                title,
                sum(map(len, group)),
                *(percent(share) for m in (False, True) for share in studies.lead_outcomes(group, m)),
            ]
            for title, group in groups.items()
        ]
        table(
            "The EMG lead law, %", ("EMG", "Windows", "Passes", "Fails", "With memory: passes", "fails"), rows
        )

    def heart(self):
        errors = [e for s in self.streams if s.source == "nilspod_ecg" for e in studies.heart_errors(s)]
        rows = [["nilspod_ecg, within 5 bpm of its ECG", len(errors), percent(np.less_equal(errors, 5))]]
        for title, wanted in (
            ("mscardio, any rate", "mscardio"),
            ("px4_bench and broad's tables, any rate", "table"),
        ):
            spans = [
                span
                for s in self.streams
                if wanted in (s.source, s.placement)
                for span in studies.heart_rates(s)
            ]
            rows.append([title, len(spans), percent([rate is not None for _, rate in spans])])
        table("Heart rate reported, with memory", ("Recordings", "10 s spans", "%"), rows)

    def machines(self):
        rows = []
        for kind, source in sorted({(case.stream.kind, case.stream.source) for case in self.not_worn}):
            group = [
                case for case in self.not_worn if (case.stream.kind, case.stream.source) == (kind, source)
            ]
            ours = [judges.certify(case)["tier"] for case in group]
            peers = [
                judges.peer_certify(*judges.as_lists(case.signals), case.segment)["tier"] for case in group
            ]
            rows.append(
                [f"{source} ({kind})", *map(ours.count, reversed(SIGNED_TIERS[1:])), peers.count("GOLD")]
            )
        table(
            "Sensors that nobody wears, windows",
            ("Source", *reversed(SIGNED_TIERS[1:]), "`s2s-certify` GOLD"),
            rows,
        )

    def invariance(self):
        rows = [
            [name, percent(studies.unchanged_share(self.real, name, self.rng))] for name in cases.HARMLESS
        ]
        table("Real windows whose acceptance is unchanged, %", ("Change", "Unchanged"), rows)

    def ranking(self):
        bases = cases.sample(self.bases, 150, np.random.default_rng(0))
        rows = []
        for name, scores in zip(
            FAULTS, self.pool.map(studies.median_scores, [bases] * len(FAULTS), FAULTS), strict=True
        ):
            clean, *sized = (f"{score:g}" for score in scores)
            rows.append([name, clean, *["-"] * (len(studies.SIZES) - len(sized)), *sized])
        table(
            "Median score as a fault grows to its catalogued size",
            ("Fault", "Clean", *map(str, studies.SIZES)),
            rows,
        )

    def domains(self):
        counts = studies.domain_counts(self.real, map(judges.certify, self.real))
        rows = [[label, *(counts[label, domain] for domain in DOMAINS)] for label in DOMAINS]
        agreement = sum(counts[domain, domain] for domain in DOMAINS) / counts.total()
        table(
            f"Domains: {percent(agreement)} % agree with the activity",
            ("Model-labelled", *DOMAINS),
            rows,
        )

    def audit(self):
        found = list(self.pool.map(recordings.outcomes, filter(recordings.eligible, self.streams)))
        rows = [["sound", len(found), percent([each["sound"][0] for each in found]), "-"]]
        for fault in recordings.FAULTS:
            ready, right = zip(*(each[fault] for each in found), strict=True)
            rows.append([fault, len(found), percent(ready), percent(right)])
        table("Whole recordings, %", ("Gyro", "Recordings", "`ready`", "Right cause and correction"), rows)

    def drift(self):
        for each in drift.tables(self.pool, self.streams):
            table(*each)

    def mounting(self):
        for parts in mounting.tables(self.pool.map, self.streams):
            table(*parts)

    def chain(self):
        for parts in chain.tables(self.pool.map, self.streams):
            table(*parts)


SECTIONS = (
    "people",
    "acceptance",
    "faults",
    "emg",
    "heart",
    "machines",
    "invariance",
    "ranking",
    "domains",
    "audit",
    "drift",
    "mounting",
    "chain",
)

if __name__ == "__main__":
    if not os.environ.get("S2S_CORPUS"):
        sys.exit("Set S2S_CORPUS to the folder of real recordings.")
    sections = [word for word in sys.argv[1:] if word != REFERENCE_ONLY]
    if unknown := set(sections) - set(SECTIONS):
        sys.exit(f"No section is named {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
    with ProcessPoolExecutor() as executor:
        benchmark = Benchmark(executor, REFERENCE_ONLY in sys.argv)
        for section in sections or SECTIONS:
            getattr(benchmark, section)()
