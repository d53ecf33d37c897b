"""Decides a dataset's channels, rates, windows and splits, before any sample is cut."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from s2s_host._audit import pipeline
from s2s_host._audit.policy import Policy
from s2s_host._audit.sources import Inputs
from s2s_host._audit.workers import HERE, Memo, Workers
from s2s_host._core.words import command_line, counted, duration
from s2s_host._fix.mending import Mending, mend
from s2s_host._io import Source
from s2s_host._io.column_names import metadata_key
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._training.placing import Loaded, Omitted, Placed, Shape
from s2s_host._training.splits import chosen_splits, named, stated_splits
from s2s_host._training.takes import (
    EMG,
    IMU,
    Stored,
    Take,
    restored,
    store,
    takes_of,
    weighted_median,
    with_content,
)

MOST_BYTES = 16 << 30  # of samples and masks
MOST_WINDOWS = 5_000_000
MOST_WINDOW_VALUES = 1 << 24
MOST_OVERLAP = 1000  # windows that hold one sample
_BYTES_PER_VALUE = 5
_EMG_WINDOW_S = 0.2  # the usual length in myoelectric control (Smith, Hargrove, Lock and Kuiken 2011)
_MOST_HALVINGS = 3
_LIMITS = {  # of each number, with its flag
    "window_s": ("--window", 0.001, 86_400),
    "stride_s": ("--stride", 0.001, 86_400),
    "resample_hz": ("--resample", 1, 100_000),
    "emg_resample_hz": ("--emg-resample", 1, 100_000),
    "test_share": ("--test-share", 0.001, 0.999),
}


@dataclass(frozen=True)
class Settings:
    """What the user asks for. Whatever is None is taken from the data."""

    window_s: float | None = None
    stride_s: float | None = None
    resample_hz: float | None = None
    emg_resample_hz: float | None = None
    test_subjects: tuple[str, ...] = ()
    test_share: float | None = None
    seed: int = 0
    drop_suspect: bool = False
    fix: bool = False
    policy: Policy = field(default_factory=Policy)
    continuous: bool = False  # the format joins windows end to end
    whole_frames: bool = (
        False  # it needs a whole rate, and a whole number of EMG samples to each of the IMU's
    )

    def __post_init__(self) -> None:
        for name, (flag, least, most) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and least <= float(value) <= most):
                raise ValueError(f"{flag} ({name}= in Python) must be from {least} to {most}, not {value!r}")
        if not isinstance(self.seed, Integral):
            raise ValueError(f"seed must be a whole number, not {self.seed!r}")
        if self.test_subjects and self.test_share is not None:
            raise ValueError("give either --test-subjects or --test-share, and not both")
        if self.continuous and self.stride_s is not None:
            raise ValueError("this format holds unbroken stretches, so it takes no --stride")
        if self.window_s and self.stride_s and self.window_s > MOST_OVERLAP * self.stride_s:
            raise ValueError(f"--stride must be at least 1/{MOST_OVERLAP} of --window")


@dataclass(frozen=True)
class Plan:
    settings: Settings
    results: pipeline.Results[Stored]
    takes: list[Take]
    model: Take  # whose channels the dataset has
    shape: Shape
    placed: list[Placed]  # of the takes that have windows
    omitted: list[tuple[Take, Omitted]]
    splits: dict[str, str]  # by subject
    warnings: list[str]
    mending: Mending | None  # with `fix`

    @property
    def count(self) -> int:
        return sum(len(one.places) for one in self.placed)

    @property
    def failed(self) -> bool:
        """Whether data was lost to a fault, beyond the odd window."""
        grave = {"other-channels", "unverified", "quarantined"}
        forged = any(one.summary.verified is False for one in self.results.recordings)
        return (
            not self.count
            or bool(self.results.unreadable)
            or (forged and not self.settings.policy.include_unverified)
            or any(one.reason in grave for _, one in self.omitted)
        )

    def loaded(self, placed: Placed) -> Loaded:
        return Loaded(placed.take, self.shape, self.settings.policy)


def plan(
    inputs: Inputs,
    options: pipeline.Options,
    settings: Settings,
    scratch: Path,
    *,
    workers: Workers = HERE,
    progress: pipeline.Progress = pipeline.no_progress,
) -> Plan:
    """The samples wait in the folder `scratch`, and only one take's are in memory at a time."""
    mending = None
    if settings.fix:
        mending = mend(
            inputs, options, scratch / "mended", copy_sound=False, workers=workers, progress=progress
        )
        inputs = mending.in_place_of(inputs)
    keep = partial(store, folder=scratch)
    memo = Memo("dataset", with_content, partial(restored, folder=scratch))
    results = pipeline.run(inputs, options, keep, workers=workers, memo=memo, progress=progress)
    if not results.recordings:
        raise ValueError(results.unreadable[0].message if results.unreadable else "no recording was given")
    takes = takes_of(results.recordings)
    labelled = any(take.spans for take in takes)
    layouts: Counter[Hashable] = Counter()
    for take in takes:
        layouts[take.layout] += round(1e6 * sum(_lengths_s([take], labelled)))
    commonest = layouts.most_common(1)[0][0]
    alike = [take for take in takes if take.layout == commonest]
    shape, warnings = _shape(alike, _lengths_s(alike, labelled), settings)

    placed, omitted = [], []
    for take in takes:
        if take.layout == commonest:
            own, left_out = Loaded(take, shape, settings.policy).place(labelled, settings.drop_suspect)
            placed += [own] if len(own.places) else []
        else:
            spans = [(label, stop_s - start_s) for start_s, stop_s, label in take.spans]
            spans = spans or [("", _lengths_s([take], False)[0])]
            left_out = [Omitted("other-channels", label, 0, seconds) for label, seconds in spans]
        omitted += [(take, one) for one in left_out]

    used = [one.take for one in placed]
    if used and (settings.test_subjects or settings.test_share):
        splits = chosen_splits(used, settings.test_subjects, settings.test_share, settings.seed)
    else:
        splits, about_splits = stated_splits(used)
        warnings += about_splits
    warnings += _warnings(takes, alike[0], placed, labelled)
    return Plan(settings, results, takes, alike[0], shape, placed, omitted, splits, warnings, mending)


def _lengths_s(takes: Sequence[Take], labelled: bool) -> list[float]:
    """Of the spans that windows are cut from."""
    if labelled:
        return [span.stop_s - span.start_s for take in takes for span in take.spans]
    return [take.parts[0].stream.stop_s - take.parts[0].stream.start_s for take in takes]


def _rates_hz(takes: Sequence[Take], settings: Settings) -> dict[str, float]:
    rates: dict[str, float] = {}
    for kind in (IMU, EMG):
        if streams := [part.stream for take in takes for part in take.parts if part.kind == kind]:
            own = weighted_median(
                [one.rate_hz for one in streams], [one.stop_s - one.start_s for one in streams]
            )
            asked = settings.emg_resample_hz if kind == EMG else None
            asked = asked or (None if rates else settings.resample_hz)
            rates[kind] = float(asked or f"{own:.4g}")
            if settings.whole_frames:
                unit = 1 if len(rates) == 1 else rates[IMU]
                whole = float(unit * max(1, round(rates[kind] / unit)))
                if asked and whole != asked:
                    raise ValueError(f"this format cannot hold a rate of {asked:g} Hz; try {whole:g}")
                rates[kind] = whole
    if settings.emg_resample_hz and EMG not in rates:
        raise ValueError("--emg-resample was given, but the recordings have no EMG")
    return rates


def _shape(takes: Sequence[Take], lengths_s: list[float], settings: Settings) -> tuple[Shape, list[str]]:
    rates, warnings = _rates_hz(takes, settings), []
    rate_hz, typical_s = next(iter(rates.values())), float(np.median(lengths_s))
    window_s = settings.window_s
    if window_s is None:
        window_s = usual_s = WINDOW_S if IMU in rates else _EMG_WINDOW_S
        while window_s > typical_s + 0.5 / rate_hz and window_s > usual_s / 2**_MOST_HALVINGS:
            window_s /= 2
        if window_s < usual_s:
            warnings.append(
                f"The window is {window_s:g} s and not the usual {usual_s:g} s, since a typical trial lasts "
                f"{duration(typical_s)}. Choose another with --window."
            )
    samples = round(window_s * rate_hz)
    stride = samples if settings.continuous else max(1, samples // 2)
    stride = round(settings.stride_s * rate_hz) if settings.stride_s else stride
    for flag, count in (("--window", samples), ("--stride", stride)):
        if count < 1:
            raise ValueError(f"{flag} is shorter than one sample, which lasts {duration(1 / rate_hz)}")
    shape, spans = Shape(rates, samples, stride), np.asarray(lengths_s) * rate_hz
    if spans.max() * 1.01 < samples:
        raise ValueError(
            f"a window of {window_s:g} s is longer than every trial: the longest lasts "
            f"{max(lengths_s):.3g} s, and a typical one {typical_s:.3g} s. Give a shorter --window"
        )
    _refuse_too_much(takes, shape, float(np.maximum(0, (spans - samples) // stride + 1).sum()))
    if (short := int((spans + 0.5 < samples).sum())) > len(spans) / 10:
        warnings.append(
            f"{short} of {len(spans)} trials are shorter than the window of {window_s:g} s, and give none. "
            "A shorter --window would keep them."
        )
    return shape, warnings


def _refuse_too_much(takes: Sequence[Take], shape: Shape, windows: float) -> None:
    values = sum(shape.samples_of(kind) * len(takes[0].channels(kind)) for kind in shape.rates_hz)
    size = windows * values * _BYTES_PER_VALUE
    if values > MOST_WINDOW_VALUES:
        raise ValueError(f"a window would hold {values:,} values, and the limit is {MOST_WINDOW_VALUES:,}")
    if windows > MOST_WINDOWS or size > MOST_BYTES:
        raise ValueError(
            f"the dataset would hold {math.ceil(windows):,} windows in {size / 2**30:.1f} GiB, and the "
            f"limits are {MOST_WINDOWS:,} and {MOST_BYTES >> 30} GiB: give a longer --stride"
        )


def _described(take: Take) -> str:
    forms = [text for part in take.parts for text in (part.stream.form, part.stream.unit) if text]
    channels = [*take.channels(IMU), *take.channels(EMG)]
    return named(channels) + (f" ({', '.join(dict.fromkeys(forms))})" if forms else "")


def _held_back(unused: list[Take]) -> Iterator[str]:
    """How to get at the sound sensors of takes that gave no window."""
    sound = [
        one
        for take in unused
        if any(one.summary.state == "quarantined" for one in take.sensors)
        for one in take.sensors
        if one.summary.state != "quarantined"
    ]
    if not sound:
        return
    names = Counter(
        one.source.sensor for one in sound if isinstance(one.source, Source) and one.source.sensor
    )
    alone = f"give only its files, such as {sound[0].summary.name}"
    for name, count in names.most_common(1):
        alone = f"give --sensor {command_line(name)}, which is sound in {count} of {len(unused)} such takes"
    yield (
        "A window needs every sensor that was worn, so one that is quarantined holds back the rest. "
        f"To use a sound sensor alone, {alone}. "
        "--fix first mends what it can, and --include-quarantined uses the faulty sensors too."
    )


def _warnings(takes: list[Take], model: Take, placed: list[Placed], labelled: bool) -> Iterator[str]:
    if others := [take for take in takes if take.layout != model.layout]:
        yield (
            f"Left out {counted(len(others), 'recording')} with other channels. Most of the data has "
            f"{_described(model)}, but {others[0].name} has {_described(others[0])}. Build those apart, or "
            "choose columns with the reading flags."
        )
    if not labelled:
        yield "Nothing is labelled, so every label is empty. See --label-column, --pattern and s2s.toml."
    if unknown := [one for one in placed if not one.take.metadata.get("subject")]:
        yield (
            f"No subject is known for {counted(len(unknown), 'recording')}, so each is a group of its own, "
            "and one person may be in several groups. Name it with {subject} in --pattern, or in s2s.toml."
        )
    columns = (
        name for one in unknown for own in one.take.sensors for name in own.summary.reading.unused_columns
    )
    if column := next((name for name in columns if metadata_key(name) == "subject"), None):
        yield f"The column {column} names no one subject, so a group may mix people. Give each a file."
    lost = {span.label for take in takes for span in take.spans}
    lost -= {one.labels[span] for one in placed for span in np.unique(one.span)}
    if lost and placed:
        yield f"No window is left for these labels: {named(sorted(lost))}."
    used = {one.take.name for one in placed}
    yield from _held_back([take for take in takes if take.name not in used])
    if len({own.summary.laws_version for one in placed for own in one.take.sensors}) > 1:
        yield "Several versions of the laws judged these recordings. Name one with --laws-version."
    worn = {one.take.parts[0].sensor.summary.segment for one in placed if len(one.take.sensors) == 1}
    if len(worn) > 1:
        yield f"Sensors worn in different places share the same channels: {named(sorted(worn))}."
    for kind, name in ((IMU, "IMU"), (EMG, "EMG")):
        if count := sum(kind in one.resampled for one in placed):
            yield f"The {name} was resampled in {count} of {counted(len(placed), 'recording')}."
