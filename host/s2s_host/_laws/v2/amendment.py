"""How a module of version 2 says what it changes in the tables of version 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from s2s_host._laws.lawset import Check, Evidence, LawSet, Sign


@dataclass(frozen=True, kw_only=True)
class Amendment:
    # New measurements, of three kinds.
    own: tuple[str, ...] = ()  # taken from the present window alone
    remembered: tuple[str, ...] = ()  # which also draw on the state that the window before it signed
    carried: tuple[str, ...] = ()  # that state: each is worked out from its value one window earlier

    checks: tuple[Check, ...] = ()  # one with the code of an earlier check takes its place
    evidence: tuple[Evidence, ...] = ()  # a law that has rows here loses its earlier ones
    signs: tuple[Sign, ...] = ()  # that GOLD needs
    retired: tuple[str, ...] = ()  # earlier measurements that are no longer taken
    retired_checks: tuple[str, ...] = ()

    # name: (absolute, share of the reference's value), as in `v1.tolerances`
    allowances: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    choice_allowances: Mapping[str, float] = field(default_factory=dict)


def numbered(name: str, count: int) -> tuple[str, ...]:
    """The names of a row of measurements. The firmware knows the first, and counts on from it."""
    return tuple(f"{name}_{place}" for place in range(count))


def amended(laws: LawSet, amendments: Sequence[Amendment]) -> LawSet:
    """The carried measurements come last, so that a board can clear the rest at one stroke."""
    for amendment in amendments:
        laws = _amended(laws, amendment)
    return laws


def _amended(laws: LawSet, change: Amendment) -> LawSet:
    def kept(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in change.retired)

    fresh = kept([name for name in laws.measurements if name not in laws.carried])
    carried = kept(laws.carried) + change.carried
    # A new check comes before the old ones, as a cause comes before its effects.
    changed = {check.code: check for check in change.checks}
    old = [changed.pop(check.code, check) for check in laws.checks if check.code not in change.retired_checks]
    renewed = {row.law for row in change.evidence}
    return replace(
        laws,
        measurements=fresh + change.own + change.remembered + carried,
        remembered=kept(laws.remembered) + change.remembered + change.carried,
        carried=carried,
        checks=(*changed.values(), *old),
        evidence=tuple(row for row in laws.evidence if row.law not in renewed) + change.evidence,
        signs=laws.signs + change.signs,
        choice_allowances={**laws.choice_allowances, **change.choice_allowances},
    )
