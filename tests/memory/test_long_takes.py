"""What keeps a day's take within 1 GB, shown on a few minutes. benchmarks/speed/memory.py measures a day."""

import gc
import json
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

import s2s_host
from s2s_host._cli.check import check
from s2s_host._cli.report import report
from s2s_host._core import spool
from s2s_host._core.blocks import BlockArray
from s2s_host._io import Overrides
from s2s_host._io.signed import read_signed
from support.long_take import firmware_frames, write_recording
from support.stream import ED25519, key

KEY = key(algorithm=ED25519).identity
WINDOWS = 70  # more than one piece of the JSON, and more than twice what any step takes of the EMG at once


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("long"), firmware_frames()
    for count in (10, WINDOWS):
        write_recording(folder / f"{count}.s2s", frames, count)
    return folder / "10.s2s", folder / f"{WINDOWS}.s2s"


def reading_peak(path):
    gc.collect()
    tracemalloc.start()
    try:
        assert read_signed("take", path, Overrides(keys=(KEY,))).verified
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_reading_needs_under_9_kb_more_for_each_window(takes, monkeypatch):
    """A day has 33,750 windows, so that is 300 MB. Its samples are 8 kB as counts, and 55 kB as floats."""
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 0)
    short, long = takes
    reading_peak(short)  # fills the laws' caches
    assert (reading_peak(long) - reading_peak(short)) / (WINDOWS - 10) < 9_000


@pytest.mark.parametrize("command", [check, report])
def test_no_step_makes_floats_of_all_the_samples(takes, command, monkeypatch, tmp_path):
    make, rows = BlockArray._slice, []

    def counted(array, wanted, rest):
        rows.append(len(wanted))
        return make(array, wanted, rest)

    def refuse(array):
        pytest.fail(f"an array of shape {array.shape} was built whole: take a slice of its rows at a time")

    monkeypatch.setattr(BlockArray, "_slice", counted)
    monkeypatch.setattr(BlockArray, "_built", refuse)
    options = ["--json"] if command is check else ["--out", str(tmp_path / "report.html")]
    result = CliRunner().invoke(
        command, [str(takes[1]), "--key", KEY.hex(), *options], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    assert 0 < max(rows) < WINDOWS * 2560 / 2  # of the EMG


def test_json_in_pieces_is_the_text_of_one_dump(takes):
    text = CliRunner().invoke(check, [str(takes[1]), "--key", KEY.hex(), "--json"]).stdout
    result = json.loads(text)
    assert text == json.dumps(result) + "\n"
    starts_s = [window["start_s"] for window in result["recordings"][0]["windows"]]
    np.testing.assert_allclose(starts_s, np.arange(WINDOWS) * 2.56)


def test_samples_that_waited_on_disk_are_the_same(takes, monkeypatch):
    def samples():
        signals = read_signed("take", takes[1], Overrides()).signals
        return signals.t, signals.imu(), signals.emg.t[:], signals.emg.channels[:]

    from_memory = samples()
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 20_000)
    np.testing.assert_equal(samples(), from_memory)


def test_a_temporary_folder_that_cannot_be_written_is_named_as_the_cause(takes, monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(ValueError, match="temporary file, which cannot be written: No such file"):
        s2s_host.load(takes[0])


def test_the_public_samples_are_ordinary_arrays(takes):
    recording = s2s_host.load(takes[0], keys=[KEY.hex()])
    arrays = [*recording.imu_raw.values(), recording.emg_raw["timestamps_ns"], recording.emg_raw["channels"]]
    assert [type(one) for one in arrays] == [np.ndarray] * 5
