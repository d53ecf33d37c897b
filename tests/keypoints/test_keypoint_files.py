"""`check` on a camera's keypoints: how they are read, and what the laws name."""

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import s2s_host
from s2s_host._cli.check import check
from s2s_host._io.joint_names import MEDIAPIPE, joint_column
from s2s_host._laws import keypoints as laws
from support.arm_files import save
from support.skeleton import save_keypoints, seen, worn


@pytest.fixture
def body():
    return seen(1, 0, 7.6)


def audited(path, **overrides):
    found = s2s_host.audit(path, **overrides).to_dict()
    assert not found["unreadable"], found["unreadable"]
    (recording,) = found["recordings"]
    return recording


def verdicts(recording):
    return [(one["tier"], one["physical_law_score"]) for one in recording["windows"]]


def test_a_sound_body_is_ready_and_what_a_camera_cannot_see_is_not_judged(body, tmp_path):
    recording = audited(save_keypoints(tmp_path / "a.csv", *body))
    assert (recording["state"], recording["findings"]) == ("ready", [])
    assert "SILVER" in dict(verdicts(recording))
    for window in recording["windows"]:
        assert window["laws_passed"] == ["tracking_dropouts", "bone_length", "joint_range", "jerk_bounds"]
        assert "rigid_body_kinematics" in window["laws_skipped"]


def _lost(places, rows):
    places["right_wrist"][rows][:45] = np.nan


def _frozen(places, rows):
    for one in places.values():
        one[rows] = one[rows][0]


def _stretched(places, rows):
    forearm = places["left_wrist"][rows] - places["left_elbow"][rows]
    places["left_wrist"][rows] += forearm * np.sin(np.linspace(0, np.pi, len(forearm)))[:, None] ** 2 * 1.5


def _swapped(places, rows):
    for part in laws.PARTS:
        left, right = places[f"left_{part}"], places[f"right_{part}"]
        left[rows], right[rows] = right[rows].copy(), left[rows].copy()


def _jumped(places, rows):
    for one in places.values():
        one[rows.start :] += (0.8, 0, 0)


def _folded(places, rows):
    upper = places["left_shoulder"] - places["left_elbow"]
    places["left_wrist"] = places["left_elbow"] + 0.85 * upper


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (_lost, "lost"),
        (_frozen, "frozen"),
        (_stretched, "stretch"),
        (_swapped, "swap"),
        (_jumped, "jump"),
        (_folded, "bend"),
    ],
)
def test_each_fault_is_named_where_it_is(spoil, code, body, tmp_path):
    spoil(body[1], slice(85, 145))
    (finding,) = audited(save_keypoints(tmp_path / "a.csv", *body))["findings"]
    assert finding["code"] == f"keypoints-{code}"
    (span,) = finding["spans"]
    assert spoil is _folded or 2 < span["start_s"] < 85 / 30 < span["stop_s"] < 5.5


@pytest.mark.parametrize("scale", [1, 100, 1000])
def test_the_unit_is_told_from_the_bones(scale, body, tmp_path):
    t, places = body
    scaled = save_keypoints(tmp_path / "b.csv", t, {joint: scale * one for joint, one in places.items()})
    assert verdicts(audited(scaled)) == verdicts(audited(save_keypoints(tmp_path / "a.csv", *body)))


def test_a_unit_that_is_given_is_believed(body, tmp_path):
    findings = audited(save_keypoints(tmp_path / "a.csv", *body), length_unit="cm")["findings"]
    assert "keypoints-size" in [one["code"] for one in findings]


def test_a_row_for_each_joint_and_numbered_landmarks_read_as_columns_do(body, tmp_path):
    t, places = body
    expected = verdicts(audited(save_keypoints(tmp_path / "a.csv", *body)))
    rows = (
        f"{time:.5f},{joint.upper()},{','.join(f'{value:.5f}' for value in one[row])}"
        for row, time in enumerate(t)
        for joint, one in places.items()
    )
    (tmp_path / "long.csv").write_text("\n".join(("time,joint,x,y,z", *rows)))
    assert verdicts(audited(tmp_path / "long.csv")) == expected
    numbered = {number: places.get(MEDIAPIPE.get(number), np.zeros((len(t), 3))) for number in range(33)}
    assert verdicts(audited(save_keypoints(tmp_path / "n.csv", t, numbered, "{axis}{joint}"))) == expected


def test_without_times_the_rate_is_asked_for(body, tmp_path):
    path = save_keypoints(tmp_path / "a.csv", *body, time=None)
    refused = CliRunner().invoke(check, [str(path)], standalone_mode=False)
    assert refused.return_value == 2 and "--frame-rate" in refused.output
    assert audited(path, frame_rate_hz=30)["state"] == "ready"


def test_places_in_a_picture_are_not_judged_as_lengths(body, tmp_path):
    recording = audited(save_keypoints(tmp_path / "a.csv", *body, axes="xy"))
    assert [one["code"] for one in recording["findings"]] == ["keypoints-flat"]
    assert set(dict(verdicts(recording))) == {"UNVERIFIED"}


def test_two_bodies_are_refused(body, tmp_path):
    t, places = body
    both = {f"{who}_{joint}": one for who in ("anna", "ben") for joint, one in places.items()}
    (failure,) = s2s_host.audit(save_keypoints(tmp_path / "a.csv", t, both)).to_dict()["unreadable"]
    assert "several bodies (anna, ben)" in failure["message"]


def test_other_commands_say_that_they_pass_keypoints_over(body, tmp_path):
    path = save_keypoints(tmp_path / "camera.csv", *body)
    save(worn(1, 6), tmp_path, "arm")
    assert len(s2s_host.audit(tmp_path).to_dict()["recordings"]) == 2
    (unused,) = s2s_host.fix(tmp_path, out=tmp_path / "fixed").to_dict()["unused_files"]
    assert unused["name"] == "camera.csv" and "keypoints" in unused["reason"]
    with pytest.raises(ValueError, match="keypoints"):
        s2s_host.load(path)


@pytest.mark.parametrize(
    "name", ["left_elbow_x", "LEFT_ELBOW.x", "ElbowLeftX", "LElbow_X", "x_left_elbow", "Left Elbow X (mm)"]
)
def test_a_joint_is_known_by_its_usual_names(name):
    assert joint_column(name)[:2] == ("left_elbow", "x")


@pytest.mark.parametrize(
    "name", ["left_wrist_acc_x", "left_knee_angle_x", "right_ankle_gyro_z", "left_elbow"]
)
def test_a_sensor_on_a_joint_is_no_keypoint(name):
    assert joint_column(name) is None


@given(st.text(max_size=40))
def test_any_name_is_a_joints_value_or_nothing(name):
    column = joint_column(name)
    assert column is None or column.joint in ("", *laws.JOINTS) or column.joint.isdecimal()


_PLACES = st.tuples(*[st.floats() | st.floats(-1, 1)] * 3)


@given(st.lists(st.dictionaries(st.sampled_from(laws.JOINTS), _PLACES), max_size=12), st.floats(0, 1))
def test_any_frames_get_a_verdict_within_its_band(frames, step_s):
    verdict = laws.judge([step_s * number for number in range(len(frames))], frames)
    low, high = {"UNVERIFIED": (0, 0), "REJECTED": (0, 39), "BRONZE": (40, 59), "SILVER": (60, 79)}[
        verdict["tier"]
    ]
    assert low <= verdict["score"] <= high


def test_jerk_is_exact_for_a_cubic_at_uneven_times():
    track = [(t, (5 * t**3, t * t, t)) for t in (0, 0.03, 0.08, 0.1, 0.17)]
    assert [jerk for jerk, _ in laws._third_differences(track)] == pytest.approx([30, 30])
