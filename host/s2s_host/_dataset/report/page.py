"""Fills the templates. Autoescape is what keeps users' text from becoming markup."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from s2s_host._dataset.batch import Failure
from s2s_host._dataset.model import STATES
from s2s_host._dataset.report.history import histories
from s2s_host._dataset.report.section import Section
from s2s_host._dataset.report.timeline import LANES
from s2s_host._dataset.report.traces import HEIGHT
from s2s_host._words import counted, duration


def render(sections: Sequence[Section], failures: Sequence[Failure]) -> Iterator[str]:
    ordered = sorted(sections, key=lambda section: STATES.index(section.state))
    causes = Counter(
        code for s in ordered for code in dict.fromkeys(f.code for f in s.findings if f.state != "ready")
    )
    return (
        _environment()
        .get_template("report.html")
        .generate(
            sections=ordered,
            failures=failures,
            histories=histories(sections),
            states=Counter(section.state for section in sections),
            tiers=sum((section.tiers for section in sections), Counter[str]()),
            causes=causes.most_common(),
            version=version("s2s-host"),
            made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"LANES": LANES, "HEIGHT": HEIGHT}
    environment.filters |= {"clock": clock, "duration": duration, "figure": _figure}
    environment.filters["counted"] = partial(counted, spec=",")
    return environment


def _visible(value: object) -> object:
    """Spell out characters that would hide or reorder text, and bytes of a name that are not UTF-8."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in value)


def clock(seconds: float, decimals: int = 0) -> str:
    whole, fraction = divmod(round(abs(seconds) * 10**decimals), 10**decimals)
    hours, minutes = divmod(whole // 60, 60)
    text = (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{whole % 60:02}"
    return ("-" if seconds < 0 else "") + text + (f".{fraction:0{decimals}}" if decimals else "")


def _figure(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"
