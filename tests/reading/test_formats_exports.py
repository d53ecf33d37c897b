"""Whatever `export` writes reads back to the same samples, origin and labels."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import s2s_host
from s2s_host._cli.export import export
from s2s_host._sim.body import simulate
from support import stream
from support.formats import EMG, EMG_T

GOLDEN = Path(__file__).parents[1] / "golden/recording-v1-laws1-ed25519.s2s"
EVERY_FORMAT = pytest.mark.parametrize("name", ["out.csv", "out.npz", "out.parquet", "out.mcap"])


def exported(source, out, *flags):
    result = CliRunner().invoke(export, [str(source), "--out", str(out), *flags], standalone_mode=False)
    assert result.exception is None and out.exists(), (result.output, result.exception)
    return out


def assert_same(back, original):
    """`back` may end sooner, since an export keeps whole windows."""
    assert back.origin_ns == original.origin_ns
    rows = slice(len(back.signals.t))
    assert_allclose(back.signals.t, original.signals.t[rows], atol=1e-9, rtol=0)
    assert_array_equal(back.signals.accel, original.signals.accel[rows])
    if original.emg_raw:
        rows = slice(len(back.signals.emg.t))
        assert_allclose(back.signals.emg.t, original.signals.emg.t[rows], atol=1e-9, rtol=0)
        assert_array_equal(back.emg_raw["channels"], np.array(original.emg_raw["channels"])[:, rows])
        assert back.emg_raw["kind"] == original.emg_raw["kind"]


@EVERY_FORMAT
def test_a_signed_take_reads_back_from_its_file_and_from_its_folder(tmp_path, name):
    original = s2s_host.load(GOLDEN, keys=[stream.PUBLIC_KEY.hex()])
    out = exported(GOLDEN, tmp_path / name, "--key", stream.PUBLIC_KEY.hex())
    for back in map(s2s_host.load, (out, tmp_path)):
        assert_same(back, original)
        assert_array_equal(back.signals.gyro, original.signals.gyro)
        assert len(back.signals.emg.t) == len(original.signals.emg.t) and back.verified is None


@EVERY_FORMAT
def test_labels_the_segment_and_the_kind_of_emg_read_back(tmp_path, name):
    signals = simulate(8, seed=3, imu_rate_hz=100)
    envelope = np.abs(np.random.default_rng(0).normal(0, 1, len(signals.t))).tolist()
    lines = [
        f"{1714521600 + n / 100:.2f},{x},{y},{z},{envelope[n]},{'=rest' if n < 300 else 'lift'}"
        for n, (x, y, z) in enumerate(signals.accel.tolist())
    ]
    source = tmp_path / "in.csv"
    source.write_text("\n".join(["t,ax,ay,az,emg rms (mV),label", *lines, ""]))
    flags = ("--segment", "hand", "--include-quarantined", "--include-unverified")
    original, back = s2s_host.load(source), s2s_host.load(exported(source, tmp_path / name, *flags))
    assert_same(back, original)
    assert back.signals.gyro is None and len(back.signals.t) > 500
    assert back.annotations == original.annotations and back.annotations[0].label == "=rest"
    assert (back.segment, back.units["emg"], back.emg_raw["kind"]) == ("hand", "mV", "envelope")


@EVERY_FORMAT
def test_emg_alone_reads_back(tmp_path, write, name):
    source = write("band.emg.csv", "t,emg0,emg1", 77 + EMG_T, EMG)
    back = s2s_host.load(exported(source, tmp_path / name, "--include-unverified", "--include-quarantined"))
    assert_same(back, s2s_host.load(source))
    assert back.imu_raw is None and len(back.signals.emg.t) > 1000


def test_an_export_of_a_later_version_is_refused(tmp_path):
    out = exported(GOLDEN, tmp_path / "out.csv", "--key", stream.PUBLIC_KEY.hex())
    sidecar = tmp_path / "out.meta.json"
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"version": 2}))
    with pytest.raises(ValueError, match="version 2, which needs a newer s2s-host"):
        s2s_host.load(out)


def test_the_metadata_that_is_read_with_an_export_is_not_called_unused(tmp_path):
    np.savetxt(
        tmp_path / "a.csv", np.column_stack([EMG_T, EMG]), "%.6f", ",", header="t,emg0,emg1", comments=""
    )
    folder = tmp_path / "exported"
    folder.mkdir()
    CliRunner().invoke(
        export, [str(tmp_path / "a.csv"), "--out", str(folder / "a.csv"), "--include-quarantined"]
    )
    assert (folder / "a.meta.json").exists()
    assert s2s_host.audit(folder).to_dict()["unused_files"] == []
