"""What a live view knows of one board, and the words that the terminal and the scope both use for it."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Literal

from s2s_host._cli.views import sample_losses
from s2s_host._core.provenance import Code, Header, Status, Summary
from s2s_host._core.words import counted
from s2s_host._stream.events import Notice, StreamStarted, WindowChecked, leads_off
from s2s_host._stream.labeller import LabelNews
from s2s_host._stream.levels import LiveLevels
from s2s_host._stream.listen import LinkNews, News

HISTORY = 48  # two minutes


@dataclass
class BoardState:
    header: Header | None = None
    levels: LiveLevels = field(default_factory=LiveLevels)
    window: WindowChecked | None = None  # the latest
    summary: Summary | None = None
    bound_s: float | None = None
    trouble: str = ""  # why no windows are coming
    tiers: deque[str] = field(default_factory=lambda: deque(maxlen=HISTORY))
    lost_samples: Counter[str] = field(default_factory=Counter)

    def add(self, item: News, bound_s: float | None) -> bool:
        """Return whether the news is worth a line of its own in the log."""
        if isinstance(item, WindowChecked):
            repeated = self.window is not None and self.window.status is item.status
            self.window, self.bound_s, self.trouble = item, bound_s, ""
            self.tiers.append(item.verdict.tier if item.verdict and item.status.accepted else "?")
            if item.window:
                self.lost_samples.update(sample_losses(item.window))
            return not item.status.accepted and not repeated
        if isinstance(item, StreamStarted):
            self.header = item.header
        elif isinstance(item, LinkNews):
            self.trouble = "" if item.healthy else item.message
        elif item.code is Code.BOARD_STATUS:
            repeated, self.trouble = self.trouble == item.message, item.message
            return not repeated
        return True

    def signed_statuses(self) -> dict[str, str]:
        """Of each channel in the latest window, if that was accepted."""
        event = self.window
        if event and event.verdict and event.status.accepted:
            return {**event.verdict.channels, **leads_off(event.window)}
        return {}

    def why_no_levels(self) -> str:
        """Nothing at first. A board that has previews sends one long before its second window."""
        if len(self.tiers) < 2:
            return ""
        if self.levels.offered:
            return "none in the last second"
        return "none: the board has older firmware, or too little memory"

    def losses(self) -> list[str]:
        losses = [f"{count} {what}" for what, count in self.lost_samples.items() if count]
        if self.summary and self.summary.windows["missing"]:
            losses.append(counted(self.summary.windows["missing"], "window"))
        if self.summary and self.summary.damaged_frames:
            losses.append(counted(self.summary.damaged_frames, "damaged or partial frame"))
        return losses


def describe_standing(event: WindowChecked) -> str:
    """What to add to a window's verdict, unless it was accepted."""
    if event.status is Status.DISAGREEING:
        return ", as the reference judges it"
    return "" if event.status.accepted else ", only a claim"


def describe_signature(event: WindowChecked) -> str:
    if not event.status.accepted or not event.header:
        return f"{event.status.value.upper()}: {event.reason}"
    agreement = "agrees" if event.status is Status.VERIFIED else "agrees as far as it can check"
    return f"good, from {event.key_name} ({event.header.algorithm}); the reference {agreement}"


def severity_of(news: News | LabelNews) -> Literal["plain", "warning", "failure"]:
    if isinstance(news, LinkNews | LabelNews):
        return "plain" if news.healthy else "warning"
    if isinstance(news, StreamStarted):
        return "plain" if news.trusted else "failure"
    return "plain" if isinstance(news, Notice) and not news.code.fails else "failure"
