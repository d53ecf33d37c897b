"""Draws a board's previews: a level and a quick status for each channel."""

import math
from collections.abc import Mapping

from rich.console import Group
from rich.text import Text

from s2s_host._stream.levels import Level, QuickStatus

_SIGNED_CELLS = 9  # "saturated"
_WORDS_CELLS = len("emg0  no signal ") + _SIGNED_CELLS
_BAR_CELLS = (5, 12)  # the least and the most
_GAP = "   "


def level_grid(found: list[Level], signed: Mapping[str, str], width: int, unicode: bool) -> Group:
    """A bar for each channel, with its status in the preview and then in the last signed window."""
    least, most = _BAR_CELLS
    columns = max(1, min(2, (width + len(_GAP)) // (_WORDS_CELLS + least + len(_GAP))))
    cells = max(1, min(most, (width + len(_GAP)) // columns - len(_GAP) - _WORDS_CELLS))
    title = "preview, unsigned"
    heading = Text(f"{title:{cells + _WORDS_CELLS - _SIGNED_CELLS}}{'signed':{_SIGNED_CELLS}}", "dim")
    lines = [[heading] * columns]
    for is_emg in (False, True):
        meters = [
            _meter(one, signed, cells, unicode) for one in found if one.name.startswith("emg") == is_emg
        ]
        rows = math.ceil(len(meters) / columns)
        lines += [meters[row::rows] for row in range(rows)]
    return Group(*(Text(_GAP, no_wrap=True, overflow="crop").join(line) for line in lines))


def _meter(level: Level, signed: Mapping[str, str], cells: int, unicode: bool) -> Text:
    full, empty = "━─" if unicode else "=."
    filled, status = round(level.share * cells), signed.get(level.name, "")
    return Text.assemble(
        f"{level.name:5}",
        (full * filled, f"bold {_style(level)}"),
        (empty * (cells - filled), "dim"),
        (f" {level.status.value:10}", _style(level)),
        (f"{status:{_SIGNED_CELLS}}", "green" if status == "sound" else "bold red"),
    )


def level_line(label: Text, found: list[Level], unicode: bool) -> Text:
    """A character for each channel, and words for those that are not live."""
    heights = "▁▂▃▄▅▆▇█" if unicode else "_.:-=+*#"
    line = label.copy()
    for sensor in ("acc", "gyro", "emg"):
        if channels := [level for level in found if level.name[0] == sensor[0]]:
            line.append(f"{sensor} ", "dim")
            for level in channels:
                line.append(heights[round(level.share * (len(heights) - 1))], _style(level))
            line.append(" ")
    remarks = [
        f"{status.value}: {' '.join(names)}"
        for status in reversed(QuickStatus)
        if status is not QuickStatus.LIVE and (names := [one.name for one in found if one.status is status])
    ]
    return line.append(" " + "; ".join(remarks), "yellow")


def _style(level: Level) -> str:
    return "cyan" if level.status is QuickStatus.LIVE else "yellow"
