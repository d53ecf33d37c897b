"""The simulated arm's EMG through an ADS1298, which a board needs for more channels than its ADC has."""

from collections.abc import Iterator
from dataclasses import replace

from s2s_host._core.signals import LOST, BoardSetup, BoardWindow
from s2s_host._sim import runtime

LEAD_OFF = "emg-lead-off"
LEAD_OFF_SUMMARY = "the last channel's electrode comes off an ADS1298 midway"
_ADC_CHANNELS = 3
_RAIL = 32767


def with_emg(setup: BoardSetup, channels: int, needs_chip: bool = False) -> BoardSetup:
    if channels <= _ADC_CHANNELS and not needs_chip:
        return replace(setup, emg_channels=channels)
    driver = runtime.load("s2s.sensors.ads")
    scale = driver.scale_pv("ads1298", driver.Ads1298.usual_gain)
    return replace(setup, emg_channels=channels, emg_scale=scale, trailer=("lead_off", *setup.trailer))


def lead_coming_off(windows: Iterator[BoardWindow], from_s: float) -> Iterator[BoardWindow]:
    """The detection current pulls an open positive input to the rail."""
    for window in windows:
        if window.start_us < from_s * 1e6:
            yield window
            continue
        emg = window.emg.copy()
        emg[emg[:, 0] != LOST, -1] = _RAIL
        yield replace(window, emg=emg, lead_off=1 << emg.shape[1] - 1)
