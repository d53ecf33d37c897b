"""The host's side of an ADS1298 or ADS1299: set-ups, microvolts and lead-off flags."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import s2s_host
from s2s_host._cli.listen import run_take
from s2s_host._cli.views import describe_bad_channels
from s2s_host._device import budget
from s2s_host._device.boards import UnusableBoard, load_board, shipped
from s2s_host._sim import runtime, sources
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import Wearable, demo_trust
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.frames import Kind
from s2s_host._stream.messages import Malformed, parse_header, split_signed
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier
from support.ads import VOLTS_PER_CODE, muscle_feed
from support.cli import Cli
from support.stream import SECRET, record, resign, wearable

pytestmark = pytest.mark.filterwarnings("ignore:.*is not enrolled")
UNCHANGED = dict.fromkeys(("segment", "domain", "emg_channels", "emg_kind", "emg_rate", "gate"))
PICO_FREE_BYTES = 233_000


def flashed(name, **options):
    return load_board(name).adjusted(**UNCHANGED | options)


def test_the_chip_option_gives_eight_channels_on_spi():
    emg = flashed("pico2", emg_chip="ads1299").config("id")["emg"]
    assert (emg["chip"], emg["channels"], emg["gain"], emg["pins"]) == ("ads1299", 8, 12, [])
    assert emg["spi"] == {"sclk": 6, "din": 7, "dout": 8, "cs": 9, "drdy": 3}


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("pico2", {"emg_channels": 8}, "see --emg-chip"),
        ("pico2", {"emg_gain": 6}, "only an ADS1298 or ADS1299 has a gain"),
        ("esp32-s3", {"emg_chip": "ads1298"}, "needs an RP2040 or RP2350"),
        ("pico2", {"emg_chip": "ads1298", "emg_rate": 800}, "250 or 500 or 1000 or 2000"),
        ("pico2", {"emg_chip": "ads1298", "emg_gain": 24}, "gain of an ADS1298 must be 1 or 2 or 3"),
        ("pico2", {"emg_chip": "ads1298", "emg_kind": "envelope"}, "gives raw EMG"),
        ("pico2", {"emg_chip": "ads1298", "gate": 8}, "emg.spi.dout cannot be GPIO 8: gate already uses it"),
    ],
)
def test_an_impossible_set_up_is_refused(name, options, words):
    with pytest.raises(UnusableBoard, match=words):
        flashed(name, **options)


def test_a_board_file_names_the_chip_and_its_pins(tmp_path):
    text = (
        shipped()["pico2"]
        .read_text()
        .replace("# chip =", "chip =")
        .replace("# spi = { sclk = 6", "spi = { sclk = 2")
    )
    (tmp_path / "mine.toml").write_text(text.replace("channels = 1", "gain = 12"))
    emg = load_board(str(tmp_path / "mine.toml")).config("id")["emg"]
    assert (emg["chip"], emg["channels"], emg["gain"], emg["spi"]["sclk"]) == ("ads1298", 8, 12, 2)


def test_what_does_not_fit_is_refused_with_the_arithmetic():
    budget.check_heap(flashed("pico", emg_chip="ads1298", emg_rate=250), PICO_FREE_BYTES)
    with pytest.raises(UnusableBoard, match=r"sample buffers \d+ B = .*room for 8 at 250 Hz, or . at 500 Hz"):
        budget.check_heap(flashed("pico", emg_chip="ads1298"), PICO_FREE_BYTES)
    with pytest.raises(UnusableBoard, match="EMG 8 x 1000 Hz x 2 B = 16000 B/s"):
        budget.check_link(replace(flashed("pico2", emg_chip="ads1298"), link="uart"))


@pytest.mark.parametrize("rate_hz", [250, 2000])
def test_codes_become_counts_by_the_documented_filter(rate_hz):
    feed = muscle_feed("ads1298", rate_hz, seconds=0.6)
    fed = feed.rows[:, :4].copy()
    fed[-1, 1:] = 2**23 - 1, -(2**23), 2**21  # both rails, and a step that 16 bits cannot hold
    ring = bytearray(fed.astype(">i4").view(np.uint8).reshape(-1, 4)[:, 1:].tobytes().ljust(2**15))
    rows = runtime.load("s2s.sensors.ads.rows", checked=True).Rows(ring, 2**15, 0, 3, rate_hz)
    shapes = runtime.load("s2s.window", checked=True)
    window = shapes.Window(shapes.Setup(emg_channels=3, emg_rate_hz=rate_hz))
    rows.unread = len(fed)
    rows.append_to(window, len(fed))
    counts = np.reshape(window.emg, (-1, 3))[: len(fed)]
    assert feed.place(counts[:-1], range(5)) == 0
    assert counts[0].tolist() == [0, 0, 0] and counts[-1].tolist() == [32767, -32767, 32767]


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """Eight channels. In the second of three windows, emg5's negative electrode is off, which no law sees."""
    path = tmp_path_factory.mktemp("ads") / "take.s2s"
    setup, windows = sources.simulated_arm(None, emg_channels=8)
    flagged = [replace(window, lead_off=(n == 1) << 8 + 5) for n, window in enumerate(islice(windows, 3))]
    board = Wearable(flagged, setup, SECRET, fast=True)
    assert run_take([board.link()], demo_trust(board), path, True) == 0
    events = read_events(path, Verifier(demo_trust(board)))
    return path, [event for event in events if isinstance(event, WindowChecked)]


def test_load_gives_microvolts(take):
    recording = s2s_host.load(take[0])
    assert recording.units["emg"] == "uV"
    fed_uv = 1000 * simulate(8, 0, emg_channels=8).emg.channels[:7000]
    loaded = np.transpose(recording.emg_raw["channels"])[:7000]
    assert np.abs(loaded - fed_uv).max() <= 0.51 * 8e6 * VOLTS_PER_CODE["ads1298"]


def test_listen_and_check_name_the_channel_and_its_span(take):
    path, events = take
    assert [describe_bad_channels(one.verdict, one.window) for one in events] == [[], ["emg5: lead off"], []]
    (recording,) = s2s_host.audit(path).to_dict()["recordings"]
    (finding,) = (one for one in recording["findings"] if one["code"].startswith("emg"))
    assert (finding["code"], finding["channels"]) == ("emg-lead-off", ["emg5"])
    assert finding["spans"] == [{"start_s": 2.56, "stop_s": 5.12}]


@pytest.mark.slow
def test_the_demos_lost_lead_is_masked_in_a_dataset_and_named_in_an_export(tmp_path):
    cli = Cli(tmp_path)
    options = ("--emg-channels", "8", "--fault", "emg-lead-off", "--seconds", "10")
    key = cli.json("demo", "--fast", *options, "--out", "take.s2s")["public_key"]
    cli.run("export", "take.s2s", "--key", key, "--out", "take.csv")
    metadata = json.loads((tmp_path / "take.meta.json").read_text())
    assert metadata["units"]["emg"] == "uV"
    assert [window.get("bad_emg") for window in metadata["windows"]] == [None, None, ["emg7"], ["emg7"]]
    cli.run("dataset", "take.s2s", "--key", key, "--out", "data.npz")
    data = np.load(tmp_path / "data.npz")
    times_s = data["start_s"][:, None] + np.arange(2560) / 1000
    sound = data["mask_emg"]
    assert sound[..., :7].mean() > 0.999 and sound[..., 7][times_s < 5.1].all()
    assert not sound[..., 7][times_s > 5.13].any()
    assert np.abs(data["X_emg"]).max() < 5000  # the rail, at 12,500 uV, is nowhere


@pytest.mark.parametrize("scale", [b"-1", b"0.38", b"true", b'"1"', b"1" * 30])
def test_a_malformed_scale_is_refused(tmp_path, scale):
    setup, windows = sources.simulated_arm(None, emg_channels=4)
    frames = record(tmp_path / "take", wearable(islice(windows, 1), setup=setup))
    header = next(frame for frame in frames if frame.kind == Kind.HEADER)
    altered = resign(header, lambda body: body.replace(b": 381470", b": " + scale))
    with pytest.raises(Malformed, match="emg_scale"):
        parse_header(split_signed(altered))
