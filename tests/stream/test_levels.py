"""From a preview to each channel's level and quick status, and how the terminal draws them."""

import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console
from rich.text import Text

from s2s_host._cli.levels import level_grid, level_line
from s2s_host._core.signals import LOST, BoardSetup
from s2s_host._stream.levels import LiveLevels, QuickStatus, levels
from s2s_host._stream.preview import ChannelPreview, Preview

ONE = BoardSetup(emg_channels=1)
EIGHT = BoardSetup(emg_channels=8, trailer=("lead_off",))


def channel(least=1900, most=2100, deviation=40):
    return ChannelPreview((least + most) // 2, deviation, np.tile(np.int16([least, most]), (8, 1)))


def preview(*emg, lead_off=0):
    return Preview((channel(),) * 6, emg, 25, 250, 0, 25, lead_off)


def header(setup):
    return SimpleNamespace(setup=setup)


@pytest.mark.parametrize(
    ("setup", "emg", "status"),
    [
        (ONE, channel(1, 4094), QuickStatus.LIVE),
        (ONE, channel(0, 4094), QuickStatus.RAIL),
        (ONE, channel(1, 4095), QuickStatus.RAIL),
        (ONE, channel(2048, 2048, 0), QuickStatus.FLAT),
        (ONE, channel(LOST, LOST, 0), QuickStatus.NO_SIGNAL),
        (replace(ONE, emg_kind="envelope"), channel(0, 30), QuickStatus.LIVE),
        (replace(EIGHT, emg_channels=1), channel(-32766, 32766), QuickStatus.LIVE),
        (replace(EIGHT, emg_channels=1), channel(-32767, 0), QuickStatus.RAIL),
    ],
)
def test_each_status(setup, emg, status):
    *imu, level = levels(preview(emg), header(setup))
    assert (level.name, level.status) == ("emg0", status)
    assert [one.name for one in imu if one.status is QuickStatus.LIVE] == ["ax", "ay", "az", "gx", "gy", "gz"]


def test_the_level_rises_with_effort_and_not_with_the_bias():
    def share(emg):
        return levels(preview(emg), header(ONE))[-1].share

    assert 0 < share(channel(deviation=3)) < share(channel()) < share(channel(deviation=900)) < 1
    assert share(channel(900, 1100)) == share(channel())


def test_only_the_channels_that_the_signed_header_declares_are_shown():
    assert [one.name for one in levels(preview(), header(BoardSetup(gyro_scale=0)))] == ["ax", "ay", "az"]
    assert levels(preview(channel(), channel()), header(ONE)) == []


def test_levels_go_when_the_previews_stop():
    now_s = 0.0
    live = LiveLevels(lambda: now_s)
    assert not live.offered and not live.now(header(ONE))
    live.keep(preview(channel()))
    now_s = 0.9
    assert len(live.now(header(ONE))) == 7 and not live.now(None)
    now_s = 1.1
    assert live.offered and not live.now(header(ONE))


@pytest.mark.parametrize("unicode", [True, False])
def test_fourteen_channels_fit_a_panel_of_80_columns(unicode):
    found = levels(preview(*[channel()] * 7, channel(LOST, LOST), lead_off=0x0201), header(EIGHT))
    console = Console(file=io.StringIO(), width=76)
    console.print(level_grid(found, {"emg7": "saturated"}, 76, unicode))
    grid = (text := console.file.getvalue()).splitlines()
    line = level_line(Text("Preview    "), found, unicode).plain
    assert len(grid) == 8 and text.isascii() != unicode and all(one.name in text for one in found)
    assert grid[-1].rstrip().endswith("no signal saturated") and "unsigned" in grid[0]
    assert "no signal: emg7; lead off: emg0 emg1" in line
