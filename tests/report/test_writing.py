import errno
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from s2s_host import _report
from s2s_host._report import traces, write
from support.arm_files import arm, save


@pytest.fixture
def data(tmp_path):
    return save(arm(8, emg_channels=0), tmp_path, "curls")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_an_earlier_report_is_replaced(cli, data):
    cli.run("report", data, "--out", "r.html")
    assert "Wrote r.html" in cli.run("report", data, "--out", "r.html", "--segment", "left hand").stdout
    assert "worn on the hand" in (cli.folder / "r.html").read_text("utf-8")
    assert set(contents(cli.folder)) == {data.name, "r.html"}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("curls.imu.csv", "--out", "curls.imu.csv"), "one of the inputs"),
        (("curls.imu.csv", "--out", "link.html"), "one of the inputs"),
        ((".", "--out", "link.html"), "not a report"),
        ((".", "--out", "mine.html"), "not a report"),
        ((".", "--out", "r.pdf"), "must end in .html"),
        ((".", "--out", "absent/r.html"), "no folder"),
        ((".", "--out", "r.html", "--segment", "tail"), "unknown segment"),
        (("absent.csv", "--out", "r.html"), "absent.csv"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(cli, data, args, cause):
    (cli.folder / "mine.html").write_text("<!doctype html>\n<p>my notes")
    (cli.folder / "link.html").hardlink_to(data)
    before = contents(cli.folder)
    assert cause in cli.run("report", *args, status=2).stderr
    assert contents(cli.folder) == before


def test_a_failed_write_leaves_the_earlier_report(tmp_path):
    def filling_the_disk():
        yield "half"
        raise OSError(errno.ENOSPC, "No space left on device")

    write(tmp_path / "r.html", _report.render([], []))
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"cannot write .*No space"):
        write(tmp_path / "r.html", filling_the_disk())
    assert contents(tmp_path) == before


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    def slowly():
        (tmp_path / "r.html").write_text("mine")
        yield "report"

    with pytest.raises(ValueError, match="not a report"):
        write(tmp_path / "r.html", slowly())
    assert contents(tmp_path) == {"r.html": b"mine"}


def test_a_gap_in_the_samples_breaks_the_line():
    t, axis = np.r_[0:4:0.1, 6:10:0.1], traces.Axis(0, 10, 900)
    path = traces.band(*traces.extremes(axis, t, np.sin(t)), (-1, 1), traces.longest_step(axis, t))
    assert path.count("M") == 2


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00.0"), (59.96, "1:00.0"), (3723.44, "1:02:03.4")])
def test_times_carry_when_rounded(seconds, text):
    assert _report.clock(seconds, 1) == text


def test_the_wheel_carries_the_templates(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {Path(name).name for name in wheel.namelist() if "/_report/templates/" in name}
    assert shipped == {path.name for path in (Path(_report.__file__).parent / "templates").iterdir()}
