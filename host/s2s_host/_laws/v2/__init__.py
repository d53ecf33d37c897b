"""Version 2 of the laws, in full precision: version 1, with memory, a status for each channel, and a limb.

`measure` turns a window into measurements. Each module in `PARTS` opens with its equations, then gives
its limits, and ends with the amendment that it makes to the tables of version 1.
"""

from collections.abc import Mapping
from dataclasses import replace

from s2s_host._laws import v1
from s2s_host._laws.v2 import axes, emg, heartbeat, lead, limb, measure, wiring
from s2s_host._laws.v2.amendment import amended

PARTS = (axes, emg, wiring, limb, lead, heartbeat)
_AMENDMENTS = [part.AMENDMENT for part in PARTS]
_ALLOWANCES: dict[str, tuple[float, float]] = {
    name: pair for amendment in _AMENDMENTS for name, pair in amendment.allowances.items()
}


def _allowance(name: str, values: Mapping[str, float]) -> float:
    if name not in _ALLOWANCES:
        return v1.LAWS.allowance(name, values)
    absolute, share = _ALLOWANCES[name]
    return absolute + share * abs(values[name])


LAWS = replace(
    amended(v1.LAWS, _AMENDMENTS),
    version=2,
    memory_windows=1,
    measure=measure.measure,
    estimates=measure.estimates,
    allowance=_allowance,
    check_setup=emg.check_setup,
    limits_digests=("382083f95a6c28c694f1c0a53ce5607b31da559e0988b60275ee35a16a01809b",),
)
