"""Prints the accuracy tables, as Markdown. Name sections to run only those."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property

import numpy as np

from benchmarks.accuracy import cases, chain, drift, held_out, judges, mounting, recordings, studies
from s2s_host._core.names import DOMAINS
from s2s_host._core.verdict import SIGNED_TIERS
from s2s_host._sim.faults import FAULTS
from support.corpus import streams

BASES_PER_SOURCE = 50
COLUMNS = (
    "Windows",
    "Reference",
    "Held out",
    "`s2s-certify`",
    "At a board's rate: reference",
    "firmware",
    "`s2s-certify`",
)


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def percent(flags):
    return f"{100 * np.mean(flags):.1f}" if np.size(flags) else "-"


def judge_all(group):
    """For each case: the reference's result, whether the peer accepts, and whether the firmware does.

    The cases are all at their own rates, where the firmware has no say, or all at a board's.
    """
    board = judges.firmware(group) if group[0].setup else [None] * len(group)
    return list(zip(map(judges.certify, group), judges.peer(group), board, strict=True))


class Benchmark:
    def __init__(self, pool):
        self.pool, self.rng, self.streams = pool, np.random.default_rng(0), list(streams())
        every = [case for group in pool.map(cases.real_cases, self.streams) for case in group]
        self.real = [case for case in every if case.stream.kind == "human"]
        self.not_worn = [case for case in every if case.stream.kind != "human"]

    def judged(self, *groups):
        batches = [group[i : i + 100] for group in groups for i in range(0, len(group), 100)]
        parts = zip(batches, self.pool.map(judge_all, batches), strict=True)
        return [pair for batch, rows in parts for pair in zip(batch, rows, strict=True)]

    @cached_property
    def judged_real(self):
        return self.judged(self.real, cases.for_boards(self.real))

    @cached_property
    def bases(self):
        """Real moving windows that the reference accepts."""
        moving = [case for case in self.real if cases.is_moving(case.signals)]
        clean = [case for case, accepted in zip(moving, judges.reference(moving), strict=True) if accepted]
        return cases.per_source(clean, BASES_PER_SOURCE, np.random.default_rng(0))

    @cached_property
    def limits_without(self):
        real = [
            (case.stream.source, held_out.readings(case, row[0]))
            for case, row in self.judged_real
            if not case.setup
        ]
        return {source: held_out.limits_without(source, real) for source in {source for source, _ in real}}

    def shares(self, judged, accepted):
        """The row of COLUMNS: how often each judge accepts, or rejects."""
        rows = [
            (
                result["tier"] in judges.ACCEPTED,
                held_out.accepts(self.limits_without[case.stream.source], held_out.readings(case, result)),
                peer,
                board,
            )
            for case, (result, peer, board) in judged
        ]
        fast = [row for row in rows if row[3] is not None]
        rows = [row for row in rows if row[3] is None]
        picks = ((rows, 0), (rows, 1), (rows, 2), (fast, 0), (fast, 3), (fast, 2))
        return [len(rows), *(percent([row[at] == accepted for row in group]) for group, at in picks)]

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

    def faults(self):
        names = [name for name, fault in FAULTS.items() if fault.group != "emg-timing"]
        groups = (self.bases, cases.for_boards(self.bases))
        judged = {
            name: self.judged(*(cases.faulted(group, name, self.rng) for group in groups)) for name in names
        }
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
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"No section is named {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
    with ProcessPoolExecutor() as executor:
        benchmark = Benchmark(executor)
        for section in sys.argv[1:] or SECTIONS:
            getattr(benchmark, section)()
