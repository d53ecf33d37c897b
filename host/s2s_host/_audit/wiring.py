"""Finds the axes, the scale and the bias with which the gyro best explains the accelerometer.

Every usual mistake is tried, and so are two rivals that are no mistake of wiring: a gyro that says nothing
about this motion, and an accelerometer of the wrong scale. A correction is offered only if it clearly beats
all the others, helps throughout the recording, and leaves data that passes the laws.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any

import numpy as np

from s2s_host._audit import bias as biases
from s2s_host._audit import gravity
from s2s_host._audit.corrections import axes_matrix, combined
from s2s_host._audit.misfit import misfit
from s2s_host._audit.stretches import Stretch, spread
from s2s_host._core.recording import Finding
from s2s_host._core.signals import GRAVITY, Floats

Passes = Callable[[Mapping[str, Any]], bool]  # whether the recording passes the laws with a correction

_SAME = np.eye(3)
_AXES = np.array(
    [
        _SAME[list(order)] * np.array(signs)[:, None]
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
)
# How unlikely each is as a mistake: nothing, then one swap or some signs, then both.
_ODDNESS = np.array(
    [
        np.count_nonzero(m.diagonal() == 0) / 2 + (m.min() < 0) + (0 < np.count_nonzero(m < 0) < 3) / 2
        for m in _AXES
    ]
)
_DEGREE = np.pi / 180
_SCALES = 2 ** (np.arange(-28, 21) / 2)
_USUAL_SCALES = np.array([*2.0 ** np.arange(-5, 6), 0.1, 10, 0.01, 0.001, _DEGREE, 1 / _DEGREE])
_ROUNDED_WITHIN = 0.12  # an estimate this near a usual scale is taken to be that
_UNITS_WITHIN = 0.3
_PLAUSIBLE_RAD_S = (0.15, 12)  # the RMS rate of a limb that moves
_STRETCHES = 10
_GYRO = ("gx", "gy", "gz")
_TURN_IT = "Turn the sensor a known way about each axis, and compare what the gyro reads."
_SURE_FROM_HZ = 45
# In the logarithm of the residual:
_ODDNESS_COST = 0.12  # what each unit of oddness costs
_LEAST_GAIN = 0.06  # what a correction must gain besides, for there to be a fault
_SURE_GAIN = 0.3  # the gain from which the fault is beyond doubt
_CLEAR_LEAD = 0.08  # by how much a correction must beat every rival
_AS_GOOD = 0.04  # a difference that tells two scales apart no better than chance
_HARM = 0.25  # a loss that shows that a stretch was better as it was


@dataclass(frozen=True)
class _Candidate:
    kind: str  # "sound", "axes", "scale", "accel" or "unrelated"
    matrix: Floats
    log_residual: float
    oddness: float
    scale: float = 1.0

    @property
    def cost(self) -> float:
        return self.log_residual + _ODDNESS_COST * self.oddness


def gyro_findings(stretches: list[Stretch], moving: list[Stretch], passes: Passes) -> list[Finding]:
    """`moving` are longer stretches of motion, with any offset in time taken out."""
    # The liveliest half says the most.
    lively = sorted(moving, key=lambda stretch: -stretch.values["accel_rms_mm_s2"])
    lively = spread(lively[: max(_STRETCHES, len(lively) // 2)], _STRETCHES)
    at_rest = biases.at_rest(stretches)
    bias = biases.in_motion(stretches, lively) if at_rest is None else at_rest
    if bias is not None and np.linalg.norm(bias) < biases.LARGE_RAD_S:
        bias = None
    findings = (
        _wiring(biases.without(lively, bias), biases.without(moving, bias), bias, passes)
        if len(lively) > 1
        else []
    )
    correction = combined(findings)
    if bias is None or (findings and not correction):
        return findings
    true_bias = _matrix(correction) @ bias
    if (size := float(np.linalg.norm(true_bias))) < biases.LARGE_RAD_S:
        return findings
    if at_rest is None and biases.gain_without(bias, lively, _matrix(correction)) < biases.SURE_GAIN:
        return findings  # it only seemed a bias while the wiring was wrong
    stated = {"gyro_bias": true_bias.round(4).tolist()}
    message = f"the gyro has a large bias: it reads {np.degrees(size):.0f} °/s when it does not turn"
    advice = "Take the bias away, and calibrate the gyro at rest."
    channels = tuple(f"g{axis}" for axis, part in zip("xyz", true_bias, strict=True) if abs(part) > size / 4)
    proven = passes(correction | stated)
    return [
        *findings,
        Finding("gyro-bias", message, advice, "quarantined", stated if proven else {}, channels),
    ]


def _matrix(correction: Mapping[str, Any]) -> Floats:
    return np.asarray(axes_matrix(correction.get("gyro_axes", "xyz")) * correction.get("gyro_scale", 1))


def _candidates(stretches: list[Stretch]) -> list[_Candidate]:
    """The gyro as it is comes first."""
    rate = float(np.median([np.sqrt((one.points[3:] ** 2).sum(0).mean()) for one in stretches]))
    slowest, fastest = _PLAUSIBLE_RAD_S
    scales = [scale for scale in _SCALES if scale != 1 and slowest < rate * scale < fastest]
    matrices = np.array([*_AXES, 0 * _SAME, *(scale * _SAME for scale in scales)])
    fit = misfit(stretches, matrices)
    logs = fit.logs().mean(0)
    found = [
        _Candidate("axes" if odd else "sound", axes, log, odd)
        for axes, log, odd in zip(_AXES, logs, _ODDNESS, strict=False)
    ]
    found.append(_Candidate("unrelated", 0 * _SAME, logs[len(_AXES)], 3.5))
    level = float(np.median(fit.gravity[:, 0]))
    if level > 0 and gravity.is_plainly_wrong(level / GRAVITY) and fit.gravity[:, 0].std() < 0.06 * level:
        # A gyro that is wrong can turn gravity to any size, but then another wiring leaves less residual.
        residuals = np.log(fit.squares + 1e-3).mean(0) / 2
        log = fit.logs(level)[:, 0].mean() + 2 * (residuals[0] - residuals.min())
        found.append(_Candidate("accel", _SAME, log, 1.5, gravity.rounded_scale(GRAVITY / level)))
    if not scales:
        return found
    by_scale = logs[len(_AXES) + 1 :]
    best, least = _finer_scale(stretches, scales[int(by_scale.argmin())])
    # Of the scales, the best and those far from it are rivals.
    for scale, log in [
        (best, least),
        *((s, x) for s, x in zip(scales, by_scale, strict=True) if not 0.55 < s / best < 1.8),
    ]:
        if not 1 / 1.3 < scale < 1.3:
            # If the gyro as it is cannot be a limb's, one factor is no odder than another.
            odd = 0.5 + min(abs(np.log2(scale)), 3) if slowest < rate < fastest else 1
            found.append(_Candidate("scale", scale * _SAME, log, odd, scale))
    return found


def _finer_scale(stretches: list[Stretch], rough: float) -> tuple[float, float]:
    """The best scale near `rough`, and its residual. A usual one wins if it fits nearly as well."""
    usual = _USUAL_SCALES[np.abs(np.log(_USUAL_SCALES / rough)) < 0.5]
    scales = np.concatenate((usual, rough * np.geomspace(0.75, 1 / 0.75, 11)))
    logs = misfit(stretches, scales[:, None, None] * _SAME).logs().mean(0)
    best = float(scales[logs.argmin()])
    apart = np.abs(np.log(scales / best))
    # The fit is some 10 % off even on a sound gyro, and more where the residual hardly changes.
    is_as_good = (apart < _ROUNDED_WITHIN) | (
        (apart < 2.5 * _ROUNDED_WITHIN) & (logs - logs.min() < _AS_GOOD)
    )
    if is_as_good[: len(usual)].any():
        best = float(scales[np.where(is_as_good, apart, np.inf)[: len(usual)].argmin()])
    return best, float(logs.min())


def _wiring(
    lively: list[Stretch], moving: list[Stretch], bias: Floats | None, passes: Passes
) -> list[Finding]:
    candidates = _candidates(lively)
    best, *rivals = sorted(candidates, key=lambda one: one.cost)
    sound = candidates[0]
    if sound.cost - best.cost < _LEAST_GAIN:
        return []
    gain = sound.log_residual - best.log_residual
    is_slow = lively[0].window.rate_hz < _SURE_FROM_HZ
    lead = _CLEAR_LEAD * (2.5 if is_slow and best.kind == "scale" else 1)  # aliasing hides part of a turn
    close = [one for one in rivals if one.cost - best.cost < lead and one is not sound]
    finding = _named(best, float(np.exp(gain)))
    if finding is None or any(one.kind != best.kind for one in close):
        finding = _symptom("no one correction is clearly the best")
    elif not _helps_throughout(moving, best):
        finding = _symptom("the fault comes and goes")
    elif not passes(
        {**finding.correction, **({} if bias is None else {"gyro_bias": _matrix(finding.correction) @ bias})}
    ):
        finding = _symptom("no change of its axes or scale makes the recording pass")
    elif close:
        what = (
            "axes are wrong, and several orders or signs fit"
            if best.kind == "axes"
            else "scale is wrong, and several factors fit"
        )
        finding = replace(
            finding,
            message=f"the gyro's {what} alike",
            advice=_TURN_IT,
            correction={"rough_gyro_scale": round(float(best.scale), 4)} if best.kind == "scale" else {},
            channels=_GYRO,
        )
    if is_slow and gain < 2 * _SURE_GAIN:
        return [_suspected(finding, "At this sample rate, aliasing of fast motion can look the same.")]
    return [finding if gain >= _SURE_GAIN else _suspected(finding, "The gain is small.")]


def _helps_throughout(moving: list[Stretch], candidate: _Candidate) -> bool:
    """Each third of the recording is fitted by itself, so that one cannot outvote the others."""
    some = spread(moving, 12)
    for third in (some[len(some) * part // 3 : len(some) * (part + 1) // 3] for part in range(3)):
        if third and candidate.kind != "accel":
            before, after = misfit(third, np.array([_SAME, candidate.matrix])).logs().mean(0)
            if after - before > _HARM:
                return False
    return True


def _named(candidate: _Candidate, gain: float) -> Finding | None:
    if candidate.kind == "axes":
        return _axes_finding(candidate.matrix, gain)
    if candidate.kind == "accel":
        scale = candidate.scale  # an odd one is as likely the work of clipping or wrap-round
        return gravity.scale_finding(scale) if gravity.is_usual(scale) else gravity.unexplained(1 / scale)
    return scale_finding(candidate.scale) if candidate.kind == "scale" else None


def _symptom(why: str) -> Finding:
    message = f"the gyro does not match the accelerometer, and {why}"
    return Finding("gyro-mismatch", message, _TURN_IT, "quarantined", channels=_GYRO)


def _suspected(finding: Finding, doubt: str) -> Finding:
    advice = f"{doubt} {_TURN_IT}"
    return replace(
        finding, state="review", message=f"perhaps {finding.message}", advice=advice, correction={}
    )


def _axes_finding(axes: Floats, gain: float) -> Finding:
    sources = np.abs(axes).argmax(1)
    right = [
        ("-" if row.min() < 0 else "") + "xyz"[source] for row, source in zip(axes, sources, strict=True)
    ]
    moved = [name for name, source in zip("xyz", sources, strict=True) if name != "xyz"[source]]
    negated = sorted(name[1] for name in right if name[0] == "-")
    faults = []
    if moved:
        faults.append(
            f"{' and '.join(moved)} axes are swapped" if len(moved) == 2 else "axes are out of order"
        )
    if negated:
        names = (
            "axes are all"
            if len(negated) == 3
            else f"{' and '.join(negated)} {'axes are' if negated[1:] else 'axis is'}"
        )
        faults.append(f"{names} negated")
    return Finding(
        "gyro-axes-swapped" if moved else "gyro-axes-negated",
        f"the gyro's {', and its '.join(faults)}: corrected, it fits {gain:.1f} times better",
        f"Replace the gyro's (x, y, z) by ({', '.join(right)}). That trusts the accelerometer's axes.",
        "quarantined",
        {"gyro_axes": right},
        tuple(f"g{axis}" for axis, name in zip("xyz", right, strict=True) if name != axis),
    )


def rounded(scale: float) -> float:
    """The usual scale that lies near, if there is one."""
    apart = np.abs(np.log(_USUAL_SCALES / scale))
    return float(_USUAL_SCALES[apart.argmin()]) if apart.min() < _ROUNDED_WITHIN else scale


def scale_finding(scale: float) -> Finding:
    for exact, message, advice in (
        (_DEGREE, "the gyro is in °/s, and was read as rad/s", "Read it as °/s."),
        (1 / _DEGREE, "the gyro is in rad/s, and was converted as if it were °/s", "Read it as rad/s."),
    ):
        if abs(np.log(scale / exact)) < _UNITS_WITHIN:
            return Finding("gyro-units", message, advice, "quarantined", {"gyro_scale": exact}, _GYRO)
    scale = float(f"{scale:.4g}")
    message = f"the gyro's scale is wrong: it reads about {1 / scale:.3g} times the true rate"
    advice = f"Multiply it by {scale:.3g}, and check that the driver assumes the range that is set."
    return Finding("gyro-scale", message, advice, "quarantined", {"gyro_scale": scale}, _GYRO)
