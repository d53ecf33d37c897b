"""C3D's analog channels and events, by the c3d package."""

from pathlib import Path
from typing import IO, Any

import numpy as np

from s2s_host._core.extras import require
from s2s_host._core.recording import Annotation
from s2s_host._io.readers import Contents, check_size
from s2s_host._io.readers.arrays import table_of, with_unit


def read(path: Path, file: IO[bytes]) -> Contents:
    c3d = require("c3d", "formats", "Reading C3D")
    check_size(4 * file.seek(0, 2))  # Two bytes may become eight.
    file.seek(0)
    reader, contents = _reader(c3d.Reader, file), Contents()
    if reader.point_used:
        contents.unused["markers"] = "they are positions, not an IMU's or EMG's samples"
    if not reader.analog_used or not reader.analog_per_frame:
        return contents
    frames = [analog for _, _, analog in reader.read_frames(copy=False, check_nan=False)]
    if not frames:
        raise ValueError("it ends before its first frame")
    if len(frames) < reader.frame_count:
        contents.notes.append(
            f"the file is cut short, after {len(frames)} of its {reader.frame_count} frames"
        )
    count = int(reader.analog_used)
    labels, units = _texts(reader, "ANALOG:LABELS", count), _texts(reader, "ANALOG:UNITS", count)
    columns = [
        (with_unit(label or f"channel {number + 1}", unit), values)
        for number, (label, unit, values) in enumerate(zip(labels, units, np.hstack(frames), strict=True))
    ]
    contents.tables.append(table_of(path, "", columns, float(reader.analog_rate)))
    # Events are timed from frame 1, which a cropped trial no longer holds.
    start_s = (int(reader.first_frame) - 1) / float(reader.point_rate)
    contents.origin_ns = round(start_s * 1e9)
    contents.annotations = [Annotation(t - start_s, t - start_s, label) for t, label in _events(reader)]
    return contents


def _reader(base: Any, file: IO[bytes]) -> Any:
    class Reader(base):  # type: ignore[misc]
        @property
        def analog_rate(self) -> Any:
            """The package asks for an exact multiple of the frame rate, which rounding can miss."""
            stated = super().analog_rate
            exact = np.float64(self.point_rate) * int(self.header.analog_per_frame)
            return exact if np.isclose(stated, exact, rtol=1e-5) else stated

    return Reader(file)


def _texts(reader: Any, name: str, count: int) -> list[str]:
    """A parameter holds up to 255 entries, and goes on in NAME2."""
    texts: list[str] = []
    for parameter in map(reader.get, (name, *(f"{name}{n}" for n in range(2, count // 255 + 2)))):
        if parameter is not None and parameter.bytes:
            texts += [str(text).strip("\0 ") for text in parameter.string_array.ravel()]
    return [*texts, *[""] * count][:count]


def _events(reader: Any) -> list[tuple[float, str]]:
    """Those of the EVENT group, or else the header's, which older files use."""
    times = reader.get("EVENT:TIMES")
    if times is None or not times.bytes:
        return [(float(t), str(label).strip("\0 ")) for t, label in reader.header.events]
    minutes_seconds = times.float_array.reshape(-1, 2).tolist()
    if (used := reader.get("EVENT:USED")) is not None:
        minutes_seconds = minutes_seconds[: int(used.uint16_value)]
    contexts, labels = (_texts(reader, f"EVENT:{n}", len(minutes_seconds)) for n in ("CONTEXTS", "LABELS"))
    return [
        (60 * minutes + seconds, f"{context} {label}".strip())
        for (minutes, seconds), context, label in zip(minutes_seconds, contexts, labels, strict=True)
    ]
