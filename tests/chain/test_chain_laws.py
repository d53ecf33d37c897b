from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy import chain as figures
from s2s_host._audit.chain import findings, summary
from s2s_host._audit.chain.blocks import Sensor
from s2s_host._audit.chain.links import measure
from s2s_host._core.names import segment_name
from s2s_host._core.signals import Signals
from s2s_host._io import discovery
from s2s_host._sim.body import join, simulate
from support.auditing import rows
from support.bodies import TRUNK_LAG_S, disguised, resting, walker
from support.corpus import streams


def sensors(body):
    return [Sensor(name, segment_name(name), discovery.side(name), signals) for name, signals in body.items()]


def found(body):
    """Each sensor's findings by code, for the sensors that have any."""
    result = {}
    for place, finding in findings(worn := sensors(body), list(measure(worn))):
        result.setdefault(worn[place].label, {})[finding.code] = finding
    return result


def codes(body):
    return {name: set(own) for name, own in found(body).items()}


def partners(body, name):
    chain = summary(worn := sensors(body), list(measure(worn)), list(body).index(name))
    return {partner.name: partner for partner in chain.partners}


def only(body, *names):
    return {name: body[name] for name in names}


def later(signals, seconds):
    return replace(signals, t=signals.t + seconds)


def arm(seed):
    return {
        name: simulate(30, seed, emg_channels=0, segment=name) for name in ("forearm", "upper_arm", "torso")
    }


@pytest.mark.parametrize("seed", range(3))
def test_one_body_raises_nothing_whether_it_walks_or_not(seed):
    assert codes(walker(seed)) == codes(arm(seed)) == {}
    assert partners(arm(seed), "forearm")["upper_arm"].outcome == "coupled"


def test_the_measurements_are_the_models_own():
    worn = sensors(walker(0))
    assert summary(worn, list(measure(worn)), 3).stride_hz == pytest.approx(0.9, abs=0.02)
    ankle = partners(walker(0), "ankle_r")
    assert ankle["chest"].lead_ms == pytest.approx(1000 * TRUNK_LAG_S, abs=10)
    assert ankle["thigh_r"].joint_misfit < 0.1
    assert (ankle["wrist"].lead_ms, ankle["wrist"].joint_misfit) == (None, None)


def test_mounting_rate_and_a_missing_gyro_change_nothing():
    body, turn = dict(walker(0)), np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    turn *= np.linalg.det(turn)
    body["thigh_r"] = Signals(body["thigh_r"].t, body["thigh_r"].accel @ turn, body["thigh_r"].gyro @ turn)
    body["chest"] = rows(body["chest"], slice(1, None, 4))
    body["wrist"] = replace(body["wrist"], gyro=None)
    assert codes(body) == {}
    assert {partner.outcome for partner in partners(body, "wrist").values()} == {"coupled"}


def test_a_walk_like_clockwork_is_not_held_against_it():
    assert codes(walker(0, variability=0)) == {}


def test_another_walker_is_named_with_both_rhythms():
    result = found(walker(0) | only(walker(1, 1.05), "ankle_r"))
    assert list(result) == ["ankle_r"]
    assert "it repeats at 1.0" in result["ankle_r"]["chain-stride"].message


def test_another_walker_at_the_same_cadence_is_still_a_stranger():
    assert codes(walker(0) | only(walker(1), "wrist")) == {"wrist": {"chain-uncoupled"}}


def test_another_arm_is_a_stranger_and_of_two_sensors_both_are_suspect():
    mixed = only(arm(0), "forearm") | only(arm(1), "upper_arm")
    assert codes(mixed) == {"forearm": {"chain-uncoupled"}, "upper_arm": {"chain-uncoupled"}}


def test_two_people_with_two_sensors_each():
    assert set(codes(walker(0) | only(walker(1, 1.05), "wrist", "chest"))) == set(walker(0))


def test_only_what_the_motion_supports_is_judged():
    for body in (
        {"wrist": resting(0), "chest": resting(1)},
        {"wrist": arm(0)["forearm"], "ankle": resting(1)},
    ):
        assert codes(body) == {}
        assert [partner.outcome for partner in partners(body, "wrist").values()] == ["not judged"]
    assert codes(walker(0) | {"wrist": resting(0)}) == {"wrist": {"chain-uncoupled"}}
    assert codes({"wrist": walker(0)["wrist"].between(0, 8), "chest": walker(1)["chest"]}) == {}


@pytest.mark.parametrize(
    "original",
    [walker(0)["thigh_r"], resting(0), replace(walker(0)["thigh_r"], gyro=np.zeros((3000, 3)))],
    ids=["moving", "at rest", "dead gyro"],
)
def test_a_copy_is_found_on_both_files(original):
    result = found({"thigh_r": original, "ankle_r": original})
    assert [own["chain-copy"].state for own in result.values()] == ["quarantined"] * 2


def test_a_disguised_copy_is_found_with_its_delay():
    copy = disguised(walker(0)["thigh_r"], np.random.default_rng(0))
    message = found(walker(0) | {"ankle_r": copy})["ankle_r"]["chain-copy"].message
    assert "thigh_r are one signal" in message and f"{copy.t[0]:.1f} s late" in message


def test_two_sensors_side_by_side_are_no_copy():
    wrist, noise = walker(0)["wrist"], resting(0)
    beside = replace(wrist, accel=wrist.accel + 3 * noise.accel - [0, 0, 3 * 9.80665])
    assert codes({"wrist": wrist, "forearm": beside}) == {}
    assert set(codes({"wrist_l": wrist, "wrist_r": beside})) == {"wrist_l", "wrist_r"}


@pytest.mark.parametrize(
    ("make", "moved", "kept", "late_s", "within_ms"),
    [
        (arm, "forearm", "upper_arm", 0.12, 20),
        (arm, "forearm", "upper_arm", -0.12, 20),
        (arm, "forearm", "upper_arm", 3, 100),
        (walker, "ankle_r", "thigh_r", 0.45, 20),
        (walker, "wrist", "ankle_r", -3, 250),
    ],
)
def test_an_offset_is_measured_and_its_correction_mends_it(make, moved, kept, late_s, within_ms):
    body = only(make(0), kept) | {moved: later(make(0)[moved], late_s)}
    shift_ms = found(body)[moved]["chain-time-offset"].correction["shift_ms"]
    assert shift_ms == pytest.approx(-1000 * late_s, abs=within_ms)
    assert found(body)[kept]["chain-time-offset"].correction["shift_ms"] == -shift_ms
    assert codes(body | {moved: later(body[moved], shift_ms / 1000)}) == {}


def test_the_sensor_that_is_out_of_step_with_all_the_rest_takes_the_blame():
    assert codes(walker(0) | {"chest": later(walker(0)["chest"], 3)}) == {"chest": {"chain-time-offset"}}


def test_a_trunk_may_not_feel_the_step_before_the_leg():
    body = only(walker(0), "ankle_r") | {"chest": later(walker(0)["chest"], -0.2)}
    assert "before the leg" in found(body)["chest"]["chain-lead"].message


def test_named_neighbours_must_share_a_joint():
    body = only(walker(0, other_leg=True), "thigh_r") | only(walker(0), "ankle_r")
    assert codes(body)["thigh_r"] == {"chain-joint"}
    assert codes({"thigh_l": body["thigh_r"], "ankle_r": body["ankle_r"]}) == {}


def test_a_stranger_for_a_few_minutes_of_a_long_take_is_located():
    body, other = only(walker(0, seconds=300), "wrist", "chest", "ankle_r"), walker(1, 1.05, seconds=300)
    own = body["wrist"]
    body["wrist"] = join([own.between(0, 120), other["wrist"].between(120, 240), own.between(240, 300)])
    assert "4 of 10 stretches, between 120 s and 240 s" in found(body)["wrist"]["chain-stride"].message


def test_gaps_and_bad_values_leave_the_rest_judged():
    body = only(walker(0, seconds=60), "wrist", "chest")
    accel = body["wrist"].accel.copy()
    accel[500], accel[900:910] = np.nan, 1e300
    body["wrist"] = rows(replace(body["wrist"], accel=accel), np.r_[:2500, 3500:6000])
    assert codes(body) == {}
    assert partners(body, "wrist")["chest"].outcome == "coupled"


def test_a_sensor_on_another_clock_is_said_to_be():
    assert codes(walker(0) | {"chest": later(walker(0)["chest"], 1e6)}) == {"chest": {"chain-no-overlap"}}


def test_a_slice_of_the_corpus_figures():
    groups = figures.recordings(list(streams()))
    real = [bool(figures.codes(figures.sensors_of(group))) for group in groups]
    raised = {figures.FOREIGN: [], figures.COPY: []}
    for number, (group, others) in enumerate(figures.jobs(groups)):
        cases = list(figures.faulted(group, others[number % max(len(others), 1) :][:1]))
        raised[figures.FOREIGN] += [
            bool(figures.codes(one)) for fault, one in cases if fault == figures.FOREIGN
        ]
        raised[figures.COPY].append(bool(figures.codes(dict(cases)[figures.COPY])))
    assert np.mean(real) <= 0.1
    assert np.mean(raised[figures.COPY]) >= 0.9
    assert np.mean(raised[figures.FOREIGN]) >= 0.85  # of 90 cases, so chance moves it by 3 points


@pytest.mark.parametrize("rate_hz", [25, 100, 2000])
def test_frozen_sensors_are_not_coupled_by_their_rounding_errors(rate_hz):
    t = np.arange(40 * rate_hz) / rate_hz
    frozen = Signals(t, np.tile([0.3, 0.1, 9.81], (len(t), 1)), np.tile([0.01, 0, 0.02], (len(t), 1)))
    assert partners({"wrist": frozen, "chest": frozen}, "wrist")["chest"].outcome == "not judged"
