"""What the firmware does to spare its heap, where a slip would stay silent."""

import pytest

from s2s_host._sim.runtime import load, source_dir

ROW = 128


def test_the_laws_constants_are_the_places_of_the_measurements_they_name():
    names, checked = load("s2s.limits").MEASUREMENTS, set()
    for path in (source_dir() / "s2s/laws").glob("*.py"):
        module = load(f"s2s.laws.{path.stem}".removesuffix(".__init__"))
        for place, name in enumerate(names):
            if hasattr(module, f"_{name.upper()}"):
                assert getattr(module, f"_{name.upper()}") == place, f"{name} in {path.name}"
                checked.add(name)
    assert set(names) - checked == {"bad_values"}  # a board has none


@pytest.mark.parametrize("imu_rate_mhz", [48_000, 50_000, 100_000, 125_000, 1_000_000])
def test_the_muscles_rows_never_reach_its_activity(imu_rate_mhz):
    for rate_hz in range(100, 2001, 10):
        setup = load("s2s.window").Setup(imu_rate_mhz, emg_channels=1, emg_rate_hz=rate_hz)
        arena = setup.arena()
        space = load("s2s.laws.workspace").Workspace(setup, None, arena)
        period = rate_hz // 10
        folds = min(setup.emg_capacity // (4 * period), 7) * (-(-period // 8) * 8)
        assert len(arena) - len(space.points) - len(space.activity) >= max(5 * ROW, folds)
        assert space.emg.nbytes >= 2 * setup.emg_capacity
