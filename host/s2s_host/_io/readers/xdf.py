"""XDF, as Lab Streaming Layer records it, by pyxdf. Streams of text are markers."""

import io
import logging
from pathlib import Path
from typing import IO, Any

import numpy as np

from s2s_host._core.extras import require
from s2s_host._core.recording import Annotation
from s2s_host._io.column_names import MOTION, parse_column
from s2s_host._io.readers import Contents, check_items, check_size
from s2s_host._io.readers.arrays import Named, cells, split, table_of, with_unit

_SAMPLES = 3  # the tag of a chunk of samples


class _Errors(logging.Handler):
    """pyxdf passes over what it cannot read, and only logs that."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def read(path: Path, file: IO[bytes]) -> Contents:
    pyxdf = require("pyxdf", "formats", "Reading XDF")
    check_size(2 * file.seek(0, 2))
    file.seek(0)
    content, contents = file.read(), Contents()
    if (end := _whole_chunks(content)) < len(content):
        contents.notes.append(f"the file is cut short, and its last {len(content) - end} bytes were left out")
    errors, logger = _Errors(), logging.getLogger("pyxdf")
    logger.addHandler(errors)
    try:
        # The streams are put on one clock, but not evened out: the audit must see lost samples.
        streams, _ = pyxdf.load_xdf(io.BytesIO(content[:end]), dejitter_timestamps=False)
    finally:
        logger.removeHandler(errors)
    if errors.messages:
        raise ValueError(errors.messages[0])
    check_items(len(streams))
    for stream in streams:
        _add(path, stream, contents)
    return contents


def _whole_chunks(content: bytes) -> int:
    """Where they end. pyxdf would fill a cut chunk with repeats, and believe any count of samples."""
    if not content.startswith(b"XDF:"):
        raise ValueError("it does not begin as one")

    def length(at: int) -> tuple[int, int]:
        if at < len(content) and content[at] not in (1, 4, 8):
            raise ValueError(f"no length stands at byte {at}")
        end = at + 1 + (content[at] if at < len(content) else 0)
        return int.from_bytes(content[at + 1 : end], "little"), end

    at = 4
    while at < len(content):
        size, body = length(at)
        if body + size > len(content):
            break
        if size < 2 or (content[body] == _SAMPLES and length(body + 6)[0] > size):
            raise ValueError(f"the chunk at byte {at} is smaller than its contents")
        at = body + size
    return at


def _first(element: Any, *keys: str) -> Any:
    """pyxdf gives each element of XML as a list, which may hold None."""
    for key in keys:
        element = (element.get(key) or [None])[0] if isinstance(element, dict) else None
    return element or ""


def _add(path: Path, stream: dict[str, Any], contents: Contents) -> None:
    info, t, values = stream["info"], stream["time_stamps"], stream["time_series"]
    name, kind = str(_first(info, "name")), str(_first(info, "type"))
    if not len(t):
        contents.unused[f"stream {name}"] = "it holds no samples"
    elif isinstance(values, list) or kind.lower().startswith("marker"):
        texts = values if isinstance(values, list) else map(cells, values)
        contents.annotations += [
            Annotation(s, s, " ".join(row)) for s, row in zip(t.tolist(), texts, strict=True)
        ]
    else:
        columns = _columns(info, name, kind, values)
        contents.tables.append(table_of(path, name, [("time (s)", t), *columns]))


def _columns(info: Any, name: str, kind: str, values: Any) -> Named:
    listed = _first(info, "desc", "channels")
    channels = listed.get("channel", []) if isinstance(listed, dict) else []
    is_sensor = parse_column(0, f"{kind} x").role in (*MOTION, "emg")
    if len(channels) != values.shape[1]:
        return split(kind if is_sensor else name, np.asarray(values))
    columns = []
    for number, channel in enumerate(channels):
        label, own_kind = str(_first(channel, "label") or number + 1), str(_first(channel, "type") or kind)
        typed = f"{own_kind} {label}"
        if not parse_column(0, label).role and parse_column(0, typed).role in (*MOTION, "emg"):
            label = typed
        columns.append((with_unit(label, str(_first(channel, "unit"))), values[:, number]))
    return columns
