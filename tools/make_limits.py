"""Writes firmware/s2s/limits.py from the current LawSet, so that no limit or index is copied by hand.

A stream's header gives that file's SHA-256. When it changes, add the new one to the LawSet's
`limits_digests`, and keep those before it.
"""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from s2s_host._core.names import DOMAINS, SEGMENTS
from s2s_host._core.verdict import CHANNEL_STATUSES, OUTCOMES, SIGNED_TIERS
from s2s_host._laws import v1, v2
from s2s_host._laws.lawset import ANY, Condition, LawSet, Varying
from s2s_host._laws.versions import CURRENT

PACKAGE = Path(__file__).resolve().parents[1] / "firmware" / "s2s"
TARGET = PACKAGE / "limits.py"

_HEAD = '''\
"""Version {version} of the laws' limits. Written by tools/make_limits.py: do not edit.

host/s2s_host/_laws/v1 and v2 give the reason for each, and _laws/lawset.py explains the fields.
"""
# fmt: off

from s2s.tables import VARIES, check, condition, rule, table

LAWS_VERSION = {version}
ANY = {any:_}'''


def source(laws: LawSet = CURRENT) -> str:
    parts = [
        [_HEAD.format(version=laws.version, any=ANY)],
        _places("Measurement", "The place of each among a verdict's measurements.", laws.measurements),
        _places("Law", "The place of each among a verdict's outcomes.", laws.laws),
        _places("Outcome", "The code that a window signs for each.", OUTCOMES),
        _places("Tier", "The code that a window signs for each.", SIGNED_TIERS),
        _places("Status", "The code that a window signs for a channel.", CHANNEL_STATUSES),
        _verdict(laws),
    ]
    return "\n\n\n".join("\n".join(lines) for lines in parts) + "\n"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _places(class_name: str, purpose: str, names: Iterable[str]) -> Iterator[str]:
    yield f'class {class_name}:\n    """{purpose}"""\n'
    for place, name in enumerate(names):
        if not re.search(r"_[1-9]\d*$", name):  # of a numbered row, the first is enough
            yield f"    {name} = {place}"


def _verdict(laws: LawSet) -> Iterator[str]:
    yield f"MEASUREMENT_COUNT = {len(laws.measurements)}"
    yield f"FIRST_CARRIED = {len(laws.measurements) - len(laws.carried)}  # these outlast a window"
    yield f"LAW_COUNT = {len(laws.laws)}"
    yield f"DOMAINS = {DOMAINS}"
    yield f"SEGMENTS = {SEGMENTS}"
    yield "\n# --- Constants inside the measurements ---\n"
    yield from _constants()
    yield "\n# --- From measurements to a verdict ---\n"
    yield f"BOUNCE_SCALE_PERCENT = {laws.bounce_percent}"
    yield from _tables(laws)
    yield _tuple("GOLD_NEEDS_ALL", (f"Law.{law}" for law in laws.gold_needs_all))
    yield _tuple("SILVER_NEEDS_ANY", (f"Law.{law}" for law in laws.silver_needs_any))
    yield f"SCORE_BANDS = {tuple(laws.score_bands[tier] for tier in SIGNED_TIERS)}  # by tier"


def _tables(laws: LawSet) -> Iterator[str]:
    varying: list[Varying] = []

    def bound(limit: int | Varying) -> str:
        if isinstance(limit, int):
            return _bound(limit)
        varying.append(limit)
        return f"VARIES + {len(varying) - 1}"

    yield "DOMAIN_RULES = table("
    for place, rule in enumerate(laws.domain_rules):
        yield f"    # {rule.domain}"
        yield _row(f"rule({place}", map(_condition, rule.when))
    yield ")"
    yield f"RULED_DOMAINS = {tuple(DOMAINS.index(rule.domain) for rule in laws.domain_rules)}  # by rule"
    yield "OUTCOMES = table(  # the evidence first, so that a failed check overwrites a pass"
    for evidence in laws.evidence:
        conditions = list(map(_condition, evidence.when))
        if evidence.floor:
            name, least = evidence.floor
            conditions.append(f"condition(Measurement.{name}, least={bound(least)}, most=ANY)")
        yield _row(f"rule(Law.{evidence.law}", conditions)
    for check in laws.checks:
        yield f"    # {check.code}"
        start = f"check(Law.{check.law}, Measurement.{check.measurement}"
        yield _row(f"{start}, ideal={check.ideal}, limit={bound(check.limit)}", map(_condition, check.when))
    yield ")\nVARYING = (  # a base in each domain, and a percentage of it on each segment"
    for number, limit in enumerate(varying):
        yield f"    ({limit.by_domain}, {limit.by_segment}),  # VARIES + {number}"
    yield ")\nSIGNS = table("
    codes = list(dict.fromkeys(sign.code for sign in laws.signs))
    for sign in laws.signs:
        yield f"    # {sign.code}"
        yield _row(f"rule({codes.index(sign.code)}", map(_condition, sign.when))
    yield f")\nSIGN_COUNT = {len(codes)}"


def _constants() -> Iterator[str]:
    """Those of the reference's limits that the firmware's laws import, in the reference's order."""
    wanted = {
        alias.name
        for path in (PACKAGE / "laws").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module == "s2s.limits"
        for alias in node.names
    }
    constants = {name: value for module in (v1.limits, *v2.PARTS) for name, value in vars(module).items()}
    for name, value in constants.items():
        if name not in wanted:
            continue
        if isinstance(value, tuple) and isinstance(value[0], Condition):
            yield _tuple(name, map(_condition, value))
        else:
            yield f"{name} = {value}"


def _tuple(name: str, items: Iterable[str]) -> str:
    return f"{name} = (\n" + "".join(f"    {item},\n" for item in items) + ")"


def _row(start: str, conditions: Iterable[str]) -> str:
    lines = "".join(f"        {condition},\n" for condition in conditions)
    return f"    {start}, when=(\n{lines}    ))," if lines else f"    {start}, when=()),"


def _condition(condition: Condition) -> str:
    least, most = _bound(condition.least), _bound(condition.most)
    return f"condition(Measurement.{condition.measurement}, least={least}, most={most})"


def _bound(value: int) -> str:
    return {ANY: "ANY", -ANY: "-ANY"}.get(value, str(value))


if __name__ == "__main__":
    text = source()
    TARGET.write_text(text, encoding="utf-8", newline="\n")
    if digest(text) != CURRENT.limits_digests[-1]:
        print(f"Add {digest(text)} to the end of limits_digests, in version {CURRENT.version} of the laws.")
