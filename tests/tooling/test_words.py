import pytest

from s2s_host._core.words import duration, stated


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0, "0.0 s"),
        (0.0125, "12.5 ms"),
        (0.9996, "1.0 s"),
        (119, "119.0 s"),
        (90 * 60, "90.0 min"),
        (86400, "24.0 h"),
    ],
)
def test_a_duration_is_in_a_unit_that_suits_it(seconds, text):
    assert duration(seconds) == text


def test_a_headers_field_is_one_bounded_line():
    assert stated({"imu": "mpu6050", "emg": None, "pins": [4, 5]}) == "imu: mpu6050; pins: [4, 5]"
    assert stated({}) == stated(None) == "not stated"
    assert stated("x" * 10_000) == "x" * 600 + "..."
