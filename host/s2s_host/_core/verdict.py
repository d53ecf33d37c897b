"""What the laws say of one window. It becomes a dictionary only at the public edge."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

Outcome = Literal["skipped", "passed", "failed"]

USABLE_TIERS = ("GOLD", "SILVER", "BRONZE")
TIERS = (*USABLE_TIERS, "REJECTED", "UNVERIFIED")  # the best first
# A board signs a tier or an outcome as its place in these.
SIGNED_TIERS = TIERS[::-1]
OUTCOMES: tuple[Outcome, ...] = ("skipped", "passed", "failed")
# Likewise a channel's status.
CHANNEL_STATUSES = ("absent", "sound", "stuck", "copied", "wrapped", "flat", "saturated", "hum", "noise")

# By the end of a measurement's name: its divisor and unit for people.
_UNITS = {
    "_permille": (10, "%"),
    "_percent": (100, "times"),
    "_mm_s2": (1000, "m/s²"),
    "_mrad_s": (1000, "rad/s"),
    "_m_s3": (1, "m/s³"),
}


def at_least(tier: str) -> tuple[str, ...]:
    return TIERS[: TIERS.index(tier) + 1]


@cache
def _for_people(measurement: str) -> tuple[str, int, str]:
    ending = next((ending for ending in _UNITS if measurement.endswith(ending)), "")
    return (measurement.removesuffix(ending), *_UNITS.get(ending, (1, "")))


class CheckResult(NamedTuple):
    """One measurement, held against its limit."""

    code: str
    measurement: str
    value: int  # in the unit that ends the measurement's name
    limit: int
    is_ceiling: bool
    strain: int  # 0 at the ideal, 1000 at the limit, and more beyond it
    failed: bool

    def to_dict(self) -> dict[str, Any]:
        name, divisor, unit = _for_people(self.measurement)
        return {
            "code": self.code,
            "measurement": name,
            "value": self.value / divisor,
            "limit": self.limit / divisor,
            "unit": unit,
            "bound": "at most" if self.is_ceiling else "at least",
            "failed": self.failed,
        }


@dataclass(frozen=True, slots=True)
class LawResult:
    outcome: Outcome
    reason: str
    advice: str = ""
    checks: tuple[CheckResult, ...] = ()  # failures first, then the nearest to its limit
    # What the law found out besides, such as "tremor_hz". None where the evidence is too weak for a figure.
    estimates: Mapping[str, float | None] = field(default_factory=dict)
    lacks: tuple[str, ...] = ()  # it passed, but without these signs, which GOLD needs

    def to_dict(self) -> dict[str, Any]:
        checks = [check.to_dict() for check in self.checks]
        worst = {key: checks[0][key] for key in ("measurement", "value", "limit", "unit")} if checks else {}
        words = {"outcome": self.outcome, "reason": self.reason, "advice": self.advice}
        lacks = {"lacks": list(self.lacks)} if self.lacks else {}
        return {**words, **worst, **lacks, **self.estimates, "checks": checks}


@dataclass(frozen=True, slots=True)
class Verdict:
    tier: str
    score: int
    domain: str | None  # None if the window could not be measured
    segment: str
    laws: Mapping[str, LawResult]
    # The status of each channel that is there, `ax` to `gz` and `emg0` on. Version 1 of the laws gives none.
    channels: Mapping[str, str] = field(default_factory=dict)
    laws_version: int = 1
    # A failed check that names a bad axis, or draws on earlier windows. Other failures are then its symptoms.
    lasting_cause: CheckResult | None = None

    @property
    def cause(self) -> CheckResult | None:
        """The failed check that best explains a rejection."""
        return self.lasting_cause or next((check for check in self.checks() if check.failed), None)

    def failures(self) -> dict[str, CheckResult]:
        """What to tell people, by law: the lasting cause alone, or else the first failure of each law."""
        if lasting := self.lasting_cause:
            return {name: lasting for name, law in self.laws.items() if lasting in law.checks}
        return {name: self.laws[name].checks[0] for name in self.laws_that("failed")}

    def bad_channels(self) -> dict[str, str]:
        return {name: status for name, status in self.channels.items() if status != "sound"}

    def laws_that(self, outcome: Outcome) -> list[str]:
        return [name for name, law in self.laws.items() if law.outcome == outcome]

    def checks(self) -> Iterator[CheckResult]:
        return (check for law in self.laws.values() for check in law.checks)

    def failed_codes(self) -> list[str]:
        """In the order of the laws, which puts a cause before its effects."""
        failing = (law for law in self.laws.values() if law.outcome == "failed")
        return [check.code for law in failing for check in law.checks if check.failed]

    def to_dict(self) -> dict[str, Any]:
        """As `certify` returns it."""
        details = {name: law.to_dict() for name, law in self.laws.items()}
        if self.channels:
            details["signal_integrity"]["channels"] = dict(self.channels)
        return {
            "tier": self.tier,
            "physical_law_score": self.score,
            "laws_passed": self.laws_that("passed"),
            "laws_failed": self.laws_that("failed"),
            "laws_skipped": self.laws_that("skipped"),
            "law_details": details,
            "domain": self.domain,
            "segment": self.segment,
        }
