"""The outcome of one pre-flight check."""

from dataclasses import dataclass
from typing import Literal

State = Literal["passed", "warning", "failed", "not-checked"]


@dataclass(frozen=True)
class Outcome:
    state: State
    message: str
    advice: str = ""


def passed(message: str) -> Outcome:
    return Outcome("passed", message)


def warning(message: str, advice: str) -> Outcome:
    return Outcome("warning", message, advice)


def failed(message: str, advice: str) -> Outcome:
    return Outcome("failed", message, advice)


def not_checked(why: str) -> Outcome:
    return Outcome("not-checked", why)
