"""Hands one stream's windows to the reference, under the laws that its header names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from s2s_host._core.provenance import Header, Status
from s2s_host._core.signals import BoardSetup, BoardVerdict, BoardWindow
from s2s_host._core.verdict import Verdict
from s2s_host._laws.agreement import Agreement, Rejudge
from s2s_host._laws.versions import UnknownLaws, laws_of
from s2s_host._stream.messages import Malformed, Signed, parse_window


class Checker(Protocol):
    def check(self, sequence: int, window: BoardWindow, signed: BoardVerdict, /) -> Agreement: ...


# From a version of the laws and a set-up. Raises UnknownLaws, or ValueError for a bad set-up.
MakeChecker = Callable[[int, BoardSetup], Checker]


def reference_checker(laws_version: int, setup: BoardSetup) -> Checker:
    return Rejudge(laws_of(laws_version), setup)


@dataclass(frozen=True)
class Judgement:
    status: Status
    reason: str
    window: BoardWindow | None = None
    signed: BoardVerdict | None = None
    verdict: Verdict | None = None


class Judge:
    def __init__(self, header: Header, make_checker: MakeChecker) -> None:
        self._header = header
        self._make_checker = make_checker
        self._checker: Checker | None = None

    def judge(self, sequence: int, frame: Signed) -> Judgement:
        header = self._header
        try:
            window, signed = parse_window(frame, header.setup)
        except Malformed as error:
            return Judgement(Status.DISAGREEING, f"window {sequence} is signed, but {error}")
        try:
            self._checker = self._checker or self._make_checker(header.laws_version, header.setup)
        except UnknownLaws:
            reason = (
                f"the board used version {header.laws_version} of the laws, unknown here: update s2s-host"
            )
            return Judgement(Status.UNKNOWN_LAWS, reason, window, signed)
        except ValueError as error:
            reason = f"the set-up in the header cannot be judged: {str(error)[:200]!a}"
            return Judgement(Status.DISAGREEING, reason, window, signed)
        agreement = self._checker.check(sequence, window, signed)
        reason = agreement.reason
        if agreement.status is Status.DISAGREEING:
            reason = f"window {sequence} is correctly signed, but the reference disagrees: {reason}"
        return Judgement(agreement.status, reason, window, signed, agreement.verdict)
