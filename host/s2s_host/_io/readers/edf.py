"""EDF, EDF+ and BDF, by edfio. Signals of one rate make one table."""

import re
import warnings
from datetime import UTC
from pathlib import Path
from typing import IO, Any

import numpy as np

from s2s_host._core.extras import require
from s2s_host._core.recording import Annotation
from s2s_host._core.signals import Floats
from s2s_host._io.readers import Contents, check_size
from s2s_host._io.readers.arrays import Named, table_of, with_unit

_HEADER_BYTES = 256  # for the file, and as many for each signal


def read(path: Path, file: IO[bytes]) -> Contents:
    edfio = require("edfio", "formats", "Reading EDF or BDF")
    check_size(4 * file.seek(0, 2))  # Two bytes become eight.
    file.seek(0)
    content, contents = file.read(), Contents()
    is_bdf = content.startswith(b"\xffBIOSEMI")
    if not is_bdf and content[:8].strip() != b"0":
        raise ValueError("it does not begin as one")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        edf = (edfio.read_bdf if is_bdf else edfio.read_edf)(content, header_encoding="latin-1")
        by_rate: dict[float, Named] = {}
        for number, signal in enumerate(edf.signals, 1):
            name, unit = signal.label or f"signal {number}", signal.physical_dimension
            if signal.digital_min == signal.digital_max or signal.physical_min == signal.physical_max:
                unit = "counts"  # It states no scale.
            if len(values := signal.data):
                by_rate.setdefault(signal.sampling_frequency, []).append((with_unit(name, unit), values))
            else:
                contents.unused[name] = "it holds no samples"
    if 0 <= edf.num_data_records < (stated := int(content[236:244])):
        contents.notes.append(f"the file is cut short, after {edf.num_data_records} of its {stated} records")
    else:
        contents.notes += [f"the file is not as its header says: {warning.message}" for warning in caught]
    onsets = None if edf.is_continuous else _record_onsets(content, edf, 3 if is_bdf else 2)
    for rate_hz, columns in by_rate.items():
        if onsets is not None:
            within = np.arange(len(columns[0][1]) // len(onsets)) / rate_hz
            columns.insert(0, ("time (s)", np.add.outer(onsets, within).ravel()))
        contents.tables.append(table_of(path, "", columns, rate_hz))
    contents.annotations = [Annotation(a.onset, a.onset + (a.duration or 0), a.text) for a in edf.annotations]
    try:
        start = edf.startdatetime.replace(tzinfo=UTC)
        contents.origin_ns = int(start.replace(microsecond=0).timestamp()) * 10**9 + start.microsecond * 1000
    except ValueError:
        contents.notes.append("the file gives no date")
    return contents


def _record_onsets(content: bytes, edf: Any, sample_bytes: int) -> Floats:
    """EDF+D may pause between records. Each one's first annotation is its start (EDF+, section 2.2.4)."""
    count = int(content[252:_HEADER_BYTES])
    labels = [content[at : at + 16].strip() for at in range(_HEADER_BYTES, _HEADER_BYTES + 16 * count, 16)]
    sizes_at = _HEADER_BYTES + 216 * count
    sizes = [int(content[sizes_at + 8 * n : sizes_at + 8 * n + 8]) * sample_bytes for n in range(count)]
    signal = next(n for n, label in enumerate(labels) if label.endswith(b"DF Annotations"))
    first = _HEADER_BYTES * (count + 1) + sum(sizes[:signal])
    starts = (first + record * sum(sizes) for record in range(edf.num_data_records))
    onsets = np.array([float(re.split(b"[\x14\x15]", content[at : at + sizes[signal]])[0]) for at in starts])
    return np.asarray(onsets - onsets[0])
