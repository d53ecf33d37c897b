"""What a board's previews say of each channel: a level and a quick status, for any view to draw."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from s2s_host._core.provenance import Header
from s2s_host._stream.preview import ChannelPreview, Preview

_IMU_RAILS = (-32767, 32767)
_ADC_RAILS = (0, 4095)
_LASTS_S = 1.0
_LEAST_ROWS = 8  # a board that has just started may have fewer, which would look flat


class QuickStatus(Enum):
    LIVE = "live"
    FLAT = "flat"
    RAIL = "at a rail"
    LEAD_OFF = "lead off"
    NO_SIGNAL = "no signal"  # every sample was lost


@dataclass(frozen=True)
class Level:
    name: str
    share: float  # of a full bar, 0 to 1
    status: QuickStatus


class LiveLevels:
    """One board's levels as they are now. `keep` may be called from another thread than the rest."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._latest: tuple[Preview, float] | None = None  # and when it came

    @property
    def offered(self) -> bool:
        """Whether the board has ever sent a preview."""
        return self._latest is not None

    def keep(self, preview: Preview) -> None:
        """Only the latest is kept, so that no flood of them can crowd out the news."""
        self._latest = preview, self._clock()

    def now(self, header: Header | None) -> list[Level]:
        """None before the board's header has come, or once the latest preview is stale."""
        latest = self._latest
        if not (latest and header) or self._clock() - latest[1] > _LASTS_S:
            return []
        return levels(latest[0], header)


def levels(preview: Preview, header: Header) -> list[Level]:
    """For each channel that the signed header declares; none, if the preview has others or too few rows."""
    setup = header.setup
    if len(preview.emg) != setup.emg_channels or preview.imu_rows < _LEAST_ROWS:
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
    return Level(name, 0, QuickStatus.FLAT) if least == most else Level(name, share, QuickStatus.LIVE)
