"""Sets audited samples aside on the disk, and groups the sensors that were worn together into takes."""

import hashlib
import pickle
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from s2s_host._audit.emg.channels import masked
from s2s_host._audit.pipeline import Audited
from s2s_host._audit.result import Audit
from s2s_host._core.recording import Annotation, Window
from s2s_host._core.signals import IMU_CHANNELS
from s2s_host._io import Source
from s2s_host._training.track import Track, track_of

IMU, EMG = "imu", "emg"


@dataclass(frozen=True)
class Stream:
    """What is known of a track without loading it."""

    channels: tuple[str, ...]
    form: str  # what else must match before two recordings may share an array
    unit: str  # of EMG, if the file says
    rate_hz: float
    start_s: float
    stop_s: float
    digest: bytes  # IMUs that share one file of EMG each bring the same track


@dataclass(frozen=True)
class Stored:
    """One sensor's recording. Its tracks and judged windows wait in `path`."""

    path: Path
    streams: dict[str, Stream]  # by IMU or EMG
    origin_ns: int
    annotations: tuple[Annotation, ...]
    metadata: dict[str, str]
    board: str | None  # the name of the key that signed it. Its file is named anew for every take

    def load(self) -> tuple[dict[str, Track], list[Window]]:
        with self.path.open("rb") as file:
            tracks, windows = pickle.load(file)  # `store` wrote it, in a folder that is ours alone
        return tracks, windows


def store(audit: Audit, folder: Path) -> Stored:
    """For the pipeline's `keep`."""
    recording, tracks, streams = audit.recording, {}, {}
    signals, emg = recording.signals, recording.signals.emg

    def add(kind: str, track: Track, channels: Iterable[str], form: str, unit: str = "") -> None:
        digest = hashlib.sha256(track.values.data).digest()
        tracks[kind] = track
        streams[kind] = Stream(tuple(channels), form, unit, track.rate_hz, track.t[1], track.t[-1], digest)

    if signals.has_imu:
        track = track_of(signals.t, signals.imu(), (one.rows for one in audit.windows))
        add(IMU, track, IMU_CHANNELS[: track.values.shape[1]], "" if recording.has_gravity else "no gravity")
    if emg is not None and (len(emg.t) > 1 or not signals.has_imu):
        track = track_of(emg.t, masked(emg, audit.windows).channels, (one.emg_rows for one in audit.windows))
        names = (f"emg{number}" for number in range(emg.channels.shape[1]))
        add(EMG, track, names, emg.kind, recording.units.get("emg", ""))
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump((tracks, list(audit.windows)), file, pickle.HIGHEST_PROTOCOL)
    metadata = {str(key): str(value) for key, value in recording.metadata.items()}
    board = recording.provenance.key_name if recording.provenance else None
    return Stored(Path(file.name), streams, recording.origin_ns, recording.annotations, metadata, board)


def with_content(stored: Stored) -> tuple[Stored, bytes]:
    """For the cache, which outlives the scratch folder."""
    return stored, stored.path.read_bytes()


def restored(cached: tuple[Stored, bytes], folder: Path) -> Stored:
    stored, content = cached
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.write(content)
    return replace(stored, path=Path(file.name))


@dataclass(frozen=True)
class Part:
    """One track of a take."""

    sensor: Audited[Stored]
    kind: str
    prefix: str  # of its channels' names, if the take has several tracks of its kind
    offset_s: float  # added to its times, it gives those of the take's first track

    @property
    def stream(self) -> Stream:
        return self.sensor.kept.streams[self.kind]

    @property
    def channels(self) -> list[str]:
        return [self.prefix + name for name in self.stream.channels]


@dataclass(frozen=True)
class Take:
    """The sensors of one body, on the clock of its first track. Most takes have one sensor."""

    name: str
    sensors: list[Audited[Stored]]
    parts: list[Part]  # the IMUs, and then the EMG
    metadata: Mapping[str, str]  # what its sensors agree on

    @property
    def subject(self) -> str:
        """The recording's own name stands in for a subject that is not known."""
        return self.metadata.get("subject") or self.name

    def channels(self, kind: str) -> list[str]:
        return [name for part in self.parts if part.kind == kind for name in part.channels]

    @property
    def layout(self) -> Hashable:
        return tuple((*part.channels, part.stream.form, part.stream.unit) for part in self.parts)

    def offset_s(self, sensor: Audited[Stored]) -> float:
        return (sensor.kept.origin_ns - self.parts[0].sensor.kept.origin_ns) / 1e9

    @cached_property
    def spans(self) -> list[Annotation]:
        """Those that any of its sensors labels, within the first track."""
        lead = self.parts[0].stream
        return label_spans(
            Annotation(
                max(lead.start_s, start_s + self.offset_s(sensor)),
                min(lead.stop_s, stop_s + self.offset_s(sensor)),
                label,
            )
            for sensor in self.sensors
            for start_s, stop_s, label in sensor.kept.annotations
        )


def label_spans(annotations: Iterable[Annotation]) -> list[Annotation]:
    """In order, without events. Spans of one label that overlap become one, unless they only touch."""
    spans: list[Annotation] = []
    for start_s, stop_s, label in sorted(annotations, key=lambda one: (str(one.label), one.start_s)):
        if not (stop_s > start_s and (label := str(label))):
            continue
        if spans and spans[-1].label == label and start_s < spans[-1].stop_s - 1e-6:
            spans[-1] = spans[-1]._replace(stop_s=max(stop_s, spans[-1].stop_s))
        else:
            spans.append(Annotation(start_s, stop_s, label))
    return sorted(spans)


def labels_of(
    windows: Sequence[Window], annotations: Iterable[Annotation], rate_hz: float
) -> list[str | None]:
    """Of each window that lies wholly inside one label span, and touches no other."""
    spans, rounding_s = label_spans(annotations), 0.5 / rate_hz
    starts, stops = np.array([span[:2] for span in spans]).reshape(-1, 2).T
    labels: list[str | None] = []
    for window in windows:
        start_s, stop_s = window.start_s + rounding_s, window.stop_s - rounding_s
        touched = [spans[place] for place in np.flatnonzero((starts < stop_s) & (stops > start_s))]
        inside = len(touched) == 1 and touched[0].start_s <= start_s and stop_s <= touched[0].stop_s
        labels.append(touched[0].label if inside else None)
    return labels


def takes_of(recordings: Sequence[Audited[Stored]]) -> list[Take]:
    bodies: dict[Hashable, list[Audited[Stored]]] = {}
    met: Counter[Hashable] = Counter()
    for place, one in enumerate(recordings):
        body, subject, session, sensor = map(one.kept.metadata.get, ("body", "subject", "session", "sensor"))
        # Files that were loaded one by one may share a name. A sensor that comes again starts another take.
        worn = (body, subject, session, sensor or one.summary.name)
        met[worn] += 1
        bodies.setdefault((body, subject, session, met[worn]) if body else place, []).append(one)
    takes = [_take(sensors) for sensors in bodies.values()]
    # Recordings made in memory may share a name, which must not make them one subject.
    counts, seen = Counter(take.name for take in takes), Counter[str]()
    for place, take in enumerate(takes):
        if counts[take.name] > 1:
            seen[take.name] += 1
            takes[place] = Take(f"{take.name} ({seen[take.name]})", take.sensors, take.parts, take.metadata)
    return takes


def _sensor_name(one: Audited[Stored]) -> str:
    return one.kept.board or one.kept.metadata.get("sensor") or one.summary.segment


def _take(sensors: list[Audited[Stored]]) -> Take:
    sensors = sorted(sensors, key=lambda one: (IMU not in one.kept.streams, _sensor_name(one)))
    lead, parts = sensors[0], []
    for kind in (IMU, EMG):
        having: dict[Hashable, Audited[Stored]] = {}
        for place, one in enumerate(sensors):
            if stream := one.kept.streams.get(kind):
                having.setdefault(stream.digest if kind == EMG else place, one)
        names = [_sensor_name(one) for one in having.values()]
        for place, one in enumerate(having.values()):
            twin = f"{names[: place + 1].count(names[place])}" if names.count(names[place]) > 1 else ""
            prefix = f"{names[place]}{twin}_" if len(having) > 1 else ""
            parts.append(Part(one, kind, prefix, (one.kept.origin_ns - lead.kept.origin_ns) / 1e9))
    facts: dict[str, set[str]] = {}
    for one in sensors:
        for key, value in one.kept.metadata.items():
            facts.setdefault(key, set()).add(value)
    agreed = {key: values.pop() for key, values in facts.items() if len(values) == 1}
    name = lead.summary.name
    if len(sensors) > 1 and isinstance(lead.source, Source) and lead.source.sensor:
        name = name.removesuffix(f":{lead.source.sensor}")
    return Take(name, sensors, parts, agreed)


def weighted_median(values: Sequence[float], weights: Sequence[float]) -> float:
    order = np.argsort(values)
    totals = np.cumsum(np.asarray(weights)[order])
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])
