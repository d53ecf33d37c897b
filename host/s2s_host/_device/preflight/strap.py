"""The pre-flight check that the sensor stayed put on the limb during the movement."""

from dataclasses import replace

from s2s_host._dataset.model import Span
from s2s_host._dataset.mounting import change
from s2s_host._dataset.mounting.lever import fit
from s2s_host._dataset.mounting.swings import swings
from s2s_host._device.preflight.result import Outcome, failed, not_checked, passed
from s2s_host._signals import Signals

# Wider apart than in an audit, which has more windows. Between the two, it cannot be told.
_HELD_DEG, _TURNED_DEG = 20.0, 30.0


def strap(signals: Signals, spans: list[Span]) -> Outcome:
    """Compares the direction of the lever arm in the two halves of the movement."""
    unclear = not_checked("the movement did not keep to one pivot well enough to tell")
    if (found := swings(signals, spans)) is None:
        return unclear
    first, second = fit(found[: len(found) // 2]), fit(found[len(found) // 2 :])
    if first is None or second is None:
        return unclear
    if (angle_deg := change.degrees_apart(first.arm_m, second.arm_m)) < _HELD_DEG:
        return passed(f"the lever arm kept its direction to {angle_deg:.0f}°")
    # An audit wants longer spells since the activity may change. Here one movement is repeated.
    seen = change.between(*(replace(half, windows=change.LEAST_WINDOWS) for half in (first, second)))
    if seen and seen.kind == "turned" and seen.size >= _TURNED_DEG:
        advice = "Tighten the strap, and run it again with the same movement throughout."
        return failed(f"the sensor turned on the limb by about {seen.size:.0f}°", advice)
    return unclear
