"""Evidence of a miswired gyro, gathered over windows.

The rigid-body fit of `v1.rigid` is made with the gyro as recorded, and with each of seven rival wirings. It
forgives most of a slow drift in the velocity, which a gyro's bias would cause. But a wrong wiring also turns
gravity along a wrong path, which leaks it into the velocity just so, and on a leg that is its clearest sign.
So each wiring is fitted a second time, strictly, with the velocity's parabola and cubic weighted up. With
c(a, b) = 2 (a - b) / (a + b), which is near ln(a / b) and bounded:

    drift    = c(strict residual, residual)
    gain     = c(own residual, rival's residual)
               + k · (min(own drift, a cap) - min(rival's drift, a higher cap))
               + k' · (own error of gravity - rival's error of gravity) - a toll
    evidence = max(0, 4/5 of the evidence before + gain)

A large bias makes every wiring drift. The caps see to it that a rival then loses more than it can win.

`miswiring` names the rival whose evidence has passed a limit, and keeps naming it until that evidence has
fallen to half the limit, or another's is well ahead. The evidence fades at rest too.

Paper: Page, "Continuous inspection schemes" (1954). A sum that stops at zero builds up no credit, so a fault
is found as soon after an hour of sound windows as at the start.

Departures: the sum leaks and has a ceiling, so that it lets go in a known time. The gain is no likelihood
ratio: its form was chosen on the corpus.

On the board: `s2s/laws/wiring.py`, from the fits of `s2s/laws/rigid.py`.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Check, Condition
from s2s_host._laws.maths import Values
from s2s_host._laws.v1 import limits
from s2s_host._laws.v1.rigid import cross_matrices, detrender, orientations
from s2s_host._laws.v2.amendment import Amendment, numbered
from s2s_host._laws.window import POINTS

_IDENTITY = np.eye(3)
_X, _Y, _Z = _IDENTITY
# `miswiring` counts these from 1. Each is its own inverse, and a reflection.
RIVALS = {
    "three axes negated": (-_X, -_Y, -_Z),
    "x axis negated": (-_X, _Y, _Z),
    "y axis negated": (_X, -_Y, _Z),
    "z axis negated": (_X, _Y, -_Z),
    "x and y axes swapped": (_Y, _X, _Z),
    "x and z axes swapped": (_Z, _Y, _X),
    "y and z axes swapped": (_X, _Z, _Y),
}
_LAST_NEGATED = 4
_WIRINGS = np.array([_IDENTITY, *RIVALS.values()])
EVIDENCE = numbered("wiring_evidence", len(RIVALS))  # in thousandths, as are the gains and the limits below

# The weights of the strict fit's squares, and of the gain's terms. Corpus
STRICT_PARABOLA_WEIGHT = 4
STRICT_CUBIC_WEIGHT = 8
DRIFT_WEIGHT_PERCENT = 150
OWN_DRIFT_MOST = 400
RIVAL_DRIFT_MOST = 900
GRAVITY_WEIGHT_PERCENT = 50  # for each mm/s²
GRAVITY_ERROR_MOST_MM_S2 = 2000  # a fifth of g: beyond it, one fit is no less wrong than another
WIRING_TOLL = 30  # so that a rival which fits just as well gathers nothing

MISWIRED_ABOVE = 700  # placed by the rule of benchmarks/laws/wiring.py
WIRING_GAIN_MOST = MISWIRED_ABOVE  # one window, such as that of a fall, is never enough
MISWIRED_UNTIL = MISWIRED_ABOVE // 2  # also the lead by which one rival takes another's place
WIRING_KEPT_PERCENT = 80  # from one window of 128 points to the next
WIRING_EVIDENCE_MOST = 2 * MISWIRED_ABOVE  # from which it fades to MISWIRED_UNTIL in seven windows, or 18 s
# The limit of the check `force`. An accelerometer that does not hold 1 g is no witness against the gyro.
WIRING_FORCE_MOST_MM_S2 = 1500

_ALIASED_BELOW_HZ = 40  # no board is this slow. Aliasing adds drift of its own, so a gain counts half
_RIDGE_SHARE = 1024  # as in `v1.rigid`


def gains(points: Floats, point_hz: float, rate_hz: float) -> Floats:
    """How much better each rival explains a moving window than the gyro as recorded does."""
    residual, strict, gravity = _fits(points[:3].T, points[3:].T, point_hz)
    residual, strict = (1000 * speeds + limits.RESIDUAL_FLOOR_MM_S for speeds in (residual, strict))
    drift = _contrast(strict, residual)
    error = np.minimum(np.abs(1000 * gravity - limits.GRAVITY_MM_S2), GRAVITY_ERROR_MOST_MM_S2)
    gain = (
        _contrast(residual[:1], residual[1:])
        + (min(drift[0], OWN_DRIFT_MOST) - np.minimum(drift[1:], RIVAL_DRIFT_MOST))
        * DRIFT_WEIGHT_PERCENT
        / 100
        + (error[0] - error[1:]) * GRAVITY_WEIGHT_PERCENT / 100
        - WIRING_TOLL
    )
    return weighed(gain, rate_hz)


def weighed(gain: Floats, rate_hz: float) -> Floats:
    return gain / 2 if rate_hz < _ALIASED_BELOW_HZ else gain


def measure(
    gain: Floats | None, points: int, before: Mapping[str, int], signed: Mapping[str, int] | None
) -> Values:
    """The state after a window of so many points. Its `gain` is None unless it moved and held 1 g."""
    kept = (WIRING_KEPT_PERCENT / 100) ** (points / POINTS)
    gains = [0.0] * len(EVIDENCE) if gain is None else _lowered_to(WIRING_GAIN_MOST, gain.tolist())
    evidence = [before.get(name, 0) * kept + own for name, own in zip(EVIDENCE, gains, strict=True)]
    lowered = _lowered_to(WIRING_EVIDENCE_MOST, evidence)
    values = {name: max(own, 0.0) for name, own in zip(EVIDENCE, lowered, strict=True)}
    whole = [round((signed or values)[name]) for name in EVIDENCE]
    return values | {"miswiring": _accused(whole, before.get("miswiring", 0))}


def _accused(evidence: list[int], before: int) -> int:
    most = max(evidence)
    held = evidence[before - 1] if 0 < before <= len(evidence) else 0
    if held > MISWIRED_UNTIL and most - held <= MISWIRED_UNTIL:
        return before
    return evidence.index(most) + 1 if most > MISWIRED_ABOVE else 0


def _lowered_to(ceiling: int, values: list[float]) -> list[float]:
    """All come down together, so that the best rival keeps its lead."""
    excess = max(0, max(values) - ceiling)
    return [value - excess for value in values]


def _contrast(a: Floats, b: Floats) -> Floats:
    return 2000 * (a - b) / (a + b)


def _fits(accel: Floats, gyro: Floats, point_hz: float) -> tuple[Floats, Floats, Floats]:
    """For each wiring: the residual and the strict one, in m/s, and |mean(f)|. The steps are `v1.rigid`'s.

    A rival M is a reflection, so -M is a rotation of the sensor's frame, which changes no length. Hence the
    fit of (a, M ω) is that of (M a, -ω), and all the rivals share one rotation R.
    """
    steps, dt = len(accel) // 2, 2 / point_hz
    rate, turn = (gyro[::2] + gyro[1::2]) / 2, (gyro[1:-1:2] + gyro[2::2]) * (dt / 2)
    rotation = orientations(np.array([turn, -turn]))
    shared = [0] + [1] * len(RIVALS)
    # f = R M a, and v = ∫ f dt
    world_accel = rotation[shared] @ ((accel[::2] + accel[1::2]) / 2 @ _WIRINGS)[..., None]
    velocity = (world_accel.cumsum(1) - world_accel / 2) * dt
    # [X y] = D [R [ω×]  v], for each of the two detrenders D
    columns = np.concatenate(((rotation @ cross_matrices(rate))[shared], velocity), axis=3)
    system = (_detrenders(steps) @ columns.reshape(len(shared), steps, -1)).reshape(2, len(shared), -1, 4)
    gram = system.swapaxes(2, 3) @ system / steps
    xx, xy, yy = gram[..., :3, :3], gram[..., :3, 3:], gram[..., 3, 3]
    # residual² = yᵀy - yᵀX (XᵀX + ridge · I)⁻¹ Xᵀy
    ridge = (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2 + (rate * rate).sum() / steps / _RIDGE_SHARE
    explained = (np.linalg.solve(xx + ridge * _IDENTITY, xy) * xy).sum((2, 3))
    residual, strict = np.sqrt(np.maximum(yy - explained, 0))
    return residual, strict, np.linalg.norm(world_accel.sum(1)[..., 0], axis=1) / steps


@lru_cache(maxsize=16)
def _detrenders(steps: int) -> Floats:
    """(2, 1, steps, steps): that of version 1, and the strict one."""
    # A constant, a ramp, a parabola and a cubic, as orthonormal columns.
    trends = np.linalg.qr(np.vander(np.linspace(-1, 1, steps), 4, increasing=True))[0]
    kept = np.sqrt((0, 0, STRICT_PARABOLA_WEIGHT, STRICT_CUBIC_WEIGHT))
    return np.array([detrender(steps), np.eye(steps) + trends * (kept - 1) @ trends.T])[:, None]


def _check(code: str, first: int, last: int) -> Check:
    return Check(
        code, limits.RIGID, "miswiring", ideal=-1, limit=0, when=(Condition("miswiring", first, last),)
    )


AMENDMENT = Amendment(
    carried=(*EVIDENCE, "miswiring"),
    checks=(
        _check("miswired_negated", 1, _LAST_NEGATED),
        _check("miswired_swapped", _LAST_NEGATED + 1, len(RIVALS)),
    ),
    allowances=dict.fromkeys(EVIDENCE, (80, 0)) | {"miswiring": (0, 0)},
)
