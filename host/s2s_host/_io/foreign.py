"""Makes one recording of other tools' files."""

import re
from dataclasses import dataclass, field, replace

from s2s_host._core.recording import Annotation, Reading, Recording
from s2s_host._core.signals import GRAVITY, Emg, EmgKind, Floats, Signals
from s2s_host._io import tracks as alignment
from s2s_host._io import units
from s2s_host._io.columns import Choice, choose
from s2s_host._io.label_columns import Categories, choose_label, constant_metadata, label_runs
from s2s_host._io.layouts import Column, Layout
from s2s_host._io.request import UNITS, Overrides, Source, flag
from s2s_host._io.tracks import Track, read_tracks
from s2s_host._io.unused_columns import unused_columns


def read_foreign(source: Source, layouts: list[Layout], overrides: Overrides) -> Recording:
    notes = [f"read as {layout.tool}" for layout in layouts if layout.tool]
    notes += [note for layout in layouts for note in layout.notes]
    chosen, sensor = choose(layouts, source.sensor or overrides.sensor, overrides, notes)
    if "accel" not in chosen:
        overrides = replace(
            overrides, accel_columns=(), emg_rate_hz=overrides.emg_rate_hz or overrides.rate_hz
        )
    main = chosen.get("accel") or chosen["emg"]
    in_use = [layout for layout in layouts if any(choice.layout is layout for choice in chosen.values())]
    in_use.sort(key=lambda layout: layout is not main.layout)
    content = _read_files(in_use, chosen, overrides, notes)
    tracks = content.tracks

    if "accel" in tracks:
        signals, reading, first_s = _with_imu(source, tracks, overrides, notes)
    else:
        signals, reading, first_s = *_emg_alone(tracks["emg"], overrides, notes), 0.0
    lead = tracks.get("accel") or tracks["emg"]
    annotations = _annotations(content, lead, first_s)
    columns = {"time": [lead.clock.label]} | {
        role: [column.name for column in tracks[role].columns]
        for role in ("accel", "gyro", "emg")
        if role in tracks
    }
    used = [content.indices_used(layout) for layout in layouts]
    roles = {*tracks, *(["label"] if content.label else [])}
    unused = unused_columns(layouts, used, roles, overrides)
    reading = replace(reading, columns=columns, notes=tuple(dict.fromkeys(notes)), unused_columns=unused)
    origin_ns = (lead.clock.origin_ns or 0) + round(first_s * 1e9)
    segment = main.layout.segment(sensor)
    return Recording(
        source.name,
        source.paths,
        signals,
        origin_ns,
        reading,
        segment,
        annotations=annotations,
        metadata=content.metadata,
    )


@dataclass
class _Content:
    """What was read from the files."""

    label: tuple[Layout, Column] | None
    label_names: Categories = field(default_factory=Categories)
    tracks: dict[str, Track] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    metadata_columns: list[tuple[Layout, Column]] = field(default_factory=list)

    def indices_used(self, layout: Layout) -> set[int]:
        describing = [*self.metadata_columns, *([self.label] if self.label else [])]
        indices = {column.index for holder, column in describing if holder is layout}
        for track in self.tracks.values():
            if track.layout is layout:
                indices |= {*track.clock.indices, *(column.index for column in track.columns)}
        return indices


def _read_files(
    layouts: list[Layout], chosen: dict[str, Choice], overrides: Overrides, notes: list[str]
) -> _Content:
    content = _Content(choose_label(layouts, overrides, notes, chosen.get("accel")))
    for layout in layouts:
        label = content.label[1] if content.label and content.label[0] is layout else None
        here = {role: choice.columns for role, choice in chosen.items() if choice.layout is layout}
        if label and label in here.get("emg", ()) and not overrides.emg_columns and len(here["emg"]) > 1:
            here["emg"] = tuple(column for column in here["emg"] if column != label)
        sensors = {column for columns in here.values() for column in columns}
        if label and label in sensors:
            if overrides.label_column:
                raise ValueError(f"{flag('label_column')} names {label.name}, which is read as a sensor")
            label = content.label = None
        facts = {
            column: Categories() for column in layout.having("metadata") if column not in {*sensors, label}
        }
        converters = {column.index: categories.encode for column, categories in facts.items()}
        converters |= {label.index: content.label_names.encode} if label else {}
        content.tracks |= read_tracks(layout, here, overrides, notes, converters, label)
        for column, categories in facts.items():
            if fact := constant_metadata(column, categories, notes):
                content.metadata = fact | content.metadata
                content.metadata_columns.append((layout, column))
    return content


def _annotations(content: _Content, lead: Track, first_s: float) -> tuple[Annotation, ...]:
    """The labels are timed by the sensor that fills most rows of their file."""
    labelled = [track for track in content.tracks.values() if track.labels is not None]
    track = max(labelled, key=lambda track: len(track.values), default=None)
    if track is None or track.labels is None:
        return ()
    t = alignment.times_on(lead, track, "labels", []) - first_s
    return label_runs(t, track.labels, content.label_names, 1 / track.clock.rate_hz, track.layout.unlabelled)


def _emg_alone(track: Track, overrides: Overrides, notes: list[str]) -> tuple[Signals, Reading]:
    emg, rate_hz = Emg(track.clock.t, track.values, _emg_kind(track, overrides, notes)), track.clock.rate_hz
    used = {"time": track.clock.unit, "emg": _emg_unit(track)}
    return Signals.emg_alone(emg), Reading({}, used, rate_hz, rate_hz, False)


def _with_imu(
    source: Source, tracks: dict[str, Track], overrides: Overrides, notes: list[str]
) -> tuple[Signals, Reading, float]:
    """Also gives the time of the first sample that is kept, on the accelerometer's clock."""
    main = tracks["accel"]
    clock = main.clock
    accel, accel_unit, rows = _acceleration(tracks, overrides, notes)
    used = {"time": clock.unit, "accel": accel_unit}
    gyro = None
    if track := tracks.get("gyro"):
        if overrides.rate_hz and abs(len(track.values) / len(main.values) - 1) > 0.05:
            raise ValueError(
                f"{track.layout.table.path}: the gyro has {len(track.values)} samples and the accelerometer "
                f"{len(main.values)}, so {flag('rate_hz')} cannot hold for both"
            )
        gyro, both = alignment.resampled(main, track, "gyro", notes)
        rows = slice(max(rows.start, both.start), min(rows.stop, both.stop))
        if overrides.gyro_scale:
            used["gyro"] = units.COUNTS
            notes.append(f"one count of the gyro is {overrides.gyro_scale:.6g} rad/s, as given")
        else:
            used["gyro"] = units.stated(track, "gyro", overrides.gyro_unit) or units.gyro_unit(
                track, gyro, accel, clock.rate_hz, accel_unit, notes
            )
        gyro *= overrides.gyro_scale or UNITS["gyro"][used["gyro"]]
        gyro = gyro[rows]
    if rows.stop - rows.start < 2:
        raise ValueError(f"{source.name}: its sensors never ran at the same time")

    first_s = float(clock.t[rows.start])
    emg = emg_rate_hz = None
    if track := tracks.get("emg"):
        emg, emg_rate_hz = _emg(main, track, first_s, overrides, notes), track.clock.rate_hz
        used["emg"] = _emg_unit(track)
    signals = Signals(clock.t[rows] - first_s if first_s else clock.t[rows], accel[rows], gyro, emg)

    has_gravity = "gravity" in tracks or units.has_gravity(signals.accel, clock.rate_hz)
    if overrides.gravity:
        has_gravity = overrides.gravity == "present" or "gravity" in tracks
    return signals, Reading({}, used, clock.rate_hz, emg_rate_hz, has_gravity), first_s


def _acceleration(
    tracks: dict[str, Track], overrides: Overrides, notes: list[str]
) -> tuple[Floats, str, slice]:
    """In SI, with gravity put back if the tool kept it apart. Gravity that is not needed leaves `tracks`."""
    main, gravity = tracks["accel"], tracks.get("gravity")
    accel, rows = main.values, slice(0, len(main.values))
    given, sizes = overrides.accel_unit, UNITS["accel"]
    if overrides.accel_scale:
        given, sizes = units.COUNTS, {units.COUNTS: overrides.accel_scale}
        notes.append(f"one count of the accelerometer is {overrides.accel_scale:.6g} m/s2, as given")
    unit = units.stated(main, "accel", given)
    if gravity and overrides.gravity != "present":
        gravity_unit = units.stated(gravity, "accel", given) or units.accel_unit(gravity, notes)
        size = units.steady_size(accel, main.clock.rate_hz) * sizes[unit or gravity_unit]
        if size < GRAVITY / 2 or overrides.gravity == "removed" or _kept_apart(main):
            unit = unit or gravity_unit
            added, rows = alignment.resampled(main, gravity, "gravity", notes)
            added *= sizes[gravity_unit]
            accel *= sizes[unit]
            accel += added
            names = ", ".join(column.name for column in gravity.columns)
            notes.append(
                f"the tool had removed gravity, so it was added back from {names}, with the file's sign"
            )
            return accel, unit, rows
    tracks.pop("gravity", None)
    if (
        not unit
        and (main.columns[0].role == "linear" or overrides.gravity == "removed")
        and not main.layout.tool
    ):
        # Without gravity to measure, a size near 1 would be chance.
        size = units.steady_size(accel, main.clock.rate_hz)
        if overrides.gravity == "removed" or size < 0.8 * GRAVITY:
            raise ValueError(
                f"{main.layout.table.path} gives no unit for an acceleration without gravity. "
                f"Give {flag('accel_unit')}"
            )
    unit = unit or units.accel_unit(main, notes)
    accel *= sizes[unit]
    return accel, unit, rows


def _kept_apart(accel: Track) -> bool:
    """Whether the names say that gravity is not in it. Hard swinging can hide that from a measurement."""
    layout = accel.layout
    is_whole = re.search("total|uncalibrated", layout.table.path.name.lower())
    return accel.columns[0].role == "linear" or (layout.tool == "Sensor Logger" and not is_whole)


def _emg(main: Track, track: Track, first_s: float, overrides: Overrides, notes: list[str]) -> Emg:
    t = alignment.times_on(main, track, "emg", notes)
    emg_s, imu_s = float(t.max() - t.min()), float(main.clock.t.max())
    if not 0.9 * imu_s <= emg_s <= imu_s / 0.9:
        notes.append(f"the EMG covers {emg_s:.4g} s, and the IMU {imu_s:.4g} s")
    return Emg(t - first_s if first_s else t, track.values, _emg_kind(track, overrides, notes))


def _emg_kind(track: Track, overrides: Overrides, notes: list[str]) -> EmgKind:
    if not overrides.emg_kind and all(re.search(r"env|rms", column.name.lower()) for column in track.columns):
        notes.append("the EMG is taken to be an envelope, going by its columns' names")
        return "envelope"
    return overrides.emg_kind or "raw"


def _emg_unit(track: Track) -> str:
    return " and ".join(sorted({column.unit for column in track.columns if column.unit}))
