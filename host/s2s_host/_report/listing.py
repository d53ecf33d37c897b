"""The list of recordings: its order, the address of each, and what it can be filtered by."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from s2s_host._core.recording import STATES
from s2s_host._core.words import natural_order
from s2s_host._report.causes import Explanation, explain
from s2s_host._report.section import Section

_LONGEST_ANCHOR = 80


@dataclass(frozen=True)
class Entry:
    section: Section
    anchor: str  # made from its name, so that a link still holds when the report is made again
    why: Explanation


class Listing:
    def __init__(self, sections: Sequence[Section]) -> None:
        self.anchors = _anchors(one.name for one in sections)  # in the order of `sections`
        entries = [Entry(one, own, explain(one)) for one, own in zip(sections, self.anchors, strict=True)]
        self.entries = sorted(entries, key=lambda entry: STATES.index(entry.section.state))
        names = Counter(one.name for one in sections)
        self.by_name = {one.section.name: one.anchor for one in entries if names[one.section.name] == 1}
        # The page refers to users' subjects and labels by number, which is short and needs no quoting.
        self.numbers = {
            "subject": _numbered(one.subject for one in sections if one.subject is not None),
            "label": _numbered(label for one in sections for label in one.labels),
        }
        self.codes = sorted({finding.code for one in sections for finding in one.findings})
        self.causes = Counter(
            code
            for entry in self.entries
            for code in dict.fromkeys(c.finding.code for c in entry.why.causes if c.finding.state != "ready")
        ).most_common()


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(sorted(set(names), key=natural_order))}


def _anchors(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    anchors = []
    for name in names:
        anchor = "r-" + re.sub(r"[^\w.]+", "-", name)[-_LONGEST_ANCHOR:].strip("-")
        seen[anchor] += 1
        anchors.append(anchor if seen[anchor] == 1 else f"{anchor}~{seen[anchor]}")
    return anchors
