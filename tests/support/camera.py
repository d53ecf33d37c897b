"""Chromium with a fake camera, and the site with the real pose model."""

import csv
from pathlib import Path

import pytest

from s2s_host._web import site
from support.browser import chromium

MODEL_HOME = Path(__file__).resolve().parents[2] / "build" / "pose-model"
WINDOW_S = 2.56


def chromium_with_camera(video):
    """A page gets the camera if its context has the permission, and is refused otherwise."""
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"]
    return chromium(*camera, "--deny-permission-prompts", webgl=True)


def site_with_model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("S2S_HOME", str(MODEL_HOME))
        files = site.files()
    if "pose/pose.js" not in files:
        pytest.skip("needs the pose model, which `make pose-model` fetches")
    return files


def keypoints_in(path):
    """The times and frames of a downloaded take, read independently of the host's reader."""
    with open(path, newline="") as file:
        rows = list(csv.DictReader(file))
    joints = [name.removesuffix("_x") for name in rows[0] if name.endswith("_x")]
    return [float(row["time_s"]) for row in rows], [
        {
            joint: tuple(float(row[f"{joint}_{axis}"]) for axis in "xyz")
            for joint in joints
            if float(row[f"{joint}_visibility"]) >= 0.5
        }
        for row in rows
    ]
