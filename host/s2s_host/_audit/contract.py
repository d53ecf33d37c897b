"""A team's own bar for its data, from a TOML file."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from s2s_host._audit.failures import READY_SHARE
from s2s_host._audit.recording import is_usable, with_findings
from s2s_host._audit.result import Audit
from s2s_host._core.recording import Finding, Window
from s2s_host._core.schema import Bool, MustBe, Then, load_toml, one_of
from s2s_host._core.verdict import USABLE_TIERS
from s2s_host._core.words import counted
from s2s_host._laws.v1 import limits
from s2s_host._laws.versions import laws_of

VERSION = 1
_RATE_SLACK = 0.99  # no clock keeps its nominal rate exactly

_RateHz = Annotated[float, MustBe("a number of samples a second", ge=0, allow_inf_nan=False)]


def _released(version: int) -> int:
    return laws_of(version).version


@dataclass(frozen=True)
class Contract:
    min_tier: Annotated[str, Then(str.upper), one_of(*reversed(USABLE_TIERS))] = "BRONZE"
    required_laws: tuple[Annotated[str, one_of(*limits.LAWS)], ...] = ()
    min_usable_share: Annotated[float, MustBe("a number from 0 to 1", ge=0, le=1)] = READY_SHARE
    min_imu_rate_hz: _RateHz = 0.0
    min_emg_rate_hz: _RateHz = 0.0
    signed: Bool = False
    # Judges the windows, whichever version a board signed with. A take still verifies under its own.
    laws_version: Annotated[int, MustBe("a whole number"), Then(_released)] | None = None

    def terms(self) -> dict[str, Any]:
        """For a certificate, which names the version of the laws itself."""
        return {name: term for name, term in asdict(self).items() if name != "laws_version"}

    def accepts(self, window: Window) -> bool:
        passed = window.verdict.laws_that("passed")
        return is_usable(window, self.min_tier) and all(law in passed for law in self.required_laws)

    def apply(self, audit: Audit) -> Audit:
        """A breach quarantines, and only windows that meet the bar count as usable."""
        advice = "Record it again to the contract's terms."
        breaches = [Finding(code, message, advice, "quarantined") for code, message in self._breaches(audit)]
        return with_findings(audit, breaches, self.accepts)

    def _breaches(self, audit: Audit) -> Iterator[tuple[str, str]]:
        reading, signed = audit.recording.reading, audit.recording.provenance
        # No window of a miswired recording is usable, whatever its tier.
        count, total = sum(map(self.accepts, audit.windows)) if audit.usable_s else 0, len(audit.windows)
        if count / max(total, 1) < self.min_usable_share:
            laws = f" and passing {', '.join(self.required_laws)}" if self.required_laws else ""
            bar = f"{100 * self.min_usable_share:g} % of windows usable, at {self.min_tier} or better{laws}"
            yield "contract-share", f"the contract wants {bar}; it has {count} of {counted(total, 'window')}"
        for sensor, rate_hz, least_hz in (
            ("IMU", 0.0 if audit.recording.signals.keypoints else reading.rate_hz, self.min_imu_rate_hz),
            ("EMG", reading.emg_rate_hz or 0.0, self.min_emg_rate_hz),
        ):
            if rate_hz < _RATE_SLACK * least_hz:
                found = f"it is at {rate_hz:.4g} Hz" if rate_hz else "there is none"
                yield "contract-rate", f"the contract wants {sensor} data at {least_hz:g} Hz or more; {found}"
        if self.signed and not (signed and signed.summary.ok):
            found = "this one does not verify" if signed else "no sensor signed this one"
            yield "contract-signed", f"the contract wants a recording signed by a trusted sensor; {found}"


def read_contract(path: Path) -> Contract:
    """Raises ValueError, naming the file and the cause."""
    return load_toml(path, Contract, VERSION, f"the contract {path}")
