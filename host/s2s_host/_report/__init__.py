"""Audits as one HTML file. It refers to no other file, and its scripts only add to what can be read."""

import os
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from s2s_host._audit.pipeline import Failure
from s2s_host._audit.totals import Totals
from s2s_host._core.words import counted, duration, spelled_out
from s2s_host._io import Unused
from s2s_host._report import scripts, words
from s2s_host._report.history import histories
from s2s_host._report.listing import Listing
from s2s_host._report.plots import LANES
from s2s_host._report.samples import way_to_all
from s2s_host._report.section import Section
from s2s_host._report.traces import HEIGHT, blocks

# Fills the templates. Autoescape is what keeps users' text from becoming markup.

# A browser cannot lay out thousands of charts in two seconds. So past the gravest recordings, only the causes
# and cures are plain HTML. The rest is compressed, and a script unpacks it when the recording is opened.
_MOST_UNPACKED = 100
_PACKED_TOGETHER = 25


def render(
    sections: Sequence[Section],
    failures: Sequence[Failure],
    unused: Sequence[Unused] = (),
    totals: Totals | None = None,
) -> Iterator[str]:
    listing, environment = Listing(sections), _environment()
    entries = listing.entries
    macros: Any = environment.get_template("recording.html").module

    def packed_details() -> Iterator[str]:
        for first in range(_MOST_UNPACKED, len(entries), _PACKED_TOGETHER):
            together = entries[first : first + _PACKED_TOGETHER]
            yield scripts.packed({one.anchor: str(macros.evidence(one, 3, listing)) for one in together})

    return environment.get_template("report.html").generate(
        listing=listing,
        entries=entries,
        sections=sections,
        failures=failures,
        unused=unused,
        tables={"subject": totals.by_subject, "label": totals.by_label} if totals else {},
        histories=histories(sections),
        states=Counter(section.state for section in sections),
        signatures=Counter(section.signature for section in sections),
        tiers=sum((section.tiers for section in sections), Counter[str]()),
        packed_details=packed_details(),
        scripts=scripts.inlined(),
        version=version("s2s-host"),
        made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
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
    environment.globals |= {"LANES": LANES, "HEIGHT": HEIGHT, "blocks_of": blocks, "words": words}
    environment.globals |= {"MOST_UNPACKED": _MOST_UNPACKED, "PACKED_TOGETHER": _PACKED_TOGETHER}
    environment.globals |= {"no_zoom": scripts.missing_library(), "way_to_all": way_to_all}
    environment.filters |= {"clock": clock, "duration": duration, "figure": _figure}
    environment.filters["counted"] = partial(counted, spec=",")
    return environment


def _visible(value: object) -> object:
    """Spell out characters that would hide or reorder text, and bytes of a name that are not UTF-8."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return spelled_out(value)


def clock(seconds: float, decimals: int = 0) -> str:
    whole, fraction = divmod(round(abs(seconds) * 10**decimals), 10**decimals)
    hours, minutes = divmod(whole // 60, 60)
    text = (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{whole % 60:02}"
    return ("-" if seconds < 0 else "") + text + (f".{fraction:0{decimals}}" if decimals else "")


def _figure(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


# Puts a report in place whole, and only where nothing else would be lost.

# Every report starts so, and later versions must know earlier reports by it.
_OPENING = b'<!doctype html>\n<html lang="en" data-s2s-host-report="1">'


def check_target(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Raises ValueError or OSError unless a report may be written at `out`."""
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise ValueError(f"{out} is one of the inputs; choose another --out")
    if out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"a report is HTML, so --out must end in .html, unlike {out}")
    if not out.parent.is_dir():
        raise ValueError(f"there is no folder {out.parent} to write the report in")
    if os.path.lexists(out) and not _is_report(out):
        raise ValueError(f"{out} exists and is not a report of s2s-host; remove it, or choose another --out")


def write(out: Path, text: Iterable[str]) -> None:
    target = Path(os.path.realpath(out))  # a link to a report stays a link
    draft = target.with_name(f".s2s-report-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "x", encoding="utf-8", newline="\n") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(text)
            file.flush()
            os.fsync(file.fileno())
        check_target(out)  # an audit takes long enough for a file to appear
        os.replace(draft, target)
    except OSError as error:
        raise ValueError(f"cannot write {out}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(len(_OPENING)) == _OPENING
