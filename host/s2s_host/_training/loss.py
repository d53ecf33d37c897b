"""How far generated motion lies outside the jerk and rigid-body laws, as a loss."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import lru_cache
from itertools import pairwise
from numbers import Real

import numpy as np
import torch
from torch import Tensor

from s2s_host._core.names import SEGMENTS, domain_name, segment_name
from s2s_host._core.signals import Floats, Signals
from s2s_host._laws.lawset import Condition, limit_for
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._laws.v1 import limits
from s2s_host._laws.v1.limits import JERK, RIGID
from s2s_host._laws.v1.rigid import detrender
from s2s_host._laws.window import from_signals

Values = dict[str, Tensor]  # measurements by name, one value for each window


_AIM = 0.9  # of each limit, so that descent ends inside it and not on it
_RATES_HZ = (25, 10_000)
_LEAST_S = next(least for name, least, _ in limits.MOVING if name == "gyro_ms") / 1000
# The fit takes out gravity whatever its size, so without `gravity` a model could trade one law for another.
_CHECKS = [check for check in limits.CHECKS if check.code in ("gravity", "negated", "swapped")]


def physics_loss(
    imu: Tensor,
    rate_hz: float,
    segment: str = "forearm",
    *,
    domain: str | None = None,
    laws: str | Iterable[str] = (JERK, RIGID),
) -> Tensor:
    """A differentiable loss for each window, which is zero where the `laws` hold with a tenth to spare.

    `imu` is (..., samples, 6): evenly spaced rows of acceleration in m/s², with gravity, and angular rate
    in rad/s, for 1.8 s or more. The result is (...). `segment` and `domain` set the limits, as in `certify`.

    A still window has no loss, so use this beside a task loss that asks for motion.
    """
    chosen = {laws} if isinstance(laws, str) else set(laws)
    if not chosen or not chosen <= {JERK, RIGID}:
        raise ValueError(f"laws must name {JERK}, {RIGID} or both, not {laws!r}")
    _check(imu, rate_hz)
    segment = segment_name(segment)
    domain = None if domain is None else domain_name(domain)
    count = imu.shape[-2]
    # Half precision cannot integrate an acceleration.
    windows = imu.reshape(-1, count, 6).to(torch.promote_types(imu.dtype, torch.float32))
    device = imu.device.type
    with torch.autocast(device, enabled=False) if device in ("cpu", "cuda") else nullcontext():
        # As `certify` does, judge a long window in parts.
        parts = max(1, min(round((count - 1) / rate_hz / WINDOW_S), count // 45))
        losses = [
            _loss(windows[:, first:stop], float(rate_hz), segment, domain, chosen)
            for first, stop in pairwise(count * part // parts for part in range(parts + 1))
        ]
    # The percentile would pass over a NaN, and hide that a model has diverged.
    return (torch.stack(losses).mean(0) + (0 * windows).sum((1, 2))).reshape(imu.shape[:-2])


def _check(imu: object, rate_hz: object) -> None:
    if not isinstance(imu, Tensor) or not imu.is_floating_point():
        raise ValueError("imu must be a floating-point tensor")
    if imu.ndim < 2 or imu.shape[-1] != 6:
        raise ValueError(f"imu must have shape (..., samples, 6), not {tuple(imu.shape)}")
    if not (isinstance(rate_hz, Real) and _RATES_HZ[0] <= float(rate_hz) <= _RATES_HZ[1]):
        raise ValueError(f"rate_hz must be from {_RATES_HZ[0]} to {_RATES_HZ[1]}, not {rate_hz!r}")
    if (seconds := imu.shape[-2] / float(rate_hz)) < _LEAST_S:
        raise ValueError(f"the laws need {_LEAST_S} s, and {imu.shape[-2]} samples are {seconds:.3g} s")


def _loss(imu: Tensor, rate_hz: float, segment: str, domain: str | None, laws: set[str]) -> Tensor:
    points, point_hz = to_points(imu, rate_hz)
    values = _motion_measurements(points)
    # A gyro of zeros is how a dataset's item says that there is none.
    values["gyro_ms"] = (imu[..., 3:] != 0).flatten(1).any(1) * round(1000 * imu.shape[1] / rate_hz)
    loss = imu.new_zeros(len(imu))
    if JERK in laws:
        excess = _excess(jerks(points, point_hz), _jerk_limits(values, segment, domain)[:, None])
        loss = loss + excess[:, -1] + excess.mean(1)  # the percentile alone would move one sample at a time
    if RIGID in laws:
        values |= _rigid_measurements(points, point_hz, values["accel_rms_mm_s2"])
        excess = _excess(values["unexplained_permille"], limits.RIGID_FIT.most)
        for check in _CHECKS:  # none of whose limits depends on the domain
            excess = excess + _excess(values[check.measurement], limit_for(check.limit, segment, "SPORT"))
        loss = loss + excess * _holds(limits.MOVING, values)
    return loss


def _excess(value: Tensor, limit: Tensor | int) -> Tensor:
    """A logarithm, so that the terms share a scale and a wild window does not swamp its batch."""
    return (value / (_AIM * limit)).clamp(min=1).log()


def _holds(conditions: Iterable[Condition], values: Values) -> Tensor:
    """A comparison has no gradient, so nothing draws a window towards stillness or a laxer domain."""
    holds = torch.ones_like(values["motion_permille"], dtype=torch.bool)
    for name, least, most in conditions:
        value = values[name].detach().float().round()
        holds = holds & (least <= value) & (value <= most)
    return holds


def _jerk_limits(values: Values, segment: str, domain: str | None) -> Tensor:
    percent = limits.BOUNCE_SCALE_PERCENT[SEGMENTS.index(segment)]
    bounce = (values["bounce_mm_s2"].detach().round() * 100 / percent).floor()
    chosen = torch.zeros_like(bounce)
    for name, when in reversed(((domain, ()),) if domain else limits.DOMAIN_RULES):
        limit = limit_for(limits.JERK_LIMIT_M_S3, segment, name)
        chosen = chosen.masked_fill(_holds(when, values | {"bounce_mm_s2": bounce}), limit)
    return chosen


# The reference's motion and rigid-body measurements, batched and differentiable, under the same names.
#
# Tensors are (windows, time, axes). `_laws/v1/motion.py` and `rigid.py` explain the formulas.


_TINY = 1e-12  # under a square root, whose slope at zero is infinite
_SWAPS = ([1, 0, 2], [2, 1, 0], [0, 2, 1])


def to_points(imu: Tensor, rate_hz: float) -> tuple[Tensor, float]:
    """The samples as points near 50 Hz, and the points' rate."""
    weights = _point_weights(imu.shape[1], rate_hz)
    return imu.new_tensor(weights) @ imu, rate_hz * len(weights) / imu.shape[1]


@lru_cache(maxsize=16)
def _point_weights(count: int, rate_hz: float) -> Floats:
    """Each point is the mean over a box. One sample wide, that is linear interpolation."""
    points = from_signals(Signals(np.arange(count) / rate_hz, np.zeros((count, 3)), None)).points
    centres, reach = (np.arange(points)[:, None] + 0.5) * count / points, max(1, count / points) / 2
    starts = np.arange(count)
    overlaps = (np.minimum(centres + reach, starts + 1) - np.maximum(centres - reach, starts)).clip(0)
    return np.asarray(overlaps / overlaps.sum(1, keepdims=True))


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + _TINY).sqrt()


def _rms(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1).mean(-1) + _TINY).sqrt()


def jerks(points: Tensor, point_hz: float) -> Tensor:
    """In m/s³ and rising order, up to the 95th percentile, which is the last."""
    accel = points[..., :3]
    slope = (accel[:, 4:] - accel[:, :-4] + 2 * (accel[:, 3:-1] - accel[:, 1:-3])) / 8
    count = slope.shape[1]
    return _length(slope).sort().values[:, : count - count // 20] * point_hz


def _motion_measurements(points: Tensor) -> Values:
    accel, varying = points[..., :3], points - points.mean(1, keepdim=True)
    accel_rms, gyro_rms = _rms(varying[..., :3]), _rms(varying[..., 3:])
    force = _length(accel)[..., None]
    return {
        "accel_rms_mm_s2": 1000 * accel_rms,
        "gyro_rms_mrad_s": 1000 * gyro_rms,
        "motion_permille": 1000 * (gyro_rms + accel_rms / 4),
        "bounce_mm_s2": 1000 * _rms(force - force.mean(1, keepdim=True)),
        "pace_permille": 1000 * _rms(accel.diff(dim=1)) / (accel_rms + 0.1),
    }


def _rigid_measurements(points: Tensor, point_hz: float, accel_rms_mm_s2: Tensor) -> Values:
    gyro = points[..., 3:]
    wirings = torch.stack([gyro, -gyro, *(gyro[..., order] for order in _SWAPS)])
    gravity, speed, residual = _fit(points[..., :3], wirings, point_hz)
    floored = 1000 * residual + limits.RESIDUAL_FLOOR_MM_S
    error = (1000 * gravity[0] - limits.GRAVITY_MM_S2).abs()
    return {
        "gravity_error_mm_s2": (error - accel_rms_mm_s2 / limits.GRAVITY_SLACK).clamp(min=0),
        "residual_mm_s": 1000 * residual[0],
        "unexplained_permille": 1000 * floored[0] / (1000 * speed[0] + limits.SPEED_FLOOR_MM_S),
        # The reference caps these two at 1000, which would leave the worst windows no gradient.
        "negated_percent": 100 * floored[0] / floored[1],
        "swapped_percent": 100 * floored[0] / floored[2:].amin(0),
    }


def _cross_matrices(vectors: Tensor) -> Tensor:
    x, y, z = vectors.unbind(-1)
    zero = torch.zeros_like(x)
    return torch.stack((zero, -z, y, z, zero, -x, -y, x, zero), -1).reshape(*vectors.shape, 3)


def _orientations(turns: Tensor) -> Tensor:
    """Chain (..., n, 3) rotation vectors into (..., n + 1, 3, 3) matrices, from the identity."""
    turns = torch.nn.functional.pad(turns, (0, 0, 1, 0))
    half = _length(turns)[..., None, None] / 2
    cross = _cross_matrices(turns) * (half.sin() / half)
    rotations = turns.new_ones(3).diag() + half.cos() * cross + cross @ cross / 2  # Rodrigues's formula
    reach = 1
    while reach < turns.shape[-2]:
        joined = rotations[..., :-reach, :, :] @ rotations[..., reach:, :, :]
        rotations = torch.cat((rotations[..., :reach, :, :], joined), -3)
        reach *= 2
    return rotations


def _fit(accel: Tensor, gyros: Tensor, point_hz: float) -> tuple[Tensor, Tensor, Tensor]:
    """Gravity, speed and residual, each (wirings, windows), from gyros of (wirings, windows, time, 3)."""
    count = accel.shape[1] // 2
    rotation = _orientations((gyros[:, :, 1:-1:2] + gyros[:, :, 2::2]) / point_hz)
    spins = (gyros[:, :, ::2] + gyros[:, :, 1::2]) / 2
    force = (rotation @ ((accel[:, ::2] + accel[:, 1::2]) / 2)[..., None])[..., 0]
    detrend = accel.new_tensor(detrender(count))
    velocity = (detrend @ ((force.cumsum(2) - force / 2) * (2 / point_hz))).flatten(2)[..., None]
    system = (detrend @ (rotation @ _cross_matrices(spins)).flatten(3)).reshape(*velocity.shape[:3], 3)
    ridge = (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2 + spins.square().sum(3).mean(2) / 1024
    gram = system.mT @ system / count + ridge[..., None, None] * accel.new_ones(3).diag()
    lever = torch.linalg.solve_ex(gram, system.mT @ velocity / count).result
    # As a sum of squares. The reference's difference of two large terms would cancel in float32.
    left = (velocity - system @ lever).square().sum((2, 3)) / count + ridge * lever.square().sum((2, 3))
    speed = velocity.square().sum((2, 3)) / count
    return _length(force.mean(2)), (speed + _TINY).sqrt(), (left + _TINY).sqrt()
