"""Evidence of a miswired gyro, gathered over windows, from the fits of `rigid`.

With c(a, b) = 2 (a - b) / (a + b), and everything in thousandths, each rival wiring has

    drift    = c(strict residual, residual)
    gain     = c(own residual, rival's residual)
               + k · (min(own drift, a cap) - min(rival's drift, a higher cap))
               + k' · (own error of gravity - rival's error of gravity) - a toll
    evidence = max(0, 4/5 of the evidence before + gain)

This is Page's cumulative sum (1954), with a leak. The evidence and `miswiring` stay among the measurements
from one window to the next.
"""

from micropython import const

from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import largest, offset
from s2s.laws.rigid import RIVALS, Fit
from s2s.laws.workspace import Workspace
from s2s.limits import (
    DRIFT_WEIGHT_PERCENT,
    GRAVITY_ERROR_MOST_MM_S2,
    GRAVITY_WEIGHT_PERCENT,
    MISWIRED_ABOVE,
    MISWIRED_UNTIL,
    OWN_DRIFT_MOST,
    RIVAL_DRIFT_MOST,
    WIRING_EVIDENCE_MOST,
    WIRING_FORCE_MOST_MM_S2,
    WIRING_GAIN_MOST,
    WIRING_KEPT_PERCENT,
    WIRING_TOLL,
    Measurement,
)
from s2s.window import zeros

_MOST_CONTRAST = const(2000)


def _contrast(a: int, b: int) -> int:
    return int(muldiv(a, 2 * _MOST_CONTRAST, a + b)) - _MOST_CONTRAST


def _cost(fit: Fit, drift_most: int) -> int:
    """The terms of the gain that belong to one wiring, times 100."""
    drift = min(_contrast(fit.strict, fit.residual), drift_most)
    error = min(fit.gravity_error, GRAVITY_ERROR_MOST_MM_S2)
    return drift * DRIFT_WEIGHT_PERCENT + error * GRAVITY_WEIGHT_PERCENT


def _lower_to(ceiling: int, row: memoryview) -> None:
    """All come down together, so that the best rival keeps its lead."""
    offset(row, row, RIVALS, min(0, ceiling - row[largest(row, 0, RIVALS)]))


class Wiring:
    def __init__(self, space: Workspace, own: Fit, rivals: list[Fit]) -> None:
        self._values, self._own, self._rivals = space.values, own, rivals
        self._evidence = memoryview(space.values)[Measurement.wiring_evidence_0 :]
        self._gains = memoryview(zeros("i", RIVALS))

    def measure(self, moving: bool) -> None:
        """The fits are this window's only if it is moving."""
        evidence, gains = self._evidence, self._gains
        counts = moving and self._values[Measurement.force_error_mm_s2] <= WIRING_FORCE_MOST_MM_S2
        if counts:
            self._find_gains()
        for i in range(RIVALS):
            kept = (evidence[i] * WIRING_KEPT_PERCENT + 50) // 100
            evidence[i] = kept + gains[i] if counts else kept
        _lower_to(WIRING_EVIDENCE_MOST, evidence)
        for i in range(RIVALS):
            if evidence[i] < 0:
                evidence[i] = 0
        self._values[Measurement.miswiring] = self._accused(self._values[Measurement.miswiring])

    def _find_gains(self) -> None:
        own, gains = self._own, self._gains
        own_cost = _cost(own, OWN_DRIFT_MOST)
        for i in range(RIVALS):
            rival = self._rivals[i]
            saved = (own_cost - _cost(rival, RIVAL_DRIFT_MOST) + 50) // 100
            gains[i] = _contrast(own.residual, rival.residual) + saved - WIRING_TOLL
        _lower_to(WIRING_GAIN_MOST, gains)

    def _accused(self, before: int) -> int:
        evidence = self._evidence
        best: int = largest(evidence, 0, RIVALS)
        held = evidence[before - 1] if before else 0
        if held > MISWIRED_UNTIL and evidence[best] - held <= MISWIRED_UNTIL:
            return before
        return best + 1 if evidence[best] > MISWIRED_ABOVE else 0
