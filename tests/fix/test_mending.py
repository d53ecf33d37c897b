"""What is mended, what is masked, and what is left in plain view."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit import recording as auditing
from s2s_host._core.recording import Annotation, Finding
from s2s_host._core.signals import Signals
from s2s_host._fix.clocks import repairs_for, retimed
from s2s_host._sim.lasting_faults import LASTING
from support.auditing import arm, loaded, rows, save
from support.mending import checked, error_share, fixed


def laid(name, seed=0):
    return LASTING[name].lay(arm(), np.random.default_rng(seed))


@pytest.mark.parametrize("name", [name for name, fault in LASTING.items() if fault.invertible])
def test_an_invertible_fault_is_mended(name, tmp_path):
    one, copy = fixed(tmp_path, laid(name).signals)
    assert set(one["applied"]) & set(LASTING[name].codes)
    assert error_share(copy, arm()) < 0.1
    assert one["state"] == checked(*one["files"])[0] == "ready"


def test_sound_data_comes_out_bit_for_bit(tmp_path):
    one, copy = fixed(tmp_path, arm())
    original = s2s_host.load(tmp_path / "arm.csv")
    assert (one["applied"], one["steps"], one["state"]) == ([], [], "ready")
    assert copy.signals.t.tobytes() == original.signals.t.tobytes()
    assert copy.signals.imu().tobytes() == original.signals.imu().tobytes()


@pytest.mark.parametrize("name", ["stuck-axis", "copied-axis", "zero-filled"])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_masked_fault_still_shows_in_the_copy(name, seed, tmp_path):
    fault = laid(name, seed)
    one, copy = fixed(tmp_path, fault.signals)
    state, findings = checked(*one["files"])
    (code,) = LASTING[name].codes
    assert one["masked"] == [code] and state == one["state"] != "ready"
    assert set(fault.channels) <= set(findings[code]["channels"])
    kept = np.isfinite(copy.signals.imu())
    assert copy.signals.imu()[kept] == pytest.approx(arm().imu()[kept], abs=1e-5)


def test_clipped_peaks_stay_marked_and_are_not_invented(tmp_path):
    fault = laid("gyro-amplified")
    one, copy = fixed(tmp_path, fault.signals)
    state, findings = checked(*one["files"])
    assert one["applied"] == ["gyro-scale"] and "clipped-peaks" in one["not_mended"] and state != "ready"
    assert copy.signals.gyro == pytest.approx(fault.signals.gyro * one["steps"][0]["gyro_scale"], abs=1e-5)
    marked = sum(
        (arm().t > span["start_s"] - 1e-3) & (arm().t < span["stop_s"] - 1e-3)
        for span in findings["clipped-peaks"]["spans"]
    )
    assert marked[(fault.mendable.gyro != arm().gyro).any(axis=1)].mean() > 0.98 > 2 * marked.mean()


@pytest.mark.parametrize(
    ("message", "state", "taken_back"),
    [("it is half", "review", ["gyro-scale"]), ("perhaps it is half", "review", [])],
)
def test_a_harmful_or_doubted_correction_is_not_applied(message, state, taken_back, tmp_path, monkeypatch):
    wrong = Finding("gyro-scale", message, "", state, {"gyro_scale": 50.0})
    monkeypatch.setattr(auditing, "diagnose", lambda *_: [wrong])
    one, copy = fixed(tmp_path, arm())
    assert (one["applied"], one["taken_back"], one["not_mended"]) == ([], taken_back, ["gyro-scale"])
    assert error_share(copy, arm()) < 1e-5


def test_two_faults_are_mended_together(tmp_path):
    twice = rows(laid("swapped-bytes").signals, np.repeat(np.arange(len(arm().t)), 2))
    one, copy = fixed(tmp_path, twice)
    assert set(one["applied"]) == {"byte-order", "duplicate-timestamps"}
    assert error_share(copy, arm()) < 0.01


def faulty_clocks(t):
    every = np.arange(len(t))
    late = every.copy()
    late[300:310] = np.roll(late[300:310], 3)
    resent = np.concatenate((every[:700], every[600:]))
    twice = np.sort(np.concatenate((every, every[::7])))
    return {
        "restart": (every, np.where(every < 900, t, t - 9)),
        "small step back": (every, np.where(every < 900, t, t - 0.1)),
        "late rows": (late, t[late]),
        "stamps out of order": (every, t[late]),
        "block sent again": (resent, t[resent]),
        "repeated rows": (twice, t[twice]),
        "packets": (every, t[every // 4 * 4 + 3]),
        "a few shared stamps": (every, t[every + (every % 50 == 10)]),
    }


@pytest.mark.parametrize("name", faulty_clocks(np.arange(2560.0)))
def test_a_clock_is_mended(name):
    order, t = faulty_clocks(arm().t)[name]
    values = arm().imu()[order]
    kept, mended = retimed(t, values, repairs_for(t, values))
    assert (values[kept] == arm().imu()).all()
    assert mended == pytest.approx(arm().t, abs=0.011) and (np.diff(mended) > 0).all()


@pytest.mark.parametrize("name", ["restart", "small step back", "block sent again", "packets"])
def test_labels_stay_with_their_samples_when_the_clock_is_mended(name, tmp_path):
    order, t = faulty_clocks(arm().t)[name]
    table = np.column_stack((t, arm().imu()[order], order >= 1600))
    np.savetxt(tmp_path / "a.csv", table, "%.6f", ",", header="t,ax,ay,az,gx,gy,gz,label", comments="")
    (one,) = s2s_host.fix(tmp_path / "a.csv", out=tmp_path / "out").to_dict()["recordings"]
    copy = s2s_host.load(*one["files"])
    assert one["applied"] and not one["after"]["findings"]
    assert [span.label for span in copy.annotations] == ["0", "1"]
    assert np.searchsorted(copy.signals.t, copy.annotations[1].start_s - 1e-6) == 1600


def test_an_early_gyro_costs_the_start_and_moves_the_labels(tmp_path):
    clean = arm()
    early = Signals(clean.t[:-20], clean.accel[:-20], clean.gyro[20:])
    labelled = replace(loaded(early), annotations=(Annotation(0, 10, "a"), Annotation(10, 20, "b")))
    (one,) = s2s_host.fix(labelled, out=tmp_path).to_dict()["recordings"]
    copy = s2s_host.load(*one["files"])
    assert copy.origin_ns / 1e9 == pytest.approx(0.2, abs=0.021) and error_share(copy, clean) < 0.1
    assert copy.annotations[1].start_s + copy.origin_ns / 1e9 == pytest.approx(10)


def test_short_trials_are_mended_together(tmp_path):
    swapped = replace(arm(40.0), gyro=arm(40.0).gyro[:, [1, 0, 2]])
    for number in range(8):
        save(tmp_path / "in" / f"{number}.csv", swapped.between(5 * number, 5 * number + 5))
    recordings = s2s_host.fix(tmp_path / "in", out=tmp_path / "out").to_dict()["recordings"]
    assert [one["steps"] for one in recordings] == [[{"gyro_axes": ["y", "x", "z"]}]] * 8


def test_a_dataset_is_mended_and_its_card_says_so(tmp_path):
    save(tmp_path / "reach_1.csv", replace(arm(), accel=2 * arm().accel))
    save(tmp_path / "lift_2.csv", arm(51.2).between(25.6, 51.2))
    data = s2s_host.dataset(tmp_path, fix=True, pattern="{label}_{subject}.csv", accel_unit="m/s2")
    (entry,) = data.card["mended"]
    assert (entry["name"], entry["steps"]) == ("reach_1.csv", [{"accel_scale": 0.5}])
    assert set(zip(data.y, data.groups, strict=True)) == {("reach", "1"), ("lift", "2")}
    assert data.X[data.y == "reach"][0] == pytest.approx(arm().imu()[:256], abs=1e-4)


def test_a_fault_that_another_hid_is_mended_in_a_second_round(tmp_path, monkeypatch):
    def one_at_a_time(*arguments, diagnose=auditing.diagnose):
        return diagnose(*arguments)[:1]

    monkeypatch.setattr(auditing, "diagnose", one_at_a_time)
    one, copy = fixed(tmp_path, replace(arm(), accel=2 * arm().accel, gyro=-arm().gyro))
    assert one["applied"] == ["accel-scale", "gyro-axes-negated"] and error_share(copy, arm()) < 0.01


def test_a_wrong_correction_beside_a_right_one_is_taken_back(tmp_path, monkeypatch):
    slip = {"realign": [{"row": 1800, "places": 1, "accel_per_gyro": 4.5}]}
    wrong = Finding("fifo-slip", "the channels slip", "", "review", slip)
    diagnose = auditing.diagnose
    monkeypatch.setattr(auditing, "diagnose", lambda *arguments: [*diagnose(*arguments), wrong])
    one, copy = fixed(tmp_path, replace(arm(), gyro=-arm().gyro))
    assert (one["applied"], one["taken_back"]) == (["gyro-axes-negated"], ["fifo-slip"])
    assert error_share(copy, arm()) < 1e-5
