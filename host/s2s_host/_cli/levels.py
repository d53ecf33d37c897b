"""Draws a board's previews: a level and a quick status for each channel."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from rich.console import Group
from rich.text import Text

from s2s_host._core.provenance import Header
from s2s_host._stream.preview import ChannelPreview, Preview

_IMU_RAILS = (-32767, 32767)
_ADC_RAILS = (0, 4095)
_SIGNED_CELLS = 9  # "saturated"
_WORDS_CELLS = len("emg0  no signal ") + _SIGNED_CELLS
_BAR_CELLS = (5, 12)  # the least and the most
_GAP = "   "


class QuickStatus(Enum):
    ACTIVE = "active"
    FLAT = "flat"
    RAIL = "at a rail"
    LEAD_OFF = "lead off"
    NO_SIGNAL = "no signal"  # every sample was lost


@dataclass(frozen=True)
class Level:
    name: str
    share: float  # of the bar, 0 to 1
    status: QuickStatus

    @property
    def style(self) -> str:
        return "cyan" if self.status is QuickStatus.ACTIVE else "yellow"


def levels(preview: Preview, header: Header) -> list[Level]:
    """For each channel that the signed header declares; none, if the preview has other channels."""
    setup = header.setup
    if len(preview.emg) != setup.emg_channels:
        return []
    # Gravity, and the bias of raw EMG, are offsets. A steady turn, or a steady envelope, is activity.
    found = [
        _level(name, channel, _IMU_RAILS, from_zero=name[0] == "g")
        for name, channel in zip(("ax", "ay", "az", "gx", "gy", "gz"), preview.imu, strict=True)
        if name[0] == "a" or setup.gyro_scale
    ]
    for number, channel in enumerate(preview.emg):
        level = _level(f"emg{number}", channel, _emg_rails(header), from_zero=setup.emg_kind == "envelope")
        if preview.lead_off >> number & 0x101:  # either of its two electrodes
            level = Level(level.name, level.share, QuickStatus.LEAD_OFF)
        found.append(level)
    return found


def _emg_rails(header: Header) -> tuple[int, int]:
    return _IMU_RAILS if "lead_off" in header.setup.trailer else _ADC_RAILS


def _level(name: str, channel: ChannelPreview, rails: tuple[int, int], from_zero: bool) -> Level:
    """The bar is log(1 + size) / log(1 + half the range), so that both rest and effort show on it."""
    if channel.extremes is None:
        return Level(name, 0, QuickStatus.NO_SIGNAL)
    (least, most), (low, high) = channel.extremes, rails
    size = max(channel.deviation, abs(channel.mean)) if from_zero else channel.deviation
    share = min(math.log1p(size) / math.log1p((high - low) / 2), 1)
    may_rest_on_low_rail = from_zero and low == 0
    if most >= high or (least <= low and not may_rest_on_low_rail):
        return Level(name, share, QuickStatus.RAIL)
    return Level(name, 0, QuickStatus.FLAT) if least == most else Level(name, share, QuickStatus.ACTIVE)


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
        (full * filled, f"bold {level.style}"),
        (empty * (cells - filled), "dim"),
        (f" {level.status.value:10}", level.style),
        (f"{status:{_SIGNED_CELLS}}", "green" if status == "sound" else "bold red"),
    )


def level_line(label: Text, found: list[Level], unicode: bool) -> Text:
    """A character for each channel, and words for those that are not active."""
    heights = "▁▂▃▄▅▆▇█" if unicode else "_.:-=+*#"
    line = Text(no_wrap=True, overflow="ellipsis" if unicode else "crop").append_text(label)
    for sensor in ("acc", "gyro", "emg"):
        if channels := [level for level in found if level.name[0] == sensor[0]]:
            line.append(f"{sensor} ", "dim")
            for level in channels:
                line.append(heights[round(level.share * (len(heights) - 1))], level.style)
            line.append(" ")
    remarks = [
        f"{status.value}: {' '.join(names)}"
        for status in reversed(QuickStatus)
        if status is not QuickStatus.ACTIVE and (names := [one.name for one in found if one.status is status])
    ]
    return line.append(" " + "; ".join(remarks), "yellow")
