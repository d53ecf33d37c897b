"""A team's own bar for its data, from a TOML file."""

import math
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from s2s_host._audit.recording import READY_SHARE, is_usable, with_findings
from s2s_host._audit.result import Audit
from s2s_host._core.recording import Finding, Window
from s2s_host._core.verdict import USABLE_TIERS
from s2s_host._core.words import counted
from s2s_host._laws.v1 import limits

VERSION = 1
_RATE_SLACK = 0.99  # no clock keeps its nominal rate exactly
_MOST_BYTES = 64 * 1024


@dataclass(frozen=True)
class Contract:
    min_tier: str = "BRONZE"
    required_laws: tuple[str, ...] = ()
    min_usable_share: float = READY_SHARE
    min_imu_rate_hz: float = 0.0
    min_emg_rate_hz: float = 0.0
    signed: bool = False

    def accepts(self, window: Window) -> bool:
        passed = window.verdict.laws_that("passed")
        return is_usable(window, self.min_tier) and all(law in passed for law in self.required_laws)

    def apply(self, audit: Audit) -> Audit:
        """A breach quarantines, and only windows that meet the bar count as usable."""
        advice = "Record it again to the contract's terms."
        breaches = [Finding(code, message, advice, "quarantined") for code, message in self._breaches(audit)]
        return with_findings(audit, breaches, self.accepts)

    def _breaches(self, audit: Audit) -> Iterator[tuple[str, str]]:
        reading, signed = audit.loaded.reading, audit.loaded.signed
        # No window of a miswired recording is usable, whatever its tier.
        count, total = sum(map(self.accepts, audit.windows)) if audit.usable_s else 0, len(audit.windows)
        if count / max(total, 1) < self.min_usable_share:
            laws = f" and passing {', '.join(self.required_laws)}" if self.required_laws else ""
            bar = f"{100 * self.min_usable_share:g} % of windows usable, at {self.min_tier} or better{laws}"
            yield "contract-share", f"the contract wants {bar}; it has {count} of {counted(total, 'window')}"
        for sensor, rate_hz, least_hz in (
            ("IMU", reading.rate_hz, self.min_imu_rate_hz),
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
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise ValueError("it is too large to be a contract")
        return _contract(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise ValueError(f"cannot read the contract {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"the contract {path} is not valid TOML: {error}") from None
    except ValueError as error:
        raise ValueError(f"the contract {path} cannot be used: {error}") from None


def _contract(terms: dict[str, Any]) -> Contract:
    version = terms.pop("version", None)
    if version is None:
        raise ValueError(f"it must start with `version = {VERSION}`")
    if type(version) is not int or version != VERSION:
        raise ValueError(f"it has version {version!r}, and this s2s-host reads version {VERSION}")
    known = [field.name for field in fields(Contract)]
    if unknown := [key for key in terms if key not in known]:
        raise ValueError(f"unknown key {unknown[0]!r}; the keys are version, {', '.join(known)}")
    terms = vars(Contract()) | terms
    tier, laws = str(terms["min_tier"]).upper(), terms["required_laws"]
    if tier not in USABLE_TIERS:
        raise ValueError(f"min_tier must be one of {', '.join(reversed(USABLE_TIERS))}")
    if not isinstance(laws, list | tuple) or any(law not in limits.LAWS for law in laws):
        raise ValueError(f"required_laws must be a list drawn from {', '.join(limits.LAWS)}")
    if not isinstance(terms["signed"], bool):
        raise ValueError("signed must be true or false")
    if not _is_number(terms["min_usable_share"]) or terms["min_usable_share"] > 1:
        raise ValueError("min_usable_share must be a number from 0 to 1")
    for key in ("min_imu_rate_hz", "min_emg_rate_hz"):
        if not _is_number(terms[key]):
            raise ValueError(f"{key} must be a number of samples a second")
    terms.update(min_tier=tier, required_laws=tuple(laws))
    return Contract(**terms)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf
