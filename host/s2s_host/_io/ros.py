"""Writes MCAP for ROS 2. `rosbags` supplies the standard messages and their CDR, so ROS is not needed."""

import heapq
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from s2s_host._core.extras import require
from s2s_host._io.writers import METADATA_KEY, Content, Samples

_MESSAGE_TYPES = {
    "/imu": "sensor_msgs/msg/Imu",
    "/emg": "std_msgs/msg/Float64MultiArray",
    "/windows": "std_msgs/msg/String",
}
_UNKNOWN = np.zeros(9)
_ABSENT = np.array([-1.0] + [0.0] * 8)  # the covariance by which ROS marks a quantity as not measured
_LAST_NS = 2**31 * 10**9 - 1

Message = tuple[int, str, Any]  # time in ns, topic, and the message itself
Classes = dict[str, Any]  # the class of each message type, by its ROS name


def write_mcap(content: Content, metadata: dict[str, Any], file: BinaryIO) -> None:
    typesys = require("rosbags.typesys", "mcap", "MCAP")
    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    origin_ns = _origin_ns(content, metadata)
    streams = {
        "/windows": _windows(metadata["windows"], origin_ns, store.types),
        "/imu": _imu(content.imu, origin_ns, store.types),
    }
    if not len(content.imu.t):
        del streams["/imu"]
    if content.emg:
        streams["/emg"] = _emg(content.emg, origin_ns, store.types)
    writer = require("mcap.writer", "mcap", "MCAP").Writer(file)
    writer.start(profile="ros2", library=metadata["exported_by"])
    writer.add_metadata(METADATA_KEY, {"metadata": json.dumps(metadata | {"origin_ns": origin_ns})})
    channels = {}
    for topic in streams:
        definition, _ = store.generate_msgdef(_MESSAGE_TYPES[topic], ros_version=2)
        schema = writer.register_schema(_MESSAGE_TYPES[topic], "ros2msg", definition.encode())
        channels[topic] = writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
    for time_ns, topic, message in heapq.merge(*streams.values(), key=lambda message: message[0]):
        cdr = store.serialize_cdr(message, _MESSAGE_TYPES[topic], little_endian=True)
        writer.add_message(channels[topic], time_ns, bytes(cdr), time_ns)
    writer.finish()


def _origin_ns(content: Content, metadata: dict[str, Any]) -> int:
    """The recording's own, unless ROS cannot hold its times: then the first message is at zero."""
    tables = [samples for samples in (content.imu, content.emg) if samples and len(samples.t)]
    first_s = min(
        [samples.t.min() for samples in tables] + [window["start_s"] for window in metadata["windows"]]
    )
    first_ns, last_ns = _ns(first_s), _ns(max(samples.t.max() for samples in tables))
    for origin_ns in (int(metadata["origin_ns"]), -first_ns):
        if origin_ns + first_ns >= 0 and origin_ns + last_ns <= _LAST_NS:
            return origin_ns
    raise ValueError("the recording's clock spans more than the 68 years that a ROS time can hold")


def _ns(seconds: float) -> int:
    return round(float(seconds) * 1e9)


def _imu(samples: Samples, origin_ns: int, classes: Classes) -> Iterator[Message]:
    vector = classes["geometry_msgs/msg/Vector3"]
    for t, row in zip(samples.t, samples.values, strict=True):
        time_ns, accel, gyro = origin_ns + _ns(t), row[:3].tolist(), row[3:].tolist()
        stamp = classes["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
        message = classes[_MESSAGE_TYPES["/imu"]](
            header=classes["std_msgs/msg/Header"](stamp, frame_id="imu_link"),
            orientation=classes["geometry_msgs/msg/Quaternion"](x=0, y=0, z=0, w=1),
            orientation_covariance=_ABSENT,
            angular_velocity=vector(*gyro or (0, 0, 0)),
            angular_velocity_covariance=_UNKNOWN if gyro else _ABSENT,
            linear_acceleration=vector(*accel),
            linear_acceleration_covariance=_UNKNOWN,
        )
        yield time_ns, "/imu", message


def _emg(samples: Samples, origin_ns: int, classes: Classes) -> Iterator[Message]:
    layout = classes["std_msgs/msg/MultiArrayLayout"](dim=[], data_offset=0)
    for t, row in zip(samples.t, np.ascontiguousarray(samples.values, float), strict=True):
        yield origin_ns + _ns(t), "/emg", classes[_MESSAGE_TYPES["/emg"]](layout, row)


def _windows(windows: list[dict[str, Any]], origin_ns: int, classes: Classes) -> Iterator[Message]:
    for window in windows:
        message = classes[_MESSAGE_TYPES["/windows"]](json.dumps(window))
        yield origin_ns + _ns(window["start_s"]), "/windows", message
