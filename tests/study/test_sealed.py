"""Labels are sealed into a take, and reach every command that reads one."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import s2s_host
from s2s_host._cli.export import export
from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.labels import Label, TakeLabels
from s2s_host._stream.messages import Malformed
from s2s_host._stream.recording import MAGIC, read_records
from support.stream import PUBLIC_KEY

GOLDEN = Path(__file__).parents[1] / "golden" / "labels-v1.s2s"
KEYS = [PUBLIC_KEY.hex()]
ANNOTATIONS = [
    (3.0, 3.0, "mark 7"),
    (4.58, 6.08, "fist"),
    (8.08, 10.08, "open"),
    (12.09, 12.09, "rejected: fist"),
    (13.59, 13.59, "button"),
    (15.6, 17.6, "open"),
    (19.6, 19.6, "rejected: fist"),
    (21.1, 21.1, "button"),
]
FORGED = Label("fist", "kept", "00" * 32, 0, 1, 0).record()

pytestmark = pytest.mark.filterwarnings("ignore:.*NOT verified")


def rounded(recording):
    return [(round(start_s, 2), round(stop_s, 2), label) for start_s, stop_s, label in recording.annotations]


def edited(tmp_path, edit):
    frames = [new for frame in read_records(GOLDEN) for new in edit(frame)]
    (path := tmp_path / "edited.s2s").write_bytes(MAGIC + b"".join(frame.encode() for frame in frames))
    return path


def replacing(kind, old, new):
    return lambda frame: [Frame(frame.payload.replace(old, new)) if frame.kind == kind else frame]


def test_the_golden_take_verifies_and_loads():
    recording = s2s_host.load(GOLDEN, keys=KEYS)
    assert recording.verified and rounded(recording) == ANNOTATIONS
    assert recording.metadata.items() >= {"subject": "Zoë", "session": "1", "protocol": "two grips"}.items()


@pytest.mark.parametrize(
    "edit",
    [
        replacing(Kind.LABEL, b'"fist"', b'"open"'),
        replacing(Kind.LABEL, b'"rejected"', b'"kept"'),
        replacing(Kind.METADATA, b"Zo", b"Jo"),
        lambda frame: [] if frame.kind == Kind.LABEL and b"mark 7" in frame.payload else [frame],
        lambda frame: [FORGED, frame] if frame.kind == Kind.CLOSE_REQUEST else [frame],
        lambda frame: [FORGED, frame] if frame.kind == Kind.CLOSING else [frame],
    ],
    ids=["label", "outcome", "subject", "removed", "added", "added after the seal"],
)
def test_an_edit_is_found_and_the_hosts_labels_are_left_out(tmp_path, edit):
    path = edited(tmp_path, edit)
    result = s2s_host.verify(path, KEYS).to_dict()
    assert not result["ok"] and [problem["code"] for problem in result["problems"]] == ["edited"]
    recording = s2s_host.load(path, keys=KEYS)
    assert {one.label for one in recording.annotations} == {"button"} and not recording.metadata


def test_a_take_that_was_cut_off_keeps_its_labels_and_says_that_they_are_unsealed(tmp_path):
    path = edited(tmp_path, lambda frame: [] if frame.kind in (Kind.CLOSE_REQUEST, Kind.CLOSING) else [frame])
    recording = s2s_host.load(path, keys=KEYS)
    assert not recording.verified and rounded(recording) == ANNOTATIONS
    assert any("not sealed" in note for note in recording.notes)


def test_a_dataset_holds_only_the_kept_repetitions():
    data = s2s_host.dataset(GOLDEN, keys=KEYS, window_s=1.4, stride_s=1.4)
    assert list(data.y) == ["fist", "open", "open"] and set(data.groups) == {"Zoë"}


def test_an_export_labels_the_rows_in_which_the_muscle_works(tmp_path):
    done = CliRunner().invoke(export, [str(GOLDEN), "--key", *KEYS, "--out", str(tmp_path / "take.csv")])
    assert done.exception is None, done.output
    with open(tmp_path / "take.emg.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["label"] for row in rows} == {"", "fist", "open"}
    assert json.loads((tmp_path / "take.meta.json").read_text("utf-8"))["metadata"]["subject"] == "Zoë"
    resting = np.std([float(row["emg0"]) for row in rows if float(row["t"]) < 4])
    assert np.std([float(row["emg0"]) for row in rows if row["label"] == "open"]) > 5 * resting


def test_the_takes_own_subject_and_labels_outrank_its_path(tmp_path):
    shutil.copy(GOLDEN, path := tmp_path / "ann_wave.s2s")
    recording = s2s_host.load(path, keys=KEYS, pattern="{subject}_{label}.s2s")
    assert recording.metadata["subject"] == "Zoë" and rounded(recording) == ANNOTATIONS
    assert any("not 'ann'" in note for note in recording.notes)


def test_without_prompts_the_button_bounds_the_label_in_the_path(tmp_path):
    path = edited(tmp_path, lambda frame: [] if frame.kind == Kind.LABEL else [frame])
    recording = s2s_host.load(path, keys=KEYS, pattern="{label}.s2s")
    assert [one for one in rounded(recording) if one[2] != "button"] == [(13.59, 21.1, "edited")]


@given(
    st.sampled_from(list(Label.__dataclass_fields__)),
    st.none() | st.integers() | st.floats() | st.text("k\0é"),
)
def test_a_label_record_is_read_exactly_or_refused(field, value):
    labels, body = TakeLabels(), json.loads(FORGED.content) | {field: value}
    try:
        labels.add(Frame.unsigned(Kind.LABEL, json.dumps(body).encode()))
    except Malformed:
        return
    assert json.loads(labels.labels[0].record().content) == body and not isinstance(value, float)
