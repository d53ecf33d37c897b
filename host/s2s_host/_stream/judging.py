"""Hands one stream's windows to the reference."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from s2s_host._core.provenance import Header, Status
from s2s_host._core.signals import BoardSetup, BoardVerdict, BoardWindow
from s2s_host._stream.messages import Malformed, Signed, parse_window

_STATES = {"agrees": Status.VERIFIED, "unchecked": Status.UNCHECKED, "disagrees": Status.DISAGREEING}


class Checker(Protocol):
    def check(self, sequence: int, window: BoardWindow, verdict: BoardVerdict) -> Any:
        """Return an Agreement."""


# From a laws version and a set-up. Raises LookupError for unknown laws and ValueError for a bad set-up.
MakeChecker = Callable[[int, BoardSetup], Checker]


def load_reference() -> None:
    """Import it now. At the first window that would stall a take, and on several threads at once."""
    import_module("s2s_host._laws.agreement")


def reference_checker(laws_version: int, setup: BoardSetup) -> Checker:
    from s2s_host._laws.agreement import Rejudge, UnknownLaws

    try:
        checker: Checker = Rejudge(laws_version, setup)
    except UnknownLaws as error:
        raise LookupError(laws_version) from error
    return checker


@dataclass(frozen=True)
class Judgement:
    status: Status
    reason: str
    window: BoardWindow | None = None
    verdict: BoardVerdict | None = None
    result: dict[str, Any] | None = None


class Judge:
    def __init__(self, header: Header, make_checker: MakeChecker) -> None:
        self._header = header
        self._make_checker = make_checker
        self._checker: Checker | None = None

    def judge(self, sequence: int, signed: Signed) -> Judgement:
        header = self._header
        try:
            window, verdict = parse_window(signed, header.setup)
        except Malformed as error:
            return Judgement(Status.DISAGREEING, f"window {sequence} is signed, but {error}")
        try:
            self._checker = self._checker or self._make_checker(header.laws_version, header.setup)
        except LookupError:
            reason = (
                f"the board used version {header.laws_version} of the laws, unknown here: update s2s-host"
            )
            return Judgement(Status.UNKNOWN_LAWS, reason, window, verdict)
        except ValueError as error:
            reason = f"the set-up in the header cannot be judged: {str(error)[:200]!a}"
            return Judgement(Status.DISAGREEING, reason, window, verdict)
        agreement = self._checker.check(sequence, window, verdict)
        status, reason = _STATES[agreement.state], agreement.reason
        if status is Status.DISAGREEING:
            reason = f"window {sequence} is correctly signed, but the reference disagrees: {reason}"
        return Judgement(
            status, "" if status is Status.VERIFIED else reason, window, verdict, agreement.result
        )
