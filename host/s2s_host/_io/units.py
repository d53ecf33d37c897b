"""Settles units: the user's word, the column's, the tool's habit, or what physics shows. Never a guess."""

import numpy as np

from s2s_host._core.signals import GRAVITY, Floats
from s2s_host._io.request import UNITS, flag
from s2s_host._io.tool_layouts import PLAIN
from s2s_host._io.tracks import Track

_MOST_BLOCKS = 20_000
_FASTEST_RAD_S = 70  # 4000 deg/s, the widest range of wearable gyros
_LEAST_STEADY = 0.45  # a limb that swings turns gravity too, and shortens its mean
_STEPS_S = (0.1, 0.25, 0.5)  # quick turns show over a short step, and slow ones over a long one
_LEAST_CORRELATION = 0.3
_LEAST_SPEED_CORRELATION = 0.7  # speeds have no sign, and so correlate more readily
_LEAST_TURN = 0.5  # radians in a second: a change of posture, which shaking alone seldom mimics
_FEWEST_STEPS = 30  # fewer would reach that correlation by chance
_SCALE_SLACK = 4  # the units are 57 times apart
_WHOLE_SLACK = 1.5  # for whole numbers, which may be counts of any size
_FEWEST_COUNTS = 12
COUNTS = "counts"


def _blocks(values: Floats, size: int) -> Floats:
    size = max(1, min(size, len(values)))
    return values[: len(values) // size * size].reshape(-1, size, 3)


def steady_size(values: Floats, rate_hz: float) -> float:
    """The typical size of a second's mean. Movement averages out of it, and gravity does not."""
    blocks = _blocks(values, round(rate_hz))
    blocks = blocks[:: max(1, len(blocks) // _MOST_BLOCKS)]
    real = np.asarray(np.isfinite(blocks).all(axis=2) & blocks.any(axis=2))
    with np.errstate(all="ignore"):
        means = np.where(real[..., None], blocks, 0).sum(axis=1) / real.sum(axis=1)[:, None]
        sizes = np.linalg.norm(means, axis=1)
    sizes = sizes[np.isfinite(sizes)]
    return float(np.median(sizes)) if len(sizes) else 0.0


def _gravity_size(values: Floats, rate_hz: float) -> float:
    """The samples' typical size, if most of it is steady, as gravity is. Else 0."""
    size = steady_size(values, 1)
    return size if steady_size(values, rate_hz) > _LEAST_STEADY * size else 0.0


def has_gravity(accel: Floats, rate_hz: float) -> bool:
    return steady_size(accel, rate_hz) > GRAVITY / 2 or _gravity_size(accel, rate_hz) > 0.8 * GRAVITY


def stated(track: Track, role: str, given: str | None) -> str | None:
    units = {column.unit for column in track.columns} - {None}
    if given or not units:
        return given
    if len(units) > 1 or not units <= set(UNITS[role]):
        raise ValueError(
            f"{track.layout.table.path}: {role} is in {' and '.join(sorted(map(str, units)))}, "
            f"which cannot be converted. If it is really in {' or '.join(UNITS[role])}, "
            f"give {flag(f'{role}_unit')}; for raw counts, give {flag(f'{role}_scale')}"
        )
    return units.pop()


def _are_whole(values: Floats) -> bool:
    """Whether these look like a converter's counts: whole numbers, and more than a handful of them."""
    sample = values[:: max(1, len(values) // _MOST_BLOCKS)]
    sample = sample[np.isfinite(sample)]
    return not (sample % 1).any() and len(np.unique(sample)) > _FEWEST_COUNTS


def accel_unit(track: Track, notes: list[str]) -> str:
    """For columns that state none."""
    layout = track.layout
    size = _gravity_size(track.values, 1 if track.columns[0].role == "gravity" else track.clock.rate_hz)
    is_g = 0.8 < size < 2
    # Anyone may call columns t, ax, ay, az: only the file's name makes that a promise of SI units.
    unsure = layout.tool == PLAIN and "time" not in layout.units and (is_g or size > 4 * GRAVITY)
    if "accel" in layout.units and not unsure:
        return layout.units["accel"]
    if is_g or (0.7 < size / GRAVITY < 2.5 and not _are_whole(track.values)):
        unit = "g" if is_g else "m/s2"
        notes.append(f"the acceleration is taken to be in {unit}: its typical size, {size:.3g}, fits gravity")
        return unit
    raise ValueError(
        f"{layout.table.path} gives no unit for the acceleration, and it does not show gravity in g or m/s2. "
        f"Give {flag('accel_unit')} or, for raw counts, the m/s2 of one count with {flag('accel_scale')}"
    )


def gyro_unit(
    track: Track, gyro: Floats, accel: Floats, rate_hz: float, accel_in: str, notes: list[str]
) -> str:
    """For columns that state none. `gyro` is on the clock of `accel`."""
    layout = track.layout
    if "gyro" in layout.units and (layout.tool != PLAIN or accel_in == "m/s2"):
        return layout.units["gyro"]
    is_whole = _are_whole(track.values)
    if is_whole and accel_in == COUNTS:
        raise ValueError(
            f"{layout.table.path}: the gyro is in raw counts too. "
            f"Give the rad/s of one count with {flag('gyro_scale')}"
        )
    slack = _WHOLE_SLACK if is_whole else _SCALE_SLACK
    scales = [_scale_from_tilt(gyro, accel, rate_hz, step_s) for step_s in _STEPS_S]
    if not any(scales):
        scales = [_scale_from_speed(gyro, accel, rate_hz)]
    fits = [
        unit
        for unit, size in UNITS["gyro"].items()
        if any(1 / slack < scale / size < slack for scale in scales)
    ]
    if len(fits) == 1:
        notes.append(f"the gyro is taken to be in {fits[0]}: it then matches the turning of gravity")
        return fits[0]
    sample = np.abs(gyro[:: max(1, len(gyro) // 100_000)])
    sample = sample[np.isfinite(sample)]
    fast = float(np.percentile(sample, 99.5)) if len(sample) else 0.0
    if _FASTEST_RAD_S < fast < np.degrees(_FASTEST_RAD_S) and (sample % 1).any():
        notes.append(
            f"the gyro is taken to be in deg/s: it reaches {fast:.0f}, which no wearable does in rad/s"
        )
        return "deg/s"
    raise ValueError(
        f"{layout.table.path} gives no unit for the gyro, and the motion does not show whether it is "
        f"rad/s or deg/s. Give {flag('gyro_unit')} or, for raw counts, {flag('gyro_scale')}"
    )


def _scale_from_tilt(gyro: Floats, accel: Floats, rate_hz: float, step_s: float) -> float:
    """Radians a second per unit of the gyro, from du/dt = u x w for gravity's direction u. 0 if unclear."""
    size = max(1, round(rate_hz * step_s))
    with np.errstate(all="ignore"):
        up, turn = _blocks(accel, size).mean(axis=1), _blocks(gyro, size).mean(axis=1)
        up /= np.linalg.norm(up, axis=1, keepdims=True)
        seen = (up[2:] - up[:-2]) * rate_hz / (2 * size)
        expected = np.cross(up, turn)
        expected = (expected[:-2] + 2 * expected[1:-1] + expected[2:]) / 4
        good = np.isfinite(seen + expected).all(axis=1)
        if good.sum() < _FEWEST_STEPS:
            return 0.0
        seen, expected = seen[good], expected[good] - expected[good].mean(axis=0)
        shared, power = (seen * expected).sum(), (expected**2).sum()
        return (
            float(shared / power) if shared > _LEAST_CORRELATION * np.sqrt(power * (seen**2).sum()) else 0.0
        )


def _scale_from_speed(gyro: Floats, accel: Floats, rate_hz: float) -> float:
    """The same from |du/dt| <= |w| alone, which holds in a fall and with the gyro's axes mixed up."""
    size = max(1, round(rate_hz * _STEPS_S[-1]))
    with np.errstate(all="ignore"):
        up, turn = _blocks(accel, size).mean(axis=1), _blocks(gyro, size).mean(axis=1)
        up /= np.linalg.norm(up, axis=1, keepdims=True)
        turned = np.linalg.norm(up[2:] - up[:-2], axis=1)
        speed = np.linalg.norm(turn[:-2] + 2 * turn[1:-1] + turn[2:], axis=1) / 4
        good = np.isfinite(turned + speed)
        turned, speed = turned[good], speed[good]
        if len(turned) < _FEWEST_STEPS / 3 or turned.max() < _LEAST_TURN:
            return 0.0
        if not np.corrcoef(turned, speed)[0, 1] > _LEAST_SPEED_CORRELATION:
            return 0.0
        return float(turned @ speed / (speed @ speed) * rate_hz / (2 * size))
