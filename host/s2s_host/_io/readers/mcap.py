"""MCAP with ROS 1, ROS 2 or JSON messages. Each topic is a table, with a column for each number."""

from __future__ import annotations

import json
import struct
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from s2s_host._core.extras import require
from s2s_host._core.recording import Annotation
from s2s_host._io.column_names import MOTION, parse_column
from s2s_host._io.readers import MAX_COLUMNS, Contents, check_items, check_size
from s2s_host._io.readers.arrays import Named, table_of
from s2s_host._io.writers import METADATA_KEY

_PURPOSE = "Reading MCAP"
_IMU = ("sensor_msgs/msg/Imu", "sensor_msgs/Imu")
_IMU_COLUMNS = {"linear_acceleration": ("a", "m/s2"), "angular_velocity": ("g", "rad/s")}
_MARKER_WORDS = ("label", "marker", "event", "annotation")

_Row = dict[str, float]


@dataclass
class _Topic:
    name: str
    kind: str
    decode: Callable[[bytes], Any] | None
    reason: str = ""  # why it is not read
    has_orientation: bool = False
    names: list[str] = field(default_factory=list)
    times_ns: array[int] = field(default_factory=lambda: array("q"))
    values: array[float] = field(default_factory=lambda: array("d"))
    texts: list[str] = field(default_factory=list)


def read(path: Path, file: IO[bytes]) -> Contents:
    contents = Contents()
    topics = _topics(file, contents)
    origin_ns = int(contents.export["origin_ns"]) if contents.export else 0
    for topic in topics:
        seconds, nanoseconds = np.divmod(np.array(topic.times_ns, np.int64) - origin_ns, 10**9)
        t = seconds + nanoseconds / 1e9
        if topic.reason or not len(t):
            contents.unused[f"topic {topic.name}"] = topic.reason or "it holds no messages"
        elif topic.texts:
            contents.annotations += [
                Annotation(s, s, text) for s, text in zip(t.tolist(), topic.texts, strict=True)
            ]
        else:
            columns = _columns(topic, bool(contents.export))
            if topic.has_orientation:
                contents.unused[f"{topic.name} orientation"] = "it is an estimate, not a sensor's samples"
            contents.tables.append(table_of(path, topic.name.strip("/"), [("time (s)", t), *columns]))
    return contents


def _topics(file: IO[bytes], contents: Contents) -> list[_Topic]:
    """Reads the records in the order of the file, which keeps a clock's faults and needs no index."""
    stream, records = (require(f"mcap.{name}", "formats", _PURPOSE) for name in ("stream_reader", "records"))
    cut = require("mcap.exceptions", "formats", _PURPOSE).EndOfFile
    schemas: dict[int, Any] = {}
    topics: dict[int, _Topic] = {}
    size = 0
    try:
        for outer in stream.StreamReader(file, emit_chunks=True, validate_crcs=True).records:
            is_chunk = isinstance(outer, records.Chunk)
            check_size(outer.uncompressed_size if is_chunk else 0)
            for record in stream.breakup_chunk(outer, validate_crc=True) if is_chunk else [outer]:
                if isinstance(record, records.Message):
                    check_size(size := size + _add(topics[record.channel_id], record))
                elif isinstance(record, records.Schema):
                    schemas[record.id] = record
                elif isinstance(record, records.Channel) and record.id not in topics:
                    topics[record.id] = _topic(record, schemas.get(record.schema_id))
                    check_items(len(topics))
                elif isinstance(record, records.Metadata) and record.name == METADATA_KEY:
                    contents.export = json.loads(record.metadata["metadata"])
                elif isinstance(record, records.Attachment):
                    contents.unused[f"attachment {record.name}"] = "attachments are not read"
    except (cut, struct.error):
        if file.read(1) or not any(topic.times_ns for topic in topics.values()):
            raise ValueError("it is cut short") from None
        contents.notes.append("the file is cut short, and was read as far as it is whole")
    return list(topics.values())


def _topic(channel: Any, schema: Any) -> _Topic:
    topic = _Topic(channel.topic, schema.name if schema else "", None)
    if channel.message_encoding == "json":
        topic.decode = json.loads
    elif channel.message_encoding in ("cdr", "ros1") and schema and schema.encoding in ("ros1msg", "ros2msg"):
        typesys = require("rosbags.typesys", "formats", _PURPOSE)
        store = typesys.get_typestore(typesys.Stores.EMPTY)
        name = schema.name if "/msg/" in schema.name else schema.name.replace("/", "/msg/")
        try:
            types = typesys.get_types_from_msg(schema.data.decode(), name)
            known = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE).fielddefs
            store.register(
                {key: known[key] for key in known if key.startswith("builtin_interfaces/")} | types
            )
        except typesys.TypesysError:
            topic.reason = f"the definition of its type, {schema.name}, cannot be read"
        deserialize = store.deserialize_cdr if channel.message_encoding == "cdr" else store.deserialize_ros1
        topic.decode = lambda content: deserialize(content, name)
    else:
        topic.reason = f"its messages are in {channel.message_encoding}; ROS 1, ROS 2 and JSON are read"
    return topic


def _add(topic: _Topic, record: Any) -> int:
    """Returns how many bytes were kept."""
    if topic.reason or topic.decode is None:
        return 0
    message = topic.decode(record.data)
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    time_ns = (stamp and stamp.sec * 10**9 + stamp.nanosec) or record.log_time
    if topic.kind.endswith("/String") and any(word in topic.name.lower() for word in _MARKER_WORDS):
        topic.times_ns.append(time_ns)
        topic.texts.append(str(message.data))
        return len(record.data)
    topic.has_orientation |= topic.kind in _IMU and message.orientation_covariance[0] != -1
    row: _Row = {}
    for name, value in _imu_numbers(message) if topic.kind in _IMU else _numbers("", message, 0):
        row[name] = value
        if len(row) > MAX_COLUMNS:
            topic.reason = f"its messages hold more than the limit of {MAX_COLUMNS} numbers"
            return 0
    topic.names = topic.names or list(row)
    if not row or row.keys() != set(topic.names):
        topic.reason = "its messages differ in their fields or lengths" if row else "it holds no numbers"
        return 0
    topic.times_ns.append(time_ns)
    topic.values.extend(map(row.__getitem__, topic.names))
    return 8 * len(row)


def _imu_numbers(message: Any) -> Iterator[tuple[str, float]]:
    """ROS fixes the units (REP 145), and marks what is not measured by a covariance of -1."""
    for quantity, (letter, unit) in _IMU_COLUMNS.items():
        if getattr(message, f"{quantity}_covariance")[0] != -1:
            for axis in "xyz":
                yield f"{letter}{axis} ({unit})", getattr(getattr(message, quantity), axis)


def _numbers(name: str, value: Any, depth: int) -> Iterator[tuple[str, float]]:
    check_items(0, depth)
    if is_dataclass(value):
        skipped = ("header", "layout", "__msgtype__")
        value = {
            f.name: getattr(value, f.name)
            for f in fields(value)
            if f.name.islower() and f.name not in skipped
        }
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _numbers(f"{name} {key}".strip(), inner, depth + 1)
    elif isinstance(value, list | np.ndarray):
        is_vector = len(value) == 3 and parse_column(0, f"{name} x").role in MOTION
        for number, inner in enumerate(value):
            yield from _numbers(f"{name} {'xyz'[number] if is_vector else number + 1}", inner, depth + 1)
    elif isinstance(value, int | float | np.number):
        yield name, float(value)


def _columns(topic: _Topic, is_export: bool) -> Named:
    names = topic.names
    if is_export:  # as in the other formats
        names = [f"emg{n}" if topic.name == "/emg" else name.split()[0] for n, name in enumerate(names)]
    return list(zip(names, np.frombuffer(topic.values).reshape(-1, len(names)).T, strict=True))
