"""Pools the estimates of a gyro's wrong scale over the sensors of one body, which one driver reads.

A leg's fit is often a fifth off, since the pivot itself travels. Several sensors err in different ways.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from s2s_host._audit.result import Audit
from s2s_host._audit.wiring import rounded, scale_finding

_LEAST_SENSORS = 3
_ALIKE = 0.45  # in the logarithm: estimates this near their median can be of one mistake
_ROUGHLY_ALIKE = 0.75  # the same for an estimate that was too rough to be offered
_LEAST_FACTOR = 3  # smaller mistakes lie too near each other to be told apart so


def pooled(audits: Sequence[Audit]) -> list[Audit]:
    found = [one for audit in audits for one in audit.findings if one.code == "gyro-scale" and one.correction]
    logs = np.log([one.correction.get("gyro_scale") or one.correction["rough_gyro_scale"] for one in found])
    if len(logs) < _LEAST_SENSORS or abs(np.median(logs)) < np.log(_LEAST_FACTOR):
        return list(audits)
    reach = np.array([_ALIKE if "gyro_scale" in one.correction else _ROUGHLY_ALIKE for one in found])
    is_alike = np.abs(logs - np.median(logs)) < reach
    if is_alike.sum() < _LEAST_SENSORS:
        return list(audits)
    shared = scale_finding(rounded(float(np.exp(logs[is_alike].mean()))))
    shared = replace(shared, message=f"{shared.message}, going by {is_alike.sum()} sensors on this body")
    alike = list(compress(found, is_alike))
    return [
        replace(audit, findings=[shared if one in alike else one for one in audit.findings])
        for audit in audits
    ]
