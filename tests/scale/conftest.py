import shutil
from dataclasses import replace

import pytest

from support.arm_files import arm, save


@pytest.fixture(scope="session")
def saved_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for number in range(8):
        signals = arm(20, seed=number % 7, emg_channels=0)  # so the last is a copy of the first
        if number == 3:
            signals = replace(signals, gyro=signals.gyro[:, [0, 2, 1]])
        save(signals, folder / f"S{number // 2}", ("wave", "curl")[number % 2])
    (folder / "s2s.toml").write_text('version = 1\npattern = "S{subject}/{label}.imu.csv"\n')
    return folder


@pytest.fixture
def study(saved_study, tmp_path, monkeypatch):
    """In the current folder, as `data`."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(saved_study, tmp_path / "data")
