"""A turned armband is found without labels and turned back, and nothing else is."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit.emg.rotation import turn_findings, turned
from s2s_host._sim.lasting_faults import LASTING_EMG
from support.armband import band, recording


def turn_of(session, like):
    return [one.correction["emg_turn"] for one in turn_findings([session], [like])]


def changed(signals, change):
    return replace(signals, emg=replace(signals.emg, channels=change(signals.emg.channels)))


@pytest.mark.parametrize("turn", [-3, -1.5, 0.75, 1, 2.25, 4])
def test_a_turn_is_found_and_undone(turn):
    session, like = band(1, turn=turn), band(2)
    (found,) = turn_of(session, like)
    assert found == pytest.approx(turn, abs=0.25)
    assert turn_of(turned(session, found), like) == []


def test_a_turn_of_whole_channels_is_undone_exactly():
    laid = LASTING_EMG["emg-rotated"].lay(band(1), np.random.default_rng(0)).signals
    np.testing.assert_array_equal(turned(laid, *turn_of(laid, band(2))).emg.channels, band(1).emg.channels)


def test_between_electrodes_the_amplitude_is_their_geometric_mean():
    levels = np.array([1.0, 16] * 4)
    signals = changed(
        band(), lambda channels: 100 + levels * np.random.default_rng(0).normal(size=channels.shape)
    )
    result = turned(signals, 0.25).emg.channels
    np.testing.assert_allclose(result.std(0), [2, 8] * 4, rtol=0.05)
    np.testing.assert_allclose(result.mean(0), 100, atol=0.5)


def test_a_masked_channel_moves_with_the_turn_and_spreads_no_further():
    session = changed(band(1, turn=2), lambda channels: np.where(np.arange(8) == 3, np.nan, channels))
    assert turn_of(session, band(2)) == [2]
    assert np.isnan(turned(session, 2.25).emg.channels).any(0).tolist() == [n == 5 for n in range(8)]


@pytest.mark.parametrize("seed", range(3))
def test_a_band_that_was_not_turned_is_left_alone(seed):
    assert turn_of(changed(band(seed), lambda channels: 3 * channels), band(9)) == []


@pytest.mark.parametrize(("own", "theirs"), [([0], [1]), ([2], [4]), ([0, 1], [2, 3, 4]), ([3], range(5))])
def test_other_gestures_are_not_taken_for_a_turn(own, theirs):
    assert turn_of(band(1, own, repeats=5), band(2, theirs, repeats=5)) == []


def test_channels_that_are_not_a_ring_are_not_turned():
    def shuffled(channels):
        return channels[:, [0, 3, 6, 1, 4, 7, 2, 5]]

    session = changed(band(1), lambda channels: np.roll(shuffled(channels), 2, axis=1))
    assert turn_of(session, changed(band(2), shuffled)) == []


def test_too_little_to_compare_gives_no_turn():
    assert turn_of(band(1, turn=2).between(0, 3), band(2)) == []
    assert turn_of(changed(band(1, turn=2), lambda channels: channels[:, :7]), band(2)) == []
    assert turn_findings([], [band(2)]) == []


@pytest.mark.parametrize(
    ("names", "why"),
    [(("2", "10"), '"2", the subject'), (("training", "a"), "for training")],
)
def test_a_dataset_is_compared_by_subject_with_its_reference_session(names, why):
    results = s2s_host.audit(
        recording(band(1, turn=2), "turned", subject="ann", session=names[1]),
        recording(band(2), "reference", subject="ann", session=names[0]),
        recording(band(3, turn=-2), "another person", subject="bob", session=names[1]),
    ).to_dict()["recordings"]
    (finding,), *others = (one["findings"] for one in results)
    assert (finding["code"], finding["correction"], others) == ("emg-rotated", {"emg_turn": 2}, [[], []])
    assert why in finding["message"] and "nearest emg6" in finding["message"]
