"""The `label-suspect` finding: a span that looks like what the other subjects gave another label.

A linear discriminant is fitted without the span's subject. It scores label k as
-(x - m_k)' S^-1 (x - m_k) / 2, with S the pooled covariance, shrunk towards its diagonal (J. Friedman,
"Regularized discriminant analysis", 1989). Its probabilities are not trusted. The margin between two labels'
scores is held against the margins of the other subjects' spans, each scored without its own subject too.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit.result import AuditSummary
from s2s_host._audit.span_features import SpanFeatures
from s2s_host._core.recording import Annotation, Finding, Span, merged
from s2s_host._core.signals import Floats
from s2s_host._core.words import counted, moments

Codes = NDArray[np.intp]

_LEAST_OTHERS = 3  # subjects who have a label, for it to be judged or proposed
_MOST_FOLDS = 30  # beyond this, several subjects are left out together, which keeps the time linear
_SHRINKAGE = 0.1
_TRIMMED_FITS = 2
_LEAST_RECOGNISED = 0.5  # of the other subjects' spans with the proposed label
_LEAST_SEPARATION = 3.0  # between two labels' median margins, in robust standard deviations
_LEAST_DEVIATION = 3.0  # of a suspect's margin from those of its own label, likewise
_LEAST_AGREEING = 0.6  # of a wearing's spans. With fewer, the sensor sat differently
_SD_PER_MAD = 1.4826


def suspects(
    summaries: Sequence[AuditSummary], features: Sequence[SpanFeatures | None]
) -> Iterator[tuple[int, Finding]]:
    """Each finding, with the place of its recording."""
    alike: dict[Hashable, list[tuple[int, SpanFeatures]]] = defaultdict(list)
    for place, (summary, own) in enumerate(zip(summaries, features, strict=True)):
        if own is not None and summary.state != "quarantined":
            rate = round(float(np.log2(summary.reading.rate_hz / 100)))
            alike[own.layout, rate, summary.segment, summary.metadata.get("sensor")].append((place, own))
    for members in alike.values():
        spans = [(place, span) for place, own in members for span in own.spans]
        names, labels = np.unique([span.label for _, span in spans], return_inverse=True)
        subjects, sessions = (
            np.unique([summaries[place].metadata.get(key, "") for place, _ in spans], return_inverse=True)[1]
            for key in ("subject", "session")
        )
        rows = np.concatenate([own.rows for _, own in members], dtype=float)
        likelier = likelier_labels(rows, labels, subjects, sessions)
        found: dict[tuple[int, str, str], list[Annotation]] = defaultdict(list)
        for row in np.flatnonzero(likelier != labels):
            place, span = spans[row]
            found[place, span.label, str(names[likelier[row]])].append(span)
        for (place, label, other), accused in found.items():
            yield place, _finding(label, other, accused)


def likelier_labels(rows: Floats, labels: Codes, subjects: Codes, sessions: Codes) -> Codes:
    """Each span's own label, unless it is suspect. Labels, subjects and sessions are numbered from 0."""
    likelier = labels.copy()
    having = np.bincount(np.unique(np.column_stack((labels, subjects)), axis=0)[:, 0])
    common = np.flatnonzero(having >= _LEAST_OTHERS)
    known = np.isin(labels, common)
    if len(common) > 1:
        numbered = np.searchsorted(common, labels[known])
        likelier[known] = common[_judged(rows[known], numbered, subjects[known], sessions[known])]
    return likelier


def _judged(rows: Floats, labels: Codes, subjects: Codes, sessions: Codes) -> Codes:
    rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-9)
    count, folds = int(labels.max()) + 1, subjects % _MOST_FOLDS
    scores = np.zeros((len(rows), count))
    for fold in np.unique(folds):
        own = folds == fold
        if not own.all():
            scores[own] = _scores(rows[~own], labels[~own], count, rows[own])
    best = scores.argmax(axis=1)
    wearings = np.unique(subjects * (sessions.max() + 1) + sessions, return_inverse=True)[1]
    agree = best == labels
    # A span does not count against its own wearing, which may have no other.
    fitting = np.bincount(wearings, agree)[wearings] >= _LEAST_AGREEING * (
        np.bincount(wearings)[wearings] - 1
    )
    doubted: dict[tuple[int, int, int], list[int]] = defaultdict(list)
    for row in np.flatnonzero(~agree & fitting):
        doubted[folds[row], labels[row], best[row]].append(int(row))
    by_label = [np.flatnonzero(labels == label) for label in range(count)]
    likelier = labels.copy()
    for (fold, label, other), asked in doubted.items():
        given, proposed = (by_label[one][folds[by_label[one]] != fold] for one in (label, other))
        if min(len(np.unique(subjects[one])) for one in (given, proposed)) < _LEAST_OTHERS:
            continue
        if agree[proposed].mean() >= _LEAST_RECOGNISED:
            margins = (scores[one, other] - scores[one, label] for one in (np.array(asked), given, proposed))
            likelier[asked] = np.where(_contradict(*margins), other, label)
    return likelier


def _scores(rows: Floats, labels: Codes, count: int, asked: Floats) -> Floats:
    """Of each label, for each row asked about. Wrong labels are trimmed away and the fit repeated."""
    kept = np.ones(len(rows), bool)
    for _ in range(_TRIMMED_FITS):
        weights, offsets = _discriminant(rows[kept], labels[kept], count)
        scores = rows @ weights + offsets
        rivals = (scores > scores[np.arange(len(rows)), labels, None]).sum(axis=1)
        kept = rivals == 0
        # A label that is mostly not recognised keeps its spans: trimming would only hide the overlap.
        kept |= (np.bincount(labels, kept, count) < np.bincount(labels, minlength=count) / 2)[labels]
    weights, offsets = _discriminant(rows[kept], labels[kept], count)
    return np.asarray(asked @ weights + offsets)


def _discriminant(rows: Floats, labels: Codes, count: int) -> tuple[Floats, Floats]:
    sizes = np.bincount(labels, minlength=count)
    means = (
        np.column_stack([np.bincount(labels, one, count) for one in rows.T]) / np.maximum(sizes, 1)[:, None]
    )
    residuals = rows - means[labels]
    covariance = residuals.T @ residuals / len(rows)
    shrinkage = max(_SHRINKAGE, rows.shape[1] / (rows.shape[1] + len(rows)))
    covariance = (1 - shrinkage) * covariance + np.diag(shrinkage * np.diag(covariance) + 1e-6)
    weights = np.linalg.solve(covariance, means.T)
    return weights, np.where(sizes > 0, -(means.T * weights).sum(axis=0) / 2, -1e12)


def _contradict(asked: Floats, given: Floats, proposed: Floats) -> NDArray[np.bool_]:
    """From margins in favour of the proposed label: those asked about, and the others' under each label."""
    centres = [np.median(one) for one in (given, proposed)]
    spreads = [
        _SD_PER_MAD * np.median(np.abs(one - centre)) * (1 + 2 / len(one))  # a few spans understate it
        for one, centre in zip((given, proposed), centres, strict=True)
    ]
    spread = np.sqrt(np.mean(np.square(spreads)))
    apart = centres[1] - centres[0] >= _LEAST_SEPARATION * spread
    beyond = asked - centres[0] >= _LEAST_DEVIATION * max(spread, spreads[0])
    return np.asarray(apart & beyond & (asked > np.mean(centres)))


def _finding(label: str, likelier: str, accused: list[Annotation]) -> Finding:
    where, verb = moments([one.start_s for one in accused]), "looks" if len(accused) == 1 else "look"
    message = f'{counted(len(accused), "span")} labelled "{label}", from {where}, {verb} like "{likelier}"'
    message += " in the other subjects"
    advice = "Check the label against your notes or video. The person may only have moved unusually."
    spans = tuple(merged(Span(one.start_s, one.stop_s) for one in accused))
    return Finding(
        "label-suspect", message, advice, "review", {"label": label, "likelier": likelier}, spans=spans
    )
