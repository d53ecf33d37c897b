"""When to ask a board for the time.

A board may nap for 128 ms, but stays alert for a while after a request. So requests come in bursts, each
soon after the last reply. The pauses are uneven, to meet USB's frames and a bridge's timer at every phase.
"""

import random
import secrets

_BURST = 5
_PAUSE_NS = 16_000_000  # at most, within a burst: the period of an FTDI bridge's latency timer
_ALERT_NS = 50_000_000
_RETRY_NS = 1_000_000_000
_EARLY_BURSTS, _EARLY_REST_NS = 12, 500_000_000  # so that a short take is timed as well as a long one
_REST_NS = 4_000_000_000


class Asker:
    def __init__(self) -> None:
        self._token: bytes | None = None
        self._due_ns: int | None = None
        self._alert_until_ns: int | None = None
        self._replies = 0

    def restart(self) -> None:
        """The board may have a new clock."""
        self._due_ns, self._replies = None, 0

    def in_burst(self, now_ns: int) -> bool:
        return self._alert_until_ns is not None and now_ns < self._alert_until_ns

    def request(self, now_ns: int) -> bytes | None:
        """The token of a request, if one is due."""
        if self._due_ns is not None and now_ns < self._due_ns:
            return None
        self._token, self._due_ns = secrets.token_urlsafe(3).encode(), now_ns + _RETRY_NS
        return self._token

    def replied(self, token: bytes, now_ns: int) -> None:
        if token != self._token:
            return
        self._token, self._replies = None, self._replies + 1
        bursts, within = divmod(self._replies, _BURST)
        rest_ns = 0 if within else _EARLY_REST_NS if bursts < _EARLY_BURSTS else _REST_NS
        self._due_ns = now_ns + rest_ns + random.randrange(_PAUSE_NS)
        self._alert_until_ns = self._due_ns + _ALERT_NS if within else None
