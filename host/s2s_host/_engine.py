"""The public way to judge a window."""

from collections.abc import Mapping
from typing import Any

from s2s_host._reference import arguments
from s2s_host._reference.names import domain_name, segment_name
from s2s_host._reference.sequence import Sequence


class PhysicsEngine:
    """Judges one sensor's windows in order. The EMG lead and the heartbeat draw on the last 10 s.

    It forgets when a window does not start where the one before it ended.
    """

    def __init__(self) -> None:
        self._sequence = Sequence()

    def certify(
        self,
        imu_raw: Mapping[str, Any],
        emg_raw: Mapping[str, Any] | None = None,
        segment: str = "forearm",
        *,
        domain: str | None = None,
    ) -> dict[str, Any]:
        """Like `s2s_host.certify`, with memory of earlier windows."""
        segment = segment_name(segment)
        domain = None if domain is None else domain_name(domain)
        signals, origin_ns = arguments.read(imu_raw, emg_raw)
        return self._sequence.judge(signals, segment, domain, origin_ns / 1e9)


def certify(
    imu_raw: Mapping[str, Any],
    emg_raw: Mapping[str, Any] | None = None,
    segment: str = "forearm",
    *,
    domain: str | None = None,
) -> dict[str, Any]:
    """Judge one window, best about 2.56 s long, at any rate from 25 Hz.

    `imu_raw` holds "timestamps_ns", "accel" in m/s² with gravity, and optionally "gyro" in rad/s, as rows
    of x, y and z. `emg_raw` holds "timestamps_ns", "channels" as one list per channel in any unit, and
    optionally "kind", "raw" or "envelope". `domain` names the motion's domain in the classifier's place.

    Bad values give the tier REJECTED and the reason. A call of the wrong shape raises ValueError.
    """
    return PhysicsEngine().certify(imu_raw, emg_raw, segment, domain=domain)
