"""MCAP for ROS 2. The three messages have fixed layouts, so their CDR is packed here without ROS."""

import heapq
import json
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

from s2s_host._core.extras import require
from s2s_host._io.writers import METADATA_KEY
from s2s_host._training.selection import Selection, Table

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
_FRAME_ID = b"imu_link\0"
# Stamp, frame and padding to 8 bytes; then orientation, angular rate and acceleration, with covariances.
_IMU = struct.Struct(f"<iII{len(_FRAME_ID)}s3x13d12d12d")
_UNKNOWN = (0.0,) * 9
_ABSENT = (-1.0,) + (0.0,) * 8  # the covariance by which ROS marks a quantity as not measured
_LAST_NS = 2**31 * 10**9 - 1


def _definition(fields: str, used: dict[str, str]) -> bytes:
    parts = [fields, *(f"{'=' * 80}\nMSG: {name}\n{body}" for name, body in used.items())]
    return "\n".join(parts).replace("; ", "\n").encode() + b"\n"


_TOPICS = {
    "/imu": (
        "sensor_msgs/msg/Imu",
        _definition(
            "std_msgs/Header header; "
            "geometry_msgs/Quaternion orientation; float64[9] orientation_covariance; "
            "geometry_msgs/Vector3 angular_velocity; float64[9] angular_velocity_covariance; "
            "geometry_msgs/Vector3 linear_acceleration; float64[9] linear_acceleration_covariance",
            {
                "std_msgs/Header": "builtin_interfaces/Time stamp; string frame_id",
                "builtin_interfaces/Time": "int32 sec; uint32 nanosec",
                "geometry_msgs/Quaternion": "float64 x; float64 y; float64 z; float64 w",
                "geometry_msgs/Vector3": "float64 x; float64 y; float64 z",
            },
        ),
    ),
    "/emg": (
        "std_msgs/msg/Float64MultiArray",
        _definition(
            "std_msgs/MultiArrayLayout layout; float64[] data",
            {
                "std_msgs/MultiArrayLayout": "std_msgs/MultiArrayDimension[] dim; uint32 data_offset",
                "std_msgs/MultiArrayDimension": "string label; uint32 size; uint32 stride",
            },
        ),
    ),
    "/windows": ("std_msgs/msg/String", _definition("string data", {})),
}

Message = tuple[int, str, bytes]  # time in ns, topic, CDR without its prefix


def write_mcap(selection: Selection, metadata: dict[str, Any], file: BinaryIO) -> None:
    origin_ns = _origin_ns(selection, metadata)
    streams = {"/windows": _windows(metadata["windows"], origin_ns), "/imu": _imu(selection.imu, origin_ns)}
    if selection.emg:
        streams["/emg"] = _emg(selection.emg, origin_ns)
    writer = require("mcap.writer", "mcap", "MCAP").Writer(file)
    writer.start(profile="ros2", library=metadata["exported_by"])
    writer.add_metadata(METADATA_KEY, {"metadata": json.dumps(metadata | {"origin_ns": origin_ns})})
    channels = {}
    for topic in streams:
        name, definition = _TOPICS[topic]
        schema = writer.register_schema(name, "ros2msg", definition)
        channels[topic] = writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
    for time_ns, topic, body in heapq.merge(*streams.values(), key=lambda message: message[0]):
        writer.add_message(channels[topic], time_ns, _LITTLE_ENDIAN_CDR + body, time_ns)
    writer.finish()


def _origin_ns(selection: Selection, metadata: dict[str, Any]) -> int:
    """The recording's own, unless ROS cannot hold its times: then the first message is at zero."""
    tables = [table for table in (selection.imu, selection.emg) if table]
    first_s = min([table.t.min() for table in tables] + [window["start_s"] for window in metadata["windows"]])
    first_ns, last_ns = _ns(first_s), _ns(max(table.t.max() for table in tables))
    for origin_ns in (int(metadata["origin_ns"]), -first_ns):
        if origin_ns + first_ns >= 0 and origin_ns + last_ns <= _LAST_NS:
            return origin_ns
    raise ValueError("the recording's clock spans more than the 68 years that a ROS time can hold")


def _ns(seconds: float) -> int:
    return round(float(seconds) * 1e9)


def _imu(table: Table, origin_ns: int) -> Iterator[Message]:
    for t, row in zip(table.t, table.values, strict=True):
        time_ns, values = origin_ns + _ns(t), row.tolist()
        header = (*divmod(time_ns, 10**9), len(_FRAME_ID), _FRAME_ID)
        gyro = (*values[3:], *_UNKNOWN) if len(values) == 6 else (0, 0, 0, *_ABSENT)
        yield time_ns, "/imu", _IMU.pack(*header, 0, 0, 0, 1, *_ABSENT, *gyro, *values[:3], *_UNKNOWN)


def _emg(table: Table, origin_ns: int) -> Iterator[Message]:
    layout = struct.pack("<III4x", 0, 0, len(table.names))  # no dimensions, no offset, then the count
    for t, row in zip(table.t, table.values.astype("<f8", copy=False), strict=True):
        yield origin_ns + _ns(t), "/emg", layout + row.tobytes()


def _windows(windows: list[dict[str, Any]], origin_ns: int) -> Iterator[Message]:
    for window in windows:
        text = json.dumps(window).encode() + b"\0"
        yield origin_ns + _ns(window["start_s"]), "/windows", struct.pack("<I", len(text)) + text
