"""Fields read from the end of a path."""

import random
from pathlib import Path

import pytest

from s2s_host import load
from s2s_host._io import Overrides, discover, read
from s2s_host._io.infer_pattern import escaped, infer_pattern
from s2s_host._io.pattern import match

IMU = "t,ax,ay,az,gx,gy,gz"
PATTERN = "{label}_{session}/sub_{subject}.csv"


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        (PATTERN, "/a/dws_1/sub_12.csv", {"label": "dws", "session": "1", "subject": "12"}),
        (PATTERN, "/a/walk_up_1/SUB_2.CSV", {"label": "walk_up", "session": "1", "subject": "2"}),
        (PATTERN, "/a/dws_1/sub_3.csv.gz", {"label": "dws", "session": "1", "subject": "3"}),
        (PATTERN, "/a/dws/sub_1.csv", None),
        (PATTERN, "/dws_1/more/sub_1.csv", None),
        ("{subject}_{label}.csv", "/s1_walk_up.csv", {"subject": "s1", "label": "walk_up"}),
        ("{label}\\{subject}.csv", "/run/ann.csv", {"label": "run", "subject": "ann"}),
        ("user{subject}.txt", "/acc_exp01_user07.txt", {"subject": "07"}),
        ("{label}{rep:d}.csv", "/walk12.csv", {"label": "walk", "rep": "12"}),
        ("S{subject}/S{subject}_{}.csv", "/S1/S1_a.csv", {"subject": "1"}),
        ("S{subject}/S{subject}_{}.csv", "/S1/S2_a.csv", None),
        ("(a+)[{subject}].csv", "/(a+)[7].csv", {"subject": "7"}),
        ("{subject}.csv", "/1xcsv", None),
        (".*{subject}.csv", "/a1.csv", None),
        ("caf\u00e9_{subject}.csv", "/cafe\u0301_1.csv", {"subject": "1"}),
    ],
)
def test_what_a_pattern_reads(pattern, path, fields):
    assert match(pattern, Path(path)) == fields


def test_a_path_with_two_readings_is_refused():
    with pytest.raises(ValueError, match="two ways"):
        match("{subject}_{session}.csv", Path("/a_b_c.csv"))
    with pytest.raises(ValueError, match="too many ways"):
        match("".join(f"{{f{n}}}" for n in range(12)) + "!", Path("/" + "a" * 200))


@pytest.mark.parametrize("pattern", ["", "{label", "a}", "{a.__class__}", "{a!r}", "{a:>9}", "{a}_" * 30])
def test_a_malformed_pattern_names_its_flag(pattern):
    with pytest.raises(ValueError, match="--pattern"):
        Overrides(pattern=pattern)


def test_fields_come_back_from_between_any_text():
    rng = random.Random(1)
    for _ in range(200):
        a, b, c = ("".join(rng.choices("()[]{}*+?^$|ab", k=rng.randint(1, 4))) for _ in range(3))
        fields = {"subject": str(rng.randrange(1000)), "label": rng.choice(["x y", "z_z", "é"])}
        path = Path(f"/top/{a}{fields['subject']}/{b}{fields['label']}{c}")
        assert match(f"{escaped(a)}{{subject}}/{escaped(b)}{{label}}{escaped(c)}", path) == fields


def test_load_gives_the_label_and_the_metadata(arm, write):
    path = write("jog_2/sub_7.csv", IMU, arm.t, arm.accel, arm.gyro)
    recording = load(path, pattern=PATTERN)
    assert recording.metadata == {"session": "2", "subject": "7"}
    assert recording.annotations == ((0, pytest.approx(6), "jog"),)
    with pytest.raises(ValueError, match="does not match the pattern"):
        load(path, pattern="user{subject}.csv")


def test_a_file_that_does_not_match_is_listed(arm, write, tmp_path):
    for name in ("jog_2/sub_7.csv", "jog_2/extra.csv"):
        write(name, IMU, arm.t, arm.accel, arm.gyro)
    found = discover([tmp_path], Overrides(pattern=PATTERN))
    assert [one.name for one in found.sources] == ["jog_2/sub_7.csv"]
    assert [(one.name, PATTERN in one.reason) for one in found.unused] == [("jog_2/extra.csv", True)]


def test_files_that_differ_only_in_their_segment_are_one_body(arm, write, tmp_path):
    for name in ("p1_wrist.csv", "p1_chest.csv", "p2_wrist.csv"):
        write(name, IMU, arm.t, arm.accel, arm.gyro)
    flags = Overrides(pattern="p{subject}_{segment}.csv")
    recordings = [read(source, flags) for source in discover([tmp_path], flags).sources]
    assert [(one.segment, one.metadata.get("body"), one.metadata.get("sensor")) for one in recordings] == [
        ("torso", "p1_chest.csv", "chest"),
        ("forearm", "p1_chest.csv", "wrist"),
        ("forearm", None, None),
    ]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["a1_s1_t1.mat", "a2_s1_t2.mat", "a1_s2_t2.mat"], "a{label:d}_s{subject:d}_t{rep:d}.mat"),
        (["walk/user1.csv", "run/user1.csv", "run/user2.csv"], "{?}/user{subject:d}.csv"),
        (["p1_go_up.csv", "p1_sit.csv", "p2_sit.csv"], "p{subject:d}_{?}.csv"),
        (["train/s1_wrist.csv", "test/s2_ankle.csv"], "{split}/s{subject:d}_{segment}.csv"),
        (["p1_s1.csv", "p1_s2.csv", "p2_s1.csv"], "p{?:d}_s{?:d}.csv"),
        (["one.csv", "two.csv"], "{}.csv"),
    ],
)
def test_a_pattern_is_inferred_from_names(names, pattern):
    assert infer_pattern(names, has_labels=False).text() == pattern
