"""How far generated motion lies outside the jerk and rigid-body laws, as a loss."""

from collections.abc import Iterable
from contextlib import nullcontext
from itertools import pairwise
from numbers import Real

import torch
from torch import Tensor

from s2s_host._reference.names import domain_name, limits, segment_name
from s2s_host._reference.sequence import WINDOW_S
from s2s_host._reference.verdict import Condition, limit_for
from s2s_host._training import measure
from s2s_host._training.measure import Values

JERK, RIGID = "jerk_bounds", "rigid_body_kinematics"

_AIM = 0.9  # of each limit, so that descent ends inside it and not on it
_RATES_HZ = (25, 10_000)
_LEAST_S = next(least for name, least, _ in limits.MOVING if name == "gyro_ms") / 1000
# The fit takes out gravity whatever its size, so without `gravity` a model could trade one law for another.
_CHECKS = [check for check in limits.CHECKS if check[0] in ("gravity", "negated", "swapped")]
_MOST_UNEXPLAINED = next(
    most
    for law, when in limits.EVIDENCE
    for name, _, most in when
    if (limits.LAWS[law], name) == (RIGID, "unexplained_permille")
)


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
    segment_at = limits.SEGMENTS.index(segment_name(segment))
    domain = None if domain is None else domain_name(domain)
    count = imu.shape[-2]
    # Half precision cannot integrate an acceleration.
    windows = imu.reshape(-1, count, 6).to(torch.promote_types(imu.dtype, torch.float32))
    device = imu.device.type
    with torch.autocast(device, enabled=False) if device in ("cpu", "cuda") else nullcontext():
        # As `certify` does, judge a long window in parts.
        parts = max(1, min(round((count - 1) / rate_hz / WINDOW_S), count // 45))
        losses = [
            _loss(windows[:, first:stop], float(rate_hz), segment_at, domain, chosen)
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


def _loss(imu: Tensor, rate_hz: float, segment: int, domain: str | None, laws: set[str]) -> Tensor:
    points, point_hz = measure.to_points(imu, rate_hz)
    values = measure.motion(points)
    # A gyro of zeros is how a dataset's item says that there is none.
    values["gyro_ms"] = (imu[..., 3:] != 0).flatten(1).any(1) * round(1000 * imu.shape[1] / rate_hz)
    loss = imu.new_zeros(len(imu))
    if JERK in laws:
        excess = _excess(measure.jerks(points, point_hz), _jerk_limits(values, segment, domain)[:, None])
        loss = loss + excess[:, -1] + excess.mean(1)  # the percentile alone would move one sample at a time
    if RIGID in laws:
        values |= measure.rigid(points, point_hz, values["accel_rms_mm_s2"])
        excess = _excess(values["unexplained_permille"], _MOST_UNEXPLAINED)
        for _, _, name, _, listed, _ in _CHECKS:
            excess = excess + _excess(values[name], limit_for(listed, segment, 0))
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


def _jerk_limits(values: Values, segment: int, domain: str | None) -> Tensor:
    bounce = (values["bounce_mm_s2"].detach().round() * 100 / limits.BOUNCE_SCALE_PERCENT[segment]).floor()
    chosen = torch.zeros_like(bounce)
    for name, when in reversed(((domain, ()),) if domain else limits.DOMAIN_RULES):
        limit = limit_for(limits.JERK_LIMIT, segment, limits.DOMAINS.index(name))
        chosen = chosen.masked_fill(_holds(when, values | {"bounce_mm_s2": bounce}), limit)
    return chosen
