"""A mark that says a device was out of spec for a period."""

import math
from dataclasses import dataclass
from datetime import datetime

from s2s_host._core.schema import Hex32, Int, Timestamp

_LONGEST_REASON = 500


@dataclass(frozen=True)
class Mark:
    number: Int  # from 1, in the order they were made
    key_id: Hex32  # the identity of the device's key
    since: Timestamp | None  # None: the period has no start
    until: Timestamp | None  # not included; None: until further notice
    reason: str
    marked_at: Timestamp
    lifted_at: Timestamp | None = None
    lift_reason: str | None = None

    def __post_init__(self) -> None:
        since_s, until_s = self.bounds_s()
        if since_s >= until_s:
            raise ValueError(f"the period {self.period()} is empty: it must end after it starts")
        for reason in (self.reason, self.lift_reason):
            if reason is not None and (not reason.strip() or len(reason) > _LONGEST_REASON):
                raise ValueError(f"a reason is 1 to {_LONGEST_REASON} characters")

    def bounds_s(self) -> tuple[float, float]:
        """In seconds since 1970."""
        return (
            -math.inf if self.since is None else datetime.fromisoformat(self.since).timestamp(),
            math.inf if self.until is None else datetime.fromisoformat(self.until).timestamp(),
        )

    def period(self) -> str:
        if self.since and self.until:
            return f"from {self.since} until {self.until}"
        if self.since:
            return f"from {self.since} on"
        return f"until {self.until}" if self.until else "at all times"
