"""Every format's reader returns a `Table`, and the numbers come out of it exactly."""

import random
import subprocess
import sys

import numpy as np
import pytest

from s2s_host import load
from s2s_host._core.text import decode
from s2s_host._io import formats, text
from s2s_host._io.table import Batch, Table

SPELLINGS = ("{!r}", "{:+.17g}", "{:.16E}", '"{!r}"', " {!r} ")


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_are_read_exactly(tmp_path, monkeypatch, seed):
    """Small blocks put the odd lines at every place in a block, and leave some blocks without any."""
    rng = random.Random(seed)
    monkeypatch.setattr(text, "_BLOCK_CHARS", rng.randrange(50, 2000))
    delimiter = rng.choice(",;\t| ")
    decimal = rng.choice(".,") if delimiter in ";\t|" else "."
    spelling, ending = rng.choice(SPELLINGS), rng.choice(["", delimiter])
    values = np.array([[rng.gauss(0, 10 ** rng.randint(-9, 9)) for _ in range(5)] for _ in range(120)])
    lines, remark_count = [delimiter.join(["ax", "ay", "az", "gx", "gy"])], 0
    for number, row in enumerate(values):
        cells = [spelling.format(value).replace(".", decimal) for value in row.tolist()]
        if number > 5 and rng.random() < 0.1:
            index = rng.randrange(5)
            row[index], cells[index] = np.nan, rng.choice(["NaN", "n/a", "Null", "-"])
        lines.append(delimiter.join(cells) + ending)
        if number > 5 and rng.random() < 0.05:
            odd_line = rng.choice(["", delimiter * 4, "# paused", lines[0], 'an "open quote'])
            lines.append(odd_line)
            remark_count += bool(odd_line.strip(delimiter))
    path = tmp_path / "table.txt"
    newline = rng.choice(["\n", "\r\n", "\r"])
    path.write_text("\n".join([*lines, ""]), rng.choice(["utf-8", "utf-8-sig", "utf-16"]), newline=newline)

    notes = []
    first, second = formats.read_table(path).read([[4, 0], [2]], set(), notes)
    np.testing.assert_array_equal(first, values[:, [4, 0]])
    np.testing.assert_array_equal(second, values[:, [2]])
    expected = [f"lines of text among the data, passed over: {remark_count}"] if remark_count else []
    assert [note.partition(", from")[0] for note in notes] == expected


def test_a_format_needs_only_a_reader(tmp_path, monkeypatch, arm):
    def read_records(path):
        records = np.load(path)
        names = records.dtype.names

        def batches(table, indices, notes):
            yield Batch(range(1, len(records) + 1), {index: records[names[index]] for index in indices})

        return Table(path, list(names), [list(map(str, row)) for row in records[:50].tolist()], batches)

    monkeypatch.setitem(formats.READERS, ".records", read_records)
    columns = [np.arange(len(arm.t)) * 10, *arm.accel.T]
    with (tmp_path / "take.RECORDS").open("wb") as file:
        np.save(file, np.rec.fromarrays(columns, names="time (ms),ax (m/s2),ay (m/s2),az (m/s2)"))
    imu = load(tmp_path).imu_raw
    np.testing.assert_array_equal(imu["accel"], arm.accel)
    np.testing.assert_array_equal(imu["timestamps_ns"], np.rint(arm.t * 1e9))


def test_reading_text_does_not_import_pandas(tmp_path):
    """pyarrow imports it, where it is installed, on many calls. That would double a small file's memory."""
    path = tmp_path / "a.imu.csv"
    path.write_text("t,ax,ay,az\n10:00:00,1,,3\n10:00:01,4,5,6\n")
    program = (
        "import sys, s2s_host; s2s_host.load(sys.argv[1]); print({'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "{'pyarrow'}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("row_count", [1, 2000])
def test_text_is_decoded_as_it_was_saved(encoding, row_count):
    content = "Zeit (µs);Acc X (m/s²);Gyro X (°/s);Übung\n" + "10;9,81;-0,25;\n" * row_count
    assert decode(content.encode(encoding)) == content


def test_a_control_character_does_not_hide_utf_8():
    content = "t,label\n0,\x1b[32mwalk\x1b[0m\n" + "1,café\n" * 100
    assert decode(content.encode()) == content
