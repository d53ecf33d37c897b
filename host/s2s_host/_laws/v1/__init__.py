"""Version 1 of the laws, in full precision. Released: its limits and formulas stay as they are for good.

`measure` turns a window into measurements, `limits` holds the tables that grade them, and `tolerances` says
how closely a board must agree.
"""

from s2s_host._laws.lawset import LawSet
from s2s_host._laws.v1 import limits, measure, tolerances

LAWS = LawSet(
    version=1,
    laws=limits.LAWS,
    measurements=limits.MEASUREMENTS,
    remembered=limits.REMEMBERED,
    memory_windows=limits.MEMORY_WINDOWS,
    checks=limits.CHECKS,
    evidence=limits.EVIDENCE,
    domain_rules=limits.DOMAIN_RULES,
    bounce_percent=limits.BOUNCE_SCALE_PERCENT,
    gold_needs_all=limits.GOLD_NEEDS_ALL,
    silver_needs_any=limits.SILVER_NEEDS_ANY,
    score_bands=limits.SCORE_BANDS,
    measure=measure.measure,
    estimates=measure.estimates,
    allowance=tolerances.allowance,
    choice_allowances=tolerances.CHOICES,
    check_setup=tolerances.check_setup,
    limits_digests=(
        "ea45557c812319824282b7d9fd7aa3f8d93cfbbc270d9b35facda5bea91f941c",
        "d5d7002becd96d06a0ca1aa8da4c545894e316e2a69124bf8b20d7365a5e2842",  # the first, as flashed
        "9afcad718a27d6d78cebc1ee483589e22207972f0b60edfc10913d22ab9dd1b9",
    ),
)
