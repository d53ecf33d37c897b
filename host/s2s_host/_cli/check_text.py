"""What `check` prints for people."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from s2s_host._audit import mounting
from s2s_host._audit.emg.measures import HEADINGS
from s2s_host._audit.pipeline import Failure, Results
from s2s_host._audit.result import AuditSummary
from s2s_host._audit.totals import Total
from s2s_host._core.recording import STATES, Span
from s2s_host._core.verdict import TIERS
from s2s_host._core.words import counted, listed
from s2s_host._io import Unused

_MOST_LISTED = 6
_WIDEST_NAME = 30


def lines(results: Results[Any], certificates: Mapping[str, Path]) -> Iterator[str]:
    """The gravest come last, where a long list leaves them in view."""
    advised: set[str] = set()
    read_as: dict[tuple[str, ...], str] = {}
    summaries = sorted((one.summary for one in results.recordings), key=lambda one: -STATES.index(one.state))
    for number, summary in enumerate(summaries):
        if number:
            yield ""
        unverified = ", not verified" if summary.verified is False else ""
        yield f"{summary.state.upper()}: {summary.name}{unverified}, {_usable([summary])}"
        for label, text in _rows(summary, advised, read_as, len(summaries) <= _MOST_LISTED):
            yield f"  {label:8} {text}"
        if path := certificates.get(summary.name):
            yield f"  {'Signed':8} {path}, by this host and not by a sensor"
    if len(summaries) > 1 or results.unreadable or results.unused or summaries[0].annotations:
        yield ""
        yield from total_lines(results)


def total_lines(results: Results[Any]) -> Iterator[str]:
    """What was not audited, the minutes by subject and by label, and one last line for it all."""
    for failure in grouped(results.unreadable):
        yield from (f"UNREADABLE: {failure.name}", f"  {'Cause':8} {failure.message}", "")
    if results.unused:
        yield from (*unused_lines(results.unused), "")
    totals = results.totals()
    for title, rows in (("Subject", totals.by_subject), ("Label", totals.by_label)):
        if rows:
            yield from (*_table(title, rows), "")
    causes = Counter(
        code
        for one in results.recordings
        for code in {f.code for f in one.summary.findings if f.state != "ready"}
    )
    if causes and len(results.recordings) > _MOST_LISTED:
        commonest = dict(sorted(causes.items(), key=lambda item: (-item[1], item[0])))
        yield f"Recordings with each problem: {listed(commonest)}"
    counts = {state: totals.states[state] for state in reversed(STATES)} | {
        "unreadable": len(results.unreadable)
    }
    usable = _usable([one.summary for one in results.recordings])
    yield f"{counted(sum(counts.values()), 'recording')}: {listed(counts)}; {usable}"


def grouped(failures: Sequence[Failure]) -> Iterator[Failure]:
    """Many files that fail for one cause, such as a missing flag, are told as the first of them."""
    by_cause: dict[str, list[Failure]] = {}
    for one in failures:
        _, found, cause = one.message.partition(Path(one.name).name)
        by_cause.setdefault(cause if found and cause else one.message, []).append(one)
    for first, *others in by_cause.values():
        if len(others) < _MOST_LISTED:
            yield from (first, *others)
        else:
            rest = f"The same goes for {len(others)} more, which `s2s-host check --json` names"
            yield Failure(first.name, f"{first.message.removesuffix('.')}. {rest}")


def _table(title: str, rows: Mapping[str, Total]) -> Iterator[str]:
    width = min(max(map(len, (title, *rows))), _WIDEST_NAME)
    yield f"{title:{width}}  Recordings  Minutes   Usable  Record again"
    for name, total in rows.items():
        again = ", ".join(total.record_again[:_MOST_LISTED])
        again += (
            f" and {len(total.record_again) - _MOST_LISTED} more" if total.record_again[_MOST_LISTED:] else ""
        )
        minutes = f"{total.seconds / 60:7.2f}  {total.usable_s / 60:7.2f}"
        yield f"{name:{width}}  {total.recordings:10}  {minutes}  {again}".rstrip()


def unused_lines(unused: Sequence[Unused]) -> Iterator[str]:
    """Files that share a reason share a line."""
    by_reason: dict[str, list[str]] = {}
    for one in unused:
        by_reason.setdefault(one.reason, []).append(one.name)
    for reason, names in by_reason.items():
        yield f"NOT USED: {', '.join(names)}"
        yield f"  {'Cause':8} {reason}"


def _usable(summaries: Sequence[AuditSummary]) -> str:
    usable_s, whole_s = sum(one.usable_s for one in summaries), sum(one.seconds for one in summaries)
    return f"{usable_s / 60:.2f} of {whole_s / 60:.2f} min usable"


def _rows(
    summary: AuditSummary, advised: set[str], read_as: dict[tuple[str, ...], str], is_among_few: bool
) -> Iterator[tuple[str, str]]:
    """Advice, and a way of reading, are spelled out only the first time."""
    for finding in summary.findings:
        yield "Note" if finding.state == "ready" else "Problem", finding.message
        if finding.advice not in advised:
            advised.add(finding.advice)
            yield "", f"-> {finding.advice}"
    if summary.redo:
        yield "Redo", "all of it" if summary.redo == [summary.whole] else _spans(summary.redo)
    tiers = listed({tier: summary.tiers[tier] for tier in TIERS})
    if "keypoints" in summary.reading.columns:
        yield "Windows", f"{tiers}, judged by the keypoint laws, whose best tier is SILVER"
    else:
        yield "Windows", f"{tiers}, judged as {summary.segment} by version {summary.laws_version} of the laws"
    if worn := mounting.as_json(summary.mounting):
        yield "Mounting", mounting.line(worn)
    if summary.chain:
        yield "Chain", summary.chain.line()
    if summary.emg_channels and (is_among_few or any(one.faults for one in summary.emg_channels)):
        table = [HEADINGS, *(channel.cells() for channel in summary.emg_channels)]
        for number, (name, *figures, faults) in enumerate(table):
            yield "" if number else "EMG", f"{name:7}{''.join(f'{one:>10}' for one in figures)}  {faults}"
    described, columns = summary.reading.lines(), len(summary.reading.columns)
    layout, rest = tuple(described[:columns]), described[columns:]
    if layout in read_as:
        described = [f"{rest[0]}; columns and units as {read_as[layout]}", *rest[1:]]
    read_as.setdefault(layout, summary.name)
    for number, line in enumerate(described):
        yield "" if number else "Read as", line


def _spans(spans: list[Span]) -> str:
    shown = ", ".join(f"{start_s:.1f} to {stop_s:.1f} s" for start_s, stop_s in spans[:_MOST_LISTED])
    return shown + (f" and {len(spans) - _MOST_LISTED} more (see --json)" if spans[_MOST_LISTED:] else "")
