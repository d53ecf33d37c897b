"""Which windows may leave for training. `export` and every dataset ask here, so they agree with `check`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from s2s_host._audit import trust
from s2s_host._core.recording import Finding, Window
from s2s_host._core.verdict import USABLE_TIERS, at_least

Reason = Literal["unverified", "quarantined", "faulty", "below-min-tier"]


def spoiling(findings: Iterable[Finding]) -> Finding | None:
    """The first finding that quarantines every window.

    One about signatures or marks names its windows, and leaves the verified rest as good as they were.
    """
    return next((one for one in findings if one.state == "quarantined" and one.code not in trust.CODES), None)


@dataclass(frozen=True)
class Policy:
    min_tier: str | None = "BRONZE"  # None takes rejected windows too
    include_unverified: bool = False
    include_quarantined: bool = False

    def __post_init__(self) -> None:
        if self.min_tier not in (None, *USABLE_TIERS):
            tiers = ", ".join(USABLE_TIERS)
            raise ValueError(f"min_tier must be {tiers}, or None for every window, not {self.min_tier!r}")

    def reasons(self, windows: Iterable[Window], findings: Iterable[Finding]) -> list[Reason | None]:
        """Why each window of a recording with these findings is left out, or None if it is kept."""
        findings = list(findings)
        spoilt = spoiling(findings) is not None
        # A mended copy has no signatures, but keeps this finding of its original's.
        of_a_stranger = any(one.code == trust.UNKNOWN_KEY for one in findings)
        return [self._reason(window, spoilt, of_a_stranger) for window in windows]

    def _reason(self, window: Window, spoilt: bool, of_a_stranger: bool) -> Reason | None:
        unverified = not window.status.accepted if window.status else of_a_stranger
        if unverified and not self.include_unverified:
            return "unverified"
        if (window.marks or spoilt) and not self.include_quarantined:
            return "quarantined"
        if self.min_tier and window.faults and not self.include_quarantined:
            return "faulty"
        if self.min_tier and window.verdict.tier not in at_least(self.min_tier):
            return "below-min-tier"
        return None
