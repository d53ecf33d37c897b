"""What the scope's pages are sent: a bounded feed, and samples in their units."""

import base64
import json
import re
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from s2s_host._cli.scope import serving
from s2s_host._core.signals import LOST, BoardSetup, BoardWindow
from s2s_host._stream.preview import ChannelPreview, Preview
from s2s_host._web.feed import MOST_PAGES, Feed
from s2s_host._web.samples import preview_blocks, strips, window_blocks
from support.cli import wait_until

CHIP = BoardSetup(emg_channels=2, emg_scale=500_000, accel_scale=10_000_000, gyro_scale=1_000_000)


def messages(chunk):
    return [(kind, json.loads(data)) for kind, data in re.findall(r"event: (.*)\ndata: (.*)", chunk.decode())]


def lines(block, name):
    return [np.frombuffer(base64.b64decode(line), "<f4") for line in block["channels"][name]]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 1)), min_size=1))
def test_a_late_page_gets_the_last_few_of_each_topic_in_order(topics):
    feed = Feed()
    for number, (kind, board) in enumerate(topics):
        feed.publish(kind, number, board, keep=3)
    kept = [(topic[0], n) for n, topic in enumerate(topics) if topics[n:].count(topic) <= 3]
    assert messages(next(feed.follow())) == kept


def test_a_slow_page_skips_to_the_newest_and_gets_nothing_twice():
    feed = Feed()
    feed.publish("take", "a line\n\nevent: ended")
    page = feed.follow()
    assert messages(next(page)) == [("take", "a line\n\nevent: ended")]
    for number in range(1000):
        feed.publish("preview", number, keep=2)
    assert messages(next(page)) == [("preview", 998), ("preview", 999)]
    assert messages(next(page)) == [("heartbeat", {})]


def test_pages_are_limited_and_a_closed_one_gives_up_its_place():
    def follow():
        connection = HTTPConnection(urlsplit(scope.url).netloc, timeout=60)
        connection.request("GET", "/events")
        return connection.getresponse()

    with serving(0) as scope:
        scope.feed.publish("take", {})
        pages = [follow() for _ in range(MOST_PAGES + 1)]
        assert [page.status for page in pages] == [200] * MOST_PAGES + [503]
        for page in pages:
            page.close()
        wait_until(lambda: scope.feed.publish("take", {}) or follow().status == 200)


def test_a_window_is_in_its_units_on_the_boards_clock_with_gaps_where_samples_were_lost():
    imu, emg = np.full((256, 6), 100, np.int16), np.tile(np.int16([10, -20]), (2000, 1))
    imu[3], emg[7] = LOST, LOST
    blocks = window_blocks(BoardWindow(imu, emg, 128_000, start_us=5_000_000, emg_offset_us=400), CHIP)
    assert (blocks["imu"]["start_s"], blocks["imu"]["step_s"]) == (5, 1 / 128)
    assert (blocks["emg"]["start_s"], blocks["emg"]["step_s"]) == pytest.approx((5.0004, 0.001))
    for sensor, name, value, lost in (("imu", "az", 1, 3), ("imu", "gx", 0.1, 3), ("emg", "emg1", -10, 7)):
        (line,) = lines(blocks[sensor], name)
        assert np.isnan(line[lost]) and np.allclose(np.delete(line, lost), value)


def test_a_preview_gives_the_least_and_the_most_of_each_slice():
    channel = ChannelPreview(0, 0, np.int16([[-2, 4], [LOST, LOST], [6, 8], [0, 0]]))
    preview = Preview((channel,) * 6, (channel,) * 2, 40, 200, 3_000_000, 50, 0)
    imu, emg = preview_blocks(preview, CHIP).values()
    assert (imu["start_s"], imu["step_s"]) == pytest.approx((3.1, 0.1))
    assert (emg["start_s"], emg["step_s"]) == pytest.approx((3.3, 0.05))
    np.testing.assert_array_equal(lines(emg, "emg1"), [[-1, np.nan, 3, 0], [2, np.nan, 4, 0]])
    assert list(preview_blocks(replace(preview, emg_rows=0), CHIP)) == ["imu"]


def test_microvolts_are_claimed_only_where_the_gain_is_known():
    assert [one["unit"] for one in strips(CHIP)] == ["µV", "µV", "m/s²", "rad/s"]
    assert [one["unit"] for one in strips(BoardSetup(emg_channels=1, gyro_scale=0))] == ["counts", "m/s²"]
