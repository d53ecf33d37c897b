"""What one version of the laws is made of. A stream's header names its version; `_laws.versions` finds it.

A measurement is an integer in the unit that ends its name. The tables here say which checks apply to a
window, where each fails, and what counts as evidence for a law. The firmware's copy is generated from them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from s2s_host._core.names import DOMAINS, SEGMENTS
from s2s_host._core.signals import BoardSetup
from s2s_host._laws.maths import Choice, Values
from s2s_host._laws.window import EvenSamples

ANY = 1_000_000_000  # beyond every measurement


class Varying(NamedTuple):
    """A limit that depends on the motion: the domain's value, times the segment's percentage."""

    by_domain: tuple[int, ...] = (100,) * len(DOMAINS)
    by_segment: tuple[int, ...] = (100,) * len(SEGMENTS)


def limit_for(limit: int | Varying, segment: str, domain: str) -> int:
    if isinstance(limit, int):
        return limit
    return limit.by_domain[DOMAINS.index(domain)] * limit.by_segment[SEGMENTS.index(segment)] // 100


class Condition(NamedTuple):
    """Holds from `least` to `most`, both included."""

    measurement: str
    least: int = 0
    most: int = ANY


def holds(conditions: Iterable[Condition], values: Mapping[str, float]) -> bool:
    for name, least, most in conditions:  # noqa: SIM110 (a generator takes twice as long)
        if not least <= values[name] <= most:
            return False
    return True


class Check(NamedTuple):
    """Fails past its limit, on the side away from its ideal. The score falls from the one to the other."""

    code: str
    law: str
    measurement: str
    ideal: int
    limit: int | Varying
    when: tuple[Condition, ...] = ()


class Evidence(NamedTuple):
    """A law that fails no check passes if one of its rows of evidence holds, and is otherwise not judged."""

    law: str
    when: tuple[Condition, ...] = ()
    floor: tuple[str, Varying] | None = None  # a further measurement, and the least that it must reach


class Sign(NamedTuple):
    """GOLD needs each sign. Rows with one code are alternatives: the sign shows if any of them holds."""

    code: str
    law: str  # whose result names the sign when it is lacking. GOLD must need this law too
    when: tuple[Condition, ...]


class DomainRule(NamedTuple):
    domain: str
    when: tuple[Condition, ...] = ()


@dataclass
class Measured:
    """A window's measurements in full precision. One that could not be taken is absent."""

    values: Values
    choices: dict[str, Choice] = field(default_factory=dict)  # those that pick the best of some candidates

    @cached_property
    def rounded(self) -> dict[str, int]:
        """Those that were taken, as a board would sign them."""
        values = self.values | {name: choice.best for name, choice in self.choices.items()}
        if max(values.values(), default=0) > ANY:
            values = {name: min(value, ANY) for name, value in values.items()}
        return dict(zip(values, map(round, values.values()), strict=True))


class Trace(Protocol):
    """What one window leaves for the laws with memory. Only its own version looks further into it."""

    @property
    def points(self) -> int: ...


# From a window, the traces of those just before it, and the measurements that a board signed, if any.
Measure = Callable[[EvenSamples, Sequence[Any], Mapping[str, int] | None], tuple[Measured, Trace]]


@dataclass(frozen=True, eq=False, kw_only=True)
class LawSet:
    """Once released, nothing in a LawSet may change: recordings that name it must verify for good."""

    version: int
    laws: tuple[str, ...]  # in the order in which a window signs their outcomes
    measurements: tuple[str, ...]  # likewise
    remembered: tuple[str, ...]  # the measurements that draw on earlier windows
    memory_windows: int  # on how many at most
    carried: tuple[str, ...] = ()  # those among them that the next window starts from: the last to be signed

    checks: tuple[Check, ...]
    evidence: tuple[Evidence, ...]
    domain_rules: tuple[DomainRule, ...]  # the first that holds names the domain
    bounce_percent: tuple[int, ...]  # by segment: scales `bounce_mm_s2` down before the rules read it
    gold_needs_all: tuple[str, ...]
    signs: tuple[Sign, ...] = ()
    silver_needs_any: tuple[str, ...]
    score_bands: Mapping[str, tuple[int, int]]  # by tier

    measure: Measure
    # From a law's name, whether it passed, and the measurements: what it found out besides its outcome.
    estimates: Callable[[str, bool, Mapping[str, int]], dict[str, float | None]]
    # How far a board's value of a measurement may lie from the reference's, given all of the reference's.
    allowance: Callable[[str, Mapping[str, float]], float]
    choice_allowances: Mapping[str, float]  # how far below the best candidate a board's choice may score
    check_setup: Callable[[BoardSetup], None]  # raises ValueError for one beyond its fixed point
    limits_digests: tuple[str, ...]  # SHA-256 of each firmware limits file that held it, the newest last

    def rounded(self, measured: Measured) -> dict[str, int]:
        """Every measurement, as a board would sign it: 0 where it could not be taken."""
        return self._none_taken | measured.rounded

    @cached_property
    def _none_taken(self) -> dict[str, int]:
        return dict.fromkeys(self.measurements, 0)
