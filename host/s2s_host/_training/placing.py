"""Places the windows of one take, says why some may not be used, and cuts the rest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit.policy import Policy
from s2s_host._core.recording import Annotation
from s2s_host._core.signals import Floats
from s2s_host._core.windows import Windows
from s2s_host._training.takes import EMG, Part, Take
from s2s_host._training.track import Track, Whole

DUPLICATE, SUSPECT = "duplicate", "label-suspect"
# Why data is left out. Where several apply to a window, it is counted under the first.
REASONS = {
    "other-channels": "its channels differ from the dataset's",
    "unlabelled": "it has no label",
    "too-short": "the label span is shorter than a window",
    "unverified": "it failed verification; --key HEX trusts a key",
    "quarantined": "the recording or the device is quarantined",
    DUPLICATE: "the same samples are in the dataset already",
    "faulty": "a channel has a fault there, which `s2s-host check` names",
    "below-min-tier": "the physics gave it too low a tier",
    "gap": "a sensor has no samples for part of it",
    "not-judged": "no judged window holds its samples",
    "uneven-rate": "its rate is not that of the rest of the recording",
    "conflicting-labels": "two labels cover it",
    SUSPECT: "the data contradicts its label",
    "remainder": "it is after a span's last whole window, or between two windows",
}
_CODES = {reason: code for code, reason in enumerate(REASONS)}
_KEPT = len(REASONS)
SAME_RATE = 0.01  # two sensors of one nominal rate differ by about this much
_SAME_TICK = 0.1  # in samples: two IMUs as close as this are on one timeline already
_UNEVEN = 0.1


@dataclass(frozen=True)
class Shape:
    """Of the dataset's windows. The rates are keyed by IMU and EMG, and the first is the timeline's."""

    rates_hz: Mapping[str, float]
    samples: int
    stride: int  # in samples

    @property
    def rate_hz(self) -> float:
        return next(iter(self.rates_hz.values()))

    def samples_of(self, kind: str) -> int:
        """How many of this kind last as long as a window."""
        return max(1, round(self.samples * self.rates_hz[kind] / self.rate_hz))


@dataclass(frozen=True)
class Placed:
    """The windows of a take that are kept, in order."""

    take: Take
    places: Floats  # in slots of the first track
    start_s: Floats
    span: Whole  # each one's place in `labels`
    labels: list[str]
    suspect: NDArray[np.bool_]
    resampled: list[str]  # the kinds of track that are not left as they were recorded


@dataclass(frozen=True)
class Omitted:
    reason: str
    label: str
    windows: int
    seconds: float


class Loaded:
    """A take with its samples in memory."""

    def __init__(self, take: Take, shape: Shape, policy: Policy) -> None:
        self.take, self.shape = take, shape
        self.tracks: list[Track] = []
        self._codes: list[NDArray[np.uint8]] = []  # for each slot of each track, why it may not be used
        for part in take.parts:
            tracks, windows = part.sensor.kept.load()
            # These two name their spans, and leave the rest of the recording as good as it was.
            findings = [one for one in part.sensor.summary.findings if one.code not in (DUPLICATE, SUSPECT)]
            reasons = [*policy.reasons(windows, findings), "not-judged", "gap"]
            codes = np.array([_KEPT if reason is None else _CODES[reason] for reason in reasons], np.uint8)
            self.tracks.append(tracks[part.kind])
            self._codes.append(codes[tracks[part.kind].judged_in])
        self._lead = self.tracks[0]
        step = self._lead.rate_hz / shape.rate_hz
        self._as_recorded = abs(step - 1) <= SAME_RATE
        self.step = 1.0 if self._as_recorded else step  # slots of the first track to one sample

    def place(self, labelled: bool, drop_suspect: bool) -> tuple[Placed, list[Omitted]]:
        """Windows run from the start of each label span. Unless `labelled`, the whole take is one span."""
        lead, shape = self._lead, self.shape
        spans = self.take.spans if labelled else [Annotation(-np.inf, np.inf, "")]
        edges = [lead.slots_within(start_s, stop_s) for start_s, stop_s, _ in spans]
        length, stride = shape.samples * self.step, shape.stride * self.step
        counts = [max(0, int((end - first - length + 1e-3) // stride) + 1) for first, end in edges]
        grids = (first + stride * np.arange(count) for (first, _), count in zip(edges, counts, strict=True))
        places, span = np.concatenate([np.zeros(0), *grids]), np.repeat(np.arange(len(spans)), counts)

        cover = np.zeros(len(lead.t), np.int32)
        for first, end in edges:
            cover[first:end] += 1
        suspect = _touches(self._flagged(SUSPECT), places, length)
        start_s = lead.time_s(places)
        lasts_s = lead.time_s(places + length - 1) - start_s
        codes, resampled = self._track_codes(places)
        for reason, applies in {
            DUPLICATE: _touches(self._flagged(DUPLICATE), places, length),
            "uneven-rate": np.abs(lasts_s * lead.rate_hz + 1 - length) > 1 + _UNEVEN * length,
            "conflicting-labels": _touches(cover > 1, places, length),
            SUSPECT: suspect & drop_suspect,
        }.items():
            codes[applies] = np.minimum(codes[applies], _CODES[reason])

        kept, labels = codes == _KEPT, [one.label for one in spans]
        omitted = [Omitted("unlabelled", "", 0, int((cover[1:-1] == 0).sum()) / lead.rate_hz)]
        owns = np.split(codes, np.cumsum(counts)[:-1]) if spans else []
        for label, (first, end), own in zip(labels, edges, owns, strict=True):
            omitted += self._omitted(label, end - first, own)
        placed = Placed(self.take, places[kept], start_s[kept], span[kept], labels, suspect[kept], resampled)
        return placed, [one for one in omitted if one.windows or one.seconds > 1e-6]

    def _omitted(self, label: str, slots: int, codes: NDArray[np.uint8]) -> Iterator[Omitted]:
        """For one label span. Time that a kept window holds is not counted as left out."""
        samples, stride, sample_s = self.shape.samples, self.shape.stride, self.step / self._lead.rate_hz
        if not len(codes):
            yield Omitted("too-short", label, 0, slots / self._lead.rate_hz)
            return
        counted, held_s = np.zeros(len(codes), bool), 0.0
        for code in (_KEPT, *np.unique(codes[codes != _KEPT])):
            counted |= codes == code
            apart = np.diff(stride * np.flatnonzero(counted), append=np.inf)
            before_s, held_s = held_s, float(np.minimum(apart, samples).sum()) * sample_s
            if code != _KEPT:
                yield Omitted(list(REASONS)[code], label, int((codes == code).sum()), held_s - before_s)
        yield Omitted("remainder", label, 0, slots / self._lead.rate_hz - held_s)

    def _flagged(self, code: str) -> NDArray[np.bool_]:
        """The slots of the first track that a finding on any sensor names."""
        slots, rounding_s = np.zeros(len(self._lead.t), bool), 0.5 / self._lead.rate_hz
        for sensor in self.take.sensors:
            offset_s = self.take.offset_s(sensor) - rounding_s
            # The first copy of a duplicate has the finding too, but with no spans.
            spans = (span for one in sensor.summary.findings if one.code == code for span in one.spans)
            for start_s, stop_s in spans:
                slots[slice(*self._lead.slots_within(start_s + offset_s, stop_s + offset_s))] = True
        return slots

    def _track_codes(self, places: Floats) -> tuple[NDArray[np.uint8], list[str]]:
        codes, resampled = np.full(len(places), _KEPT, np.uint8), []
        for part, track, own in zip(self.take.parts, self.tracks, self._codes, strict=True):
            theirs, step = self._follow(part, track, places)
            resampled += [] if step is None or part.kind in resampled else [part.kind]
            length = self.shape.samples_of(part.kind) * (step or 1)
            for code in np.unique(own[own != _KEPT]):
                applies = _touches(own == code, theirs if step else np.rint(theirs), length)
                codes[applies] = np.minimum(codes[applies], code)
        return codes, resampled

    def _follow(self, part: Part, track: Track, places: Floats) -> tuple[Floats, float | None]:
        """Where these windows begin in a track, and its step, which is None if it needs no resampling."""
        lead = self._lead
        if track is lead:
            return places, None if self._as_recorded else self.step
        theirs = track.place(lead.time_s(places) - part.offset_s)
        if part.kind == EMG and abs(track.rate_hz / self.shape.rates_hz[EMG] - 1) <= SAME_RATE:
            return theirs, None  # interpolating raw EMG would blur it, for less than a sample's gain
        sample_s = self.step / lead.rate_hz * self.shape.rate_hz / self.shape.rates_hz[part.kind]
        step = sample_s * track.rate_hz
        in_step = abs(step - 1) * len(lead.t) < _SAME_TICK
        apart = abs(lead.t[1] - part.offset_s - track.t[1]) * track.rate_hz
        return theirs, None if in_step and abs(apart - round(apart)) < _SAME_TICK else step

    def cut(self, kind: str, places: Floats) -> Windows:
        """The channels of one kind, side by side."""
        parts = []
        for part, track, codes in zip(self.take.parts, self.tracks, self._codes, strict=True):
            if part.kind == kind:
                theirs, step = self._follow(part, track, places)
                parts.append(track.cut(theirs, self.shape.samples_of(kind), step, codes == _KEPT))
        return Windows.beside(parts)

    def joined(self, kind: str, places: Floats) -> Windows:
        """Windows that follow end to end, as one. No recorded sample is skipped or repeated at a seam."""
        samples, parts = self.shape.samples_of(kind), []
        for part, track, codes in zip(self.take.parts, self.tracks, self._codes, strict=True):
            if part.kind == kind:
                theirs, step = self._follow(part, track, places)
                if step is None:
                    count = round(theirs[-1]) - round(theirs[0]) + samples
                    parts.append(track.cut(theirs[:1], count, None, codes == _KEPT))
                else:
                    parts.append(track.cut(theirs, samples, step, codes == _KEPT).end_to_end())
        shortest = min(one.values.shape[1] for one in parts)
        return Windows.beside(
            [Windows(one.values[:, :shortest], one.measured[:, :shortest]) for one in parts]
        )

    def stretches(self, placed: Placed) -> Iterator[slice]:
        """The runs of windows that follow end to end within one label span."""
        apart = np.diff(placed.places) > 1.5 * self.shape.stride * self.step
        breaks = np.flatnonzero(apart | (np.diff(placed.span) != 0)) + 1
        return (slice(*edges) for edges in pairwise([0, *breaks.tolist(), len(placed.places)]))


def _touches(slots: NDArray[np.bool_], places: Floats, length: float) -> NDArray[np.bool_]:
    """Whether each window holds any of the slots that are True."""
    firsts = np.rint(places)
    ends = np.maximum(np.rint(places + length), firsts + 1)
    marked = np.flatnonzero(slots)
    return np.asarray(np.searchsorted(marked, ends) > np.searchsorted(marked, firsts))
