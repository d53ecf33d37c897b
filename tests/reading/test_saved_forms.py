"""However a table was saved, it gives the same samples, or an error that names the place."""

import os
import re

import numpy as np
import pytest

from s2s_host import load
from s2s_host._io import text as text_reader
from s2s_host._io.text import MAX_FILE_BYTES

HEADER = "Time (s),Acc X (m/s²),Acc Y (m/s²),Acc Z (m/s²),Gyro X (rad/s),Gyro Y (rad/s),Gyro Z (rad/s)"


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text):
    return re.sub(r"[^,\n]+", lambda cell: f'"{cell[0]}"', text)


def joined(text):
    header, *rows = text.splitlines()
    moved = [re.sub(r"^([^,]*)((?:,[^,]*){3})(.*)", r"\1\3\2", line) for line in (header, *rows[200:400])]
    return "\n".join([header, *rows[:200], *moved, header, *rows[400:], ""])


def named(text, prefix):
    line = prefix + "t:{}, ax:{}, ay:{}, az:{}, gx: {}, gy: {}, gz={}\n"
    return f"{prefix}IMU found\n" + "".join(line.format(*row.split(",")) for row in text.splitlines()[1:])


FORMS = {
    "semicolons": lambda text: semicolons(text).encode(),
    "tabs": lambda text: semicolons(text).replace(";", "\t").encode(),
    "quoted": lambda text: quoted(text).encode(),
    "quoted decimal commas": lambda text: quoted(text).replace(".", ",").encode(),
    "both decimal marks": lambda text: re.sub(r"(?m)^(\d+),", r"\1.", semicolons(text)).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "upper case": lambda text: text.upper().encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "title rows": lambda text: f"sep=,\nWalk, time 2\nSubject,3,Trial,2\n,,,\n{text}".encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n,,,,,,\n")).encode(),
    "empty columns": lambda text: re.sub(r"(?m)^(.+)$", r",\1,,", text).encode(),
    "spaces": lambda text: text.replace(",", " , ").encode(),
    "header again": lambda text: text.replace("\n1,", f"\n{HEADER}\n1,").encode(),
    "footer": lambda text: f"{text}Total,1,2,3,4,5,6\nEnd of export\n".encode(),
    "cut last line": lambda text: f"{text}6.0,1.2".encode(),
    "bom and a stray byte": lambda text: text.encode("utf-8-sig") + b"# caf\xe9\n",
    "serial monitor": lambda text: re.sub(r"(?m)^(?=.)", "10:00:00.000 -> ", text).encode(),
    "semicolon at each end": lambda text: text.replace("\n", ";\n").encode(),
    "row names": lambda text: re.sub(r"\n(?=.)", lambda at: f'\n"{at.start()}",', text).encode(),
    "names on every line": lambda text: named(text, "").encode(),
    "names behind a serial monitor": lambda text: named(text, "10:00:00.000 -> ").encode(),
    "newest first": lambda text: "\n".join([HEADER, *text.split("\n")[-2:0:-1], ""]).encode(),
    "joined in another order": lambda text: joined(text).encode(),
    "commented header": lambda text: f"# {text}".encode(),
}


@pytest.fixture
def clean(arm, write):
    return write("take.csv", HEADER, arm.t, arm.accel, arm.gyro)


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_same_samples(arm, clean, form, monkeypatch):
    monkeypatch.setattr(text_reader, "_BLOCK_CHARS", 5000)
    clean.write_bytes(FORMS[form](clean.read_text("utf-8")))
    imu = load(clean).imu_raw
    np.testing.assert_array_equal(imu["timestamps_ns"], np.rint(arm.t * 1e9))
    np.testing.assert_array_equal(imu["accel"], arm.accel)
    np.testing.assert_array_equal(imu["gyro"], arm.gyro)


@pytest.mark.parametrize("cell", ["", "NaN", "N/A", "#DIV/0!"])
def test_a_missing_value_stays_in_its_place(tmp_path, cell):
    path = tmp_path / "a.imu.csv"
    path.write_text(f"t,ax,ay,az\n0,1,2,3\n0.01,4,{cell},6\n0.02,7,8,9\n")
    np.testing.assert_equal(load(path).imu_raw["accel"], [[1, 2, 3], [4, np.nan, 6], [7, 8, 9]])


def test_a_comma_that_could_mark_thousands_needs_the_flag(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("t (ms);ax (g);ay (g);az (g)\n0;1,000;0;0\n10;1,000;0;0\n")
    with pytest.raises(ValueError, match=r"'1,000'.*--decimal"):
        load(path)
    assert load(path, decimal="comma").imu_raw["accel"][0, 0] == 9.80665


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"", "is empty"),
        (bytes(range(256)) * 9, "not a CSV"),
        (b"t,ax,ay,az\n", "no rows of numbers"),
        (b"t,ax,ay,az\n0,1,2,3\n", "fewer than two"),
        (b"t,ax,ay,az\n0,1,2,3\n\n1,1,two,3\n", "line 4: 'two' in column 'ay'"),
        (b"t,ax,ay,az\n0,1,2,3\n1,1,2,3,4\n", "line 3: there are 5 cells for 4 columns"),
        (b"t,ax,ay,az\n" + b"0,1,2,3\n" * 5 + b"t,gx,gy,gz\n1,1,2,3\n", "line 7: a second header"),
        (b"t,ax,ay,az\n10:00:00,1,2,3\nnoon,1,2,3\n", "line 3: 'noon' in column 't' is not a time"),
        pytest.param(
            b"t,ax,ay,az\n" + b"0,1,2,3\n" * 50 + b"1,2,3,4\n" * 50, "too coarse.*--rate", id="coarse"
        ),
        (b"ActiLife\nEpoch Period (hh:mm:ss) 00:00:01\naxis1,axis2,axis3\n1,2,3\n", "epoch counts"),
        pytest.param(b"1," * 5000 + b"1\n", "5001 columns, and the limit is 4096", id="wide"),
        pytest.param(b"t,ax,ay,az\n" + b"1," * 200_000, "line of over 100000", id="long first row"),
        pytest.param(b"t,ax,ay,az\n" + b"0,1,2,3\n" * 600 + b"1" * 100_001, "line of over", id="long row"),
        (b"t,ax,ay,az\n0,1,2,3\n0,1,2,3\n", "never advances"),
        (b"t,ax,ay,az\n0,1,2,3\n1e30,1,2,3\n", "too large"),
        (b"t,ax,ay,az,gx,gy\n0,1,2,3,4,5\n1,1,2,3,4,5\n", "--gyro-columns"),
        (b"t,ax,ay,az,gyro1,gyro2,gyro3\n0,1,2,3,4,5,6\n1,1,2,3,4,5,6\n", "--gyro-columns"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, message):
    path = tmp_path / "take.imu.csv"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ValueError, match=message) as caught:
        load(path)
    assert str(path) in str(caught.value)


@pytest.mark.skipif(os.name == "nt", reason="it needs a sparse file")
def test_a_file_beyond_the_limit_is_refused(clean):
    os.truncate(clean, MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="limit is 8 GiB"):
        load(clean)
    clean.unlink()


def test_a_date_is_no_acceleration(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("".join(f"10:00:0{n},1,2,3\n" for n in range(5)))
    with pytest.raises(ValueError, match="line 1: '10:00:00' in column 1 is not a number"):
        load(path, accel_columns=("1", "2", "3"), accel_unit="g", rate_hz=1)


def test_a_total_is_no_sample_when_its_column_is_not_read(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("note,t (s),ax (m/s2),ay (m/s2),az (m/s2)\n,0,1,2,3\n,1,4,5,6\nTotal,1,5,7,9\n")
    assert load(path).imu_raw["accel"].tolist() == [[1, 2, 3], [4, 5, 6]]


def test_lines_that_ran_together_are_the_ones_named(tmp_path):
    lines = [f"[{n} ms] xyz: 0.1 0.2 9.8" for n in range(50)]
    lines[30:32] = [lines[30][:-4] + lines[31]]
    path = tmp_path / "log.txt"
    path.write_text("\n".join(lines) + "\n")
    with pytest.raises(ValueError, match="line 31: there are 10 cells for 6 columns"):
        load(path, accel_columns="4,5,6", rate_hz=100)
