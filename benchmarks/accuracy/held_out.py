"""Scores each source under limits that were chosen without it.

Most limits follow from physics. Those below were placed by looking at the corpus, so here they are placed
again, by rule, on the other sources alone. The limits that version 2 adds are held out in benchmarks/laws.
"""

from typing import NamedTuple

import numpy as np

FITTED = ("splice", "gravity", "uncoupled", "negated", "swapped")
SHARE_BEYOND = 0.003  # of the other sources' real windows, for each limit


class Reading(NamedTuple):
    failed: frozenset[str]  # the codes of the checks
    fitted: dict  # the fitted checks' values, with higher being worse


def readings(case, result):
    checks = [check for details in result["law_details"].values() for check in details["checks"]]
    planted = case.segment in ("shank", "foot")
    values = {
        (check["code"], planted and check["code"] == "negated"): check["value"]
        * (1 if check["bound"] == "at most" else -1)
        for check in checks
        if check["code"] in FITTED
    }
    return Reading(frozenset(check["code"] for check in checks if check["failed"]), values)


def limits_without(source, real):
    """`real` pairs each real window's source with its readings."""
    others = [values for other, (_, values) in real if other != source]
    keys = {key for values in others for key in values}
    return {key: np.quantile([v[key] for v in others if key in v], 1 - SHARE_BEYOND) for key in keys}


def accepts(limits, reading):
    failed, values = reading
    return failed.issubset(FITTED) and all(value <= limits[key] for key, value in values.items())
