"""What `check` prints for people."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from s2s_host._dataset.batch import Failure
from s2s_host._dataset.chain.summary import Chain, Partner
from s2s_host._dataset.model import STATES, Reading
from s2s_host._dataset.mounting import shown as mounting
from s2s_host._words import counted, listed

Recording = dict[str, Any]  # as in the JSON

_MOST_SPANS = 6


def lines(recordings: list[Recording], failures: list[Failure]) -> Iterator[str]:
    """The gravest come last, where a long list leaves them in view."""
    advised: set[str] = set()
    read_as: dict[tuple[str, ...], str] = {}
    for number, recording in enumerate(sorted(recordings, key=lambda one: -STATES.index(one["state"]))):
        if number:
            yield ""
        usable = f"{recording['usable_minutes']:.2f} of {recording['minutes']:.2f} min usable"
        yield f"{recording['state'].upper()}: {recording['name']}, {usable}"
        for label, text in _rows(recording, advised, read_as):
            yield f"  {label:8} {text}"
    for failure in failures:
        yield ""
        yield f"UNREADABLE: {failure.name}"
        yield f"  {'Cause':8} {failure.message}"
    if len(recordings) + len(failures) > 1:
        yield ""
        yield _total(recordings, failures)


def _rows(
    recording: Recording, advised: set[str], read_as: dict[tuple[str, ...], str]
) -> Iterator[tuple[str, str]]:
    """Advice, and a way of reading, are spelled out only the first time."""
    for finding in recording["findings"]:
        yield "Note" if finding["state"] == "ready" else "Problem", finding["message"]
        if finding["advice"] not in advised:
            advised.add(finding["advice"])
            yield "", f"-> {finding['advice']}"
    if recording["record_again"]:
        yield "Redo", _spans(recording["record_again"]) if recording["usable_minutes"] else "all of it"
    yield "Windows", f"{listed(recording['tiers'])}, judged as {recording['segment']}"
    if recording["mounting"]:
        yield "Mounting", mounting.line(recording["mounting"])
    if chain := recording["chain"]:
        yield "Chain", Chain(chain["stride_hz"], [Partner(**one) for one in chain["partners"]]).line()
    reading = Reading(**recording["reading"])
    described = reading.lines()
    layout, rest = tuple(described[: len(reading.columns)]), described[len(reading.columns) :]
    if layout in read_as:
        described = [f"{rest[0]}; columns and units as {read_as[layout]}", *rest[1:]]
    read_as.setdefault(layout, recording["name"])
    for number, line in enumerate(described):
        yield "" if number else "Read as", line
    if recording["certificate"]:
        yield "Signed", f"{recording['certificate']}, by this host and not by a sensor"


def _spans(spans: list[dict[str, float]]) -> str:
    shown = ", ".join(f"{span['start_s']:.1f} to {span['stop_s']:.1f} s" for span in spans[:_MOST_SPANS])
    return shown + (f" and {len(spans) - _MOST_SPANS} more (see --json)" if spans[_MOST_SPANS:] else "")


def _total(recordings: list[Recording], failures: list[Failure]) -> str:
    states = Counter(recording["state"] for recording in recordings)
    counts = {state: states[state] for state in reversed(STATES)} | {"unreadable": len(failures)}
    usable, whole = (sum(one[key] for one in recordings) for key in ("usable_minutes", "minutes"))
    total = counted(len(recordings) + len(failures), "recording")
    return f"{total}: {listed(counts)}; {usable:.2f} of {whole:.2f} min usable"
