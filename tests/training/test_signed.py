"""Windows from our own recordings, given as a file or as a `Recording`."""

import subprocess
import sys
import warnings

import pytest

import s2s_host
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.judging import reference_checker
from s2s_host._training.dataset import WindowDataset
from s2s_host._trust.store import KeyStore
from support.auditing import arm
from support.dated_takes import record
from support.stream import ED25519, PUBLIC_KEY, SECRET, Session, on_window, resign


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return record(tmp_path_factory.mktemp("take") / "take.s2s")


@pytest.fixture(params=["file", "recording"])
def dataset(request):
    def make(path, keys=None, **options):
        if request.param == "file":
            return WindowDataset(path, keys=keys, **options)
        with warnings.catch_warnings(action="ignore"):
            return WindowDataset(s2s_host.load(path, keys=keys), **options)

    return make


def numbers(dataset):
    return [round(window.start_s / 2.56) for window in dataset.windows]


def test_an_unknown_key_must_be_trusted_or_waived(dataset, take):
    with pytest.raises(ValueError, match="6 unverified"):
        dataset(take)
    trusted = dataset(take, PUBLIC_KEY, emg_channels=1)
    assert numbers(trusted) == numbers(dataset(take, include_unverified=True)) == list(range(6))
    assert all(item["imu_mask"].all() and item["emg_mask"].all() for item in trusted)


def test_a_window_whose_verdict_is_forged_is_left_out(dataset, tmp_path):
    def shaken(covered):
        covered[-300:-200] = bytes(range(100))
        return covered

    setup, path = setup_for(arm(13.0)), tmp_path / "forged.s2s"
    board = Wearable(board_windows(arm(13.0), setup), setup, SECRET, ED25519, fast=True)
    Session(path, checker=reference_checker).run(board, on_window(2, lambda frame: [resign(frame, shaken)]))
    kept = dataset(path, PUBLIC_KEY, min_tier=None)
    assert (numbers(kept), kept.left_out) == ([0, 1, 3, 4], {"unverified": 1})


def test_marked_windows_are_left_out(dataset, take):
    KeyStore().import_public_key("arm", PUBLIC_KEY)
    period = ("--since", "2027-01-15T08:00:06Z", "--until", "2027-01-15T08:00:09Z")
    command = [sys.executable, "-m", "s2s_host", "quarantine", "add", "arm", *period, "--reason", "dropped"]
    subprocess.run(command, check=True, capture_output=True)
    assert numbers(dataset(take, min_tier=None, include_unverified=True)) == [0, 1, 4, 5]
    assert numbers(dataset(take, include_quarantined=True)) == list(range(6))


def test_a_key_revoked_after_loading_counts(take):
    KeyStore().import_public_key("arm", PUBLIC_KEY)
    recording = s2s_host.load(take)
    KeyStore().revoke(PUBLIC_KEY.hex())
    with pytest.raises(ValueError, match="6 unverified"):
        WindowDataset(recording)


def test_edited_samples_cannot_borrow_signed_verdicts(take):
    recording = s2s_host.load(take, keys=PUBLIC_KEY)
    recording.imu_raw["gyro"][300] += 1
    with pytest.raises(ValueError, match="no longer holds the samples signed"):
        WindowDataset(recording)
