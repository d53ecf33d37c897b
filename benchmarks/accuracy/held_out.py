"""Scores each source under limits that were chosen without it.

Most limits follow from physics. Those below were placed by looking at the corpus, so here they are placed
again, by rule, on the other sources alone.
"""

import numpy as np

FITTED = ("splice", "gravity", "uncoupled", "negated", "swapped")
SHARE_BEYOND = 0.003  # of the other sources' real windows, for each limit


def readings(case, result):
    """Whether a check that is not fitted failed, and the fitted checks' values, with higher being worse."""
    checks = [check for details in result["law_details"].values() for check in details["checks"]]
    planted = case.segment in ("shank", "foot")
    values = {
        (check["code"], planted and check["code"] == "negated"): check["value"]
        * (1 if check["bound"] == "at most" else -1)
        for check in checks
        if check["code"] in FITTED
    }
    return any(check["failed"] for check in checks if check["code"] not in FITTED), values


def limits_without(source, real):
    """`real` pairs each real window's source with its readings."""
    others = [values for other, (_, values) in real if other != source]
    keys = {key for values in others for key in values}
    return {key: np.quantile([v[key] for v in others if key in v], 1 - SHARE_BEYOND) for key in keys}


def accepts(limits, reading):
    failed, values = reading
    return not failed and all(value <= limits[key] for key, value in values.items())
