"""The card that goes with a dataset: what it holds, what was left out, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from s2s_host._core.words import counted, duration, natural_order
from s2s_host._fix.mending import Mending
from s2s_host._fix.output import account
from s2s_host._training.placing import REASONS
from s2s_host._training.plan import Plan
from s2s_host._training.takes import IMU, Take

FORMAT, VERSION = "s2s-dataset", 1
Card = dict[str, Any]


def units(take: Take, kind: str) -> list[str]:
    """Of each channel. EMG keeps its file's unit, which may not be known."""
    if kind == IMU:
        return ["m/s^2" if name[-2] == "a" else "rad/s" for name in take.channels(IMU)]
    return [part.stream.unit for part in take.parts if part.kind == kind for _ in part.channels]


def card_of(plan: Plan) -> Card:
    shape, settings = plan.shape, plan.settings
    kept: Counter[tuple[str, str]] = Counter()
    suspect: Counter[tuple[str, str]] = Counter()
    for one in plan.placed:
        for counts, spans in ((kept, one.span), (suspect, one.span[one.suspect])):
            for span, count in zip(*np.unique(spans, return_counts=True), strict=True):
                counts[one.labels[span], one.take.subject] += int(count)
    by_label, by_subject, by_split = Counter[str](), Counter[str](), Counter[str]()
    for (label, subject), count in kept.items():
        by_label[label] += count
        by_subject[subject] += count
        by_split[plan.splits.get(subject, "")] += count
    versions = (one.summary.laws_version for one in plan.results.recordings)
    return {
        "format": FORMAT,
        "version": VERSION,
        "s2s_host": version("s2s-host"),
        "laws_version": max(versions, default=None),  # each sensor names its own, should they differ
        "ok": not plan.failed,
        "windows": plan.count,
        "window_s": shape.samples / shape.rate_hz,
        "stride_s": shape.stride / shape.rate_hz,
        "signals": {
            kind: {
                "rate_hz": rate_hz,
                "samples": shape.samples_of(kind),
                "channels": plan.model.channels(kind),
                "units": units(plan.model, kind),
                "form": next(part.stream.form for part in plan.model.parts if part.kind == kind),
            }
            for kind, rate_hz in shape.rates_hz.items()
        },
        "policy": asdict(settings.policy) | {"drop_suspect": bool(settings.drop_suspect)},
        "labels": _ordered(by_label),
        "subjects": _ordered(by_subject),
        "splits": {
            split: {"windows": count, "subjects": [one for one, own in plan.splits.items() if own == split]}
            for split, count in _ordered(by_split).items()
            if split
        },
        "split_seed": int(settings.seed) if settings.test_share else None,
        "suspect": [
            {"label": label, "subject": subject, "windows": count}
            for (label, subject), count in sorted(suspect.items())
        ],
        "left_out": _left_out(plan),
        "recordings": list(_recordings(plan)),
        "unreadable": [asdict(one) for one in plan.results.unreadable],
        "unused_files": [asdict(one) for one in plan.results.unused],
        "warnings": plan.warnings,
        **({"mended": list(_mended(plan.mending))} if plan.mending else {}),
    }


def _mended(mending: Mending) -> Iterator[dict[str, Any]]:
    for one in mending.recordings:
        if one.copy and one.rounds:
            whole = account(one)
            yield {key: whole[key] for key in ("name", "applied", "masked", "steps")} | {
                "source": one.lineage
            }


def _ordered(counts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: counts[name] for name in sorted(counts, key=natural_order)}


def _left_out(plan: Plan) -> list[dict[str, Any]]:
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    for take, one in plan.omitted:
        key = {"reason": one.reason, "label": one.label, "subject": take.subject}
        row = rows.setdefault((one.reason, one.label, take.subject), {**key, "windows": 0, "seconds": 0.0})
        row["windows"] += one.windows
        row["seconds"] = round(row["seconds"] + float(one.seconds), 6)
    return sorted(rows.values(), key=lambda row: list(REASONS).index(row["reason"]))


def _recordings(plan: Plan) -> Iterator[dict[str, Any]]:
    placed = {one.take.name: one for one in plan.placed}
    reasons: dict[str, set[str]] = {}
    for take, omitted in plan.omitted:
        reasons.setdefault(take.name, set()).add(omitted.reason)
    for take in plan.takes:
        own = placed.get(take.name)
        yield {
            "name": take.name,
            "subject": take.subject,
            "metadata": dict(take.metadata),
            "windows": len(own.places) if own else 0,
            "resampled": own.resampled if own else [],
            "left_out": [reason for reason in REASONS if reason in reasons.get(take.name, ())],
            "sensors": [
                {
                    "name": one.summary.name,
                    "state": one.summary.state,
                    "verified": one.summary.verified,
                    "segment": one.summary.segment,
                    "laws_version": one.summary.laws_version,
                    "rates_hz": {kind: round(own.rate_hz, 4) for kind, own in one.kept.streams.items()},
                    "findings": [{"code": own.code, "message": own.message} for own in one.summary.findings],
                    "masked_channels": {
                        own.channel: list(own.faults) for own in one.summary.emg_channels if own.faults
                    },
                    "unused_columns": dict(one.summary.reading.unused_columns),
                }
                for one in take.sensors
            ],
        }


def lines(card: Card, most: int | None = None) -> Iterator[str]:
    """For people, with at most `most` entries in a list. The text comes from the files, so escape it."""

    def some(entries: list[str]) -> list[str]:
        more = len(entries) - len(entries[:most])
        return [*entries[:most], *([f"and {more} more"] if more else [])]

    def listed(counts: Mapping[str, Any]) -> str:
        return (
            ", ".join(some([f"{name or 'no label'} ({count})" for name, count in counts.items()])) or "none"
        )

    yield f"{counted(card['windows'], 'window')} of {card['window_s']:.4g} s, every {card['stride_s']:.4g} s"
    for kind, signal in card["signals"].items():
        channels = ", ".join(some(signal["channels"]))
        yield f"{kind.upper()}: {signal['samples']} samples at {signal['rate_hz']:g} Hz, of {channels}"
    yield f"Labels: {listed(card['labels'])}"
    yield f"Subjects: {listed(card['subjects'])}"
    for name, split in card["splits"].items():
        yield f"Split {name}: {counted(split['windows'], 'window')} of {', '.join(some(split['subjects']))}"
    if card["suspect"]:
        rows = {f"{row['label']} of {row['subject']}": row["windows"] for row in card["suspect"]}
        yield f"Kept, though the label is suspect (--drop-suspect leaves them out): {listed(rows)}"
    for reason, meaning in REASONS.items():
        if not (own := [row for row in card["left_out"] if row["reason"] == reason]):
            continue
        windows, seconds = sum(row["windows"] for row in own), sum(row["seconds"] for row in own)
        amount = f"{counted(windows, 'window')}, {duration(seconds)}" if windows else duration(seconds)
        yield f"Left out, {reason}: {amount} ({meaning})"
        for key in ("label", "subject") if most is None else ():
            totals: dict[str, float] = {}
            for row in own:
                totals[row[key]] = totals.get(row[key], 0) + row["seconds"]
            yield f"  by {key}: {listed({name: duration(s) for name, s in _ordered(totals).items()})}"
    mended = [
        f"{one['name']}: {', '.join([*one['applied'], *(f'{code} (masked)' for code in one['masked'])])}"
        for one in card.get("mended", ())
    ]
    yield from (f"Mended: {entry}" for entry in some(mended))
    sensors = [sensor for take in card["recordings"] for sensor in take["sensors"]]
    masked = [
        f"{one['name']}: " + ", ".join(f"{name} ({', '.join(codes)})" for name, codes in channels.items())
        for one in sensors
        if (channels := one.get("masked_channels"))
    ]
    yield from (f"Masked where faulty: {entry}" for entry in some(masked))
    for state in ("quarantined", "review"):
        entries = [
            f"{one['name']}: {one['findings'][0]['message']}" for one in sensors if one["state"] == state
        ]
        if most is None or state == "quarantined":
            yield from (f"{state.capitalize()}: {entry}" for entry in some(entries))
        elif entries:
            yield f"In need of review: {counted(len(entries), 'recording')}; `s2s-host check` says why"
    for title, key, why in (("Unreadable", "unreadable", "message"), ("Not used", "unused_files", "reason")):
        yield from (
            f"{title}: {entry}" for entry in some([f"{one['name']}: {one[why]}" for one in card[key]])
        )
    yield from (f"Warning: {warning}" for warning in card["warnings"])


def text_of(card: Card) -> str:
    return "".join(f"{line if line.isprintable() else ascii(line)}\n" for line in lines(card))
