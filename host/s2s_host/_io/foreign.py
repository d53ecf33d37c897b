"""Makes one recording of other tools' files."""

import re

from s2s_host._core.recording import Reading, Recording
from s2s_host._core.signals import GRAVITY, Emg, Floats, Signals
from s2s_host._io import tracks as alignment
from s2s_host._io import units
from s2s_host._io.columns import choose
from s2s_host._io.layouts import Layout
from s2s_host._io.request import UNITS, Overrides, Source, flag
from s2s_host._io.tracks import Track, read_tracks


def read_foreign(source: Source, layouts: list[Layout], overrides: Overrides) -> Recording:
    notes = [f"read as {layout.tool}" for layout in layouts if layout.tool]
    notes += [note for layout in layouts for note in layout.notes]
    chosen, sensor = choose(layouts, source.sensor or overrides.sensor, overrides, notes)
    tracks: dict[str, Track] = {}
    for layout in layouts:
        if here := {role: choice.columns for role, choice in chosen.items() if choice.layout is layout}:
            tracks |= read_tracks(layout, here, overrides, notes)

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
        used["gyro"] = units.stated(track, "gyro", overrides.gyro_unit) or units.gyro_unit(
            track, gyro, accel, clock.rate_hz, accel_unit, notes
        )
        gyro *= UNITS["gyro"][used["gyro"]]
        gyro = gyro[rows]
    if rows.stop - rows.start < 2:
        raise ValueError(f"{source.name}: its sensors never ran at the same time")

    first_s = float(clock.t[rows.start])
    emg = emg_rate_hz = None
    if track := tracks.get("emg"):
        emg, emg_rate_hz = _emg(main, track, first_s, overrides, notes), track.clock.rate_hz
        used["emg"] = " and ".join(sorted({column.unit for column in track.columns if column.unit}))
    signals = Signals(clock.t[rows] - first_s if first_s else clock.t[rows], accel[rows], gyro, emg)

    has_gravity = "gravity" in tracks or units.has_gravity(signals.accel, clock.rate_hz)
    if overrides.gravity:
        has_gravity = overrides.gravity == "present" or "gravity" in tracks
    columns = {"time": [clock.label]} | {
        role: [column.name for column in tracks[role].columns]
        for role in ("accel", "gyro", "emg")
        if role in tracks
    }
    reading = Reading(columns, used, clock.rate_hz, emg_rate_hz, has_gravity, tuple(dict.fromkeys(notes)))
    origin_ns = (clock.origin_ns or 0) + round(first_s * 1e9)
    return Recording(source.name, source.paths, signals, origin_ns, reading, main.layout.segment(sensor))


def _acceleration(
    tracks: dict[str, Track], overrides: Overrides, notes: list[str]
) -> tuple[Floats, str, slice]:
    """In SI, with gravity put back if the tool kept it apart. Gravity that is not needed leaves `tracks`."""
    main, gravity = tracks["accel"], tracks.get("gravity")
    accel, rows = main.values, slice(0, len(main.values))
    unit = units.stated(main, "accel", overrides.accel_unit)
    if gravity and overrides.gravity != "present":
        gravity_unit = units.stated(gravity, "accel", overrides.accel_unit) or units.accel_unit(
            gravity, notes
        )
        size = units.steady_size(accel, main.clock.rate_hz) * UNITS["accel"][unit or gravity_unit]
        if size < GRAVITY / 2 or overrides.gravity == "removed" or _kept_apart(main):
            unit = unit or gravity_unit
            added, rows = alignment.resampled(main, gravity, "gravity", notes)
            added *= UNITS["accel"][gravity_unit]
            accel *= UNITS["accel"][unit]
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
    accel *= UNITS["accel"][unit]
    return accel, unit, rows


def _kept_apart(accel: Track) -> bool:
    """Whether the names say that gravity is not in it. Hard swinging can hide that from a measurement."""
    layout = accel.layout
    is_whole = re.search("total|uncalibrated", layout.table.path.name.lower())
    return accel.columns[0].role == "linear" or (layout.tool == "Sensor Logger" and not is_whole)


def _emg(main: Track, track: Track, first_s: float, overrides: Overrides, notes: list[str]) -> Emg:
    t = alignment.times_on(main, track, "emg", notes)
    kind = overrides.emg_kind
    if kind is None and all(re.search(r"env|rms", column.name.lower()) for column in track.columns):
        kind = "envelope"
        notes.append("the EMG is taken to be an envelope, going by its columns' names")
    emg_s, imu_s = float(t.max() - t.min()), float(main.clock.t.max())
    if not 0.9 * imu_s <= emg_s <= imu_s / 0.9:
        notes.append(f"the EMG covers {emg_s:.4g} s, and the IMU {imu_s:.4g} s")
    return Emg(t - first_s if first_s else t, track.values, kind or "raw")
