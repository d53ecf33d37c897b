"""NumPy's .npy and .npz. Nothing is ever unpickled."""

import json
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from s2s_host._io.layouts import MOTION, file_role
from s2s_host._io.readers import Contents, Refused, a_dataset, check_items, check_size, exports, size_of
from s2s_host._io.readers.arrays import Variable, gather, table_of

_PICKLED = "it holds pickled Python objects, which are never loaded"


def read(path: Path, file: IO[bytes]) -> Contents:
    return _read_npz(path, file) if path.suffix.lower() == ".npz" else _read_npy(path, file)


def _array(file: IO[bytes]) -> NDArray[Any] | None:
    """None if it is pickled. The header is read first, since NumPy allocates whatever it asks for."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return None
    check_size(size_of(shape, dtype.itemsize))
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_npy(path: Path, file: IO[bytes]) -> Contents:
    values = _array(file)
    if values is None:
        raise Refused(f"{_PICKLED}. Save an array of numbers")
    if values.dtype.names:
        return gather(path, [Variable("", values)], Contents())
    role = file_role(path.stem)[0]
    if role == "emg" or (role in MOTION and 3 in values.shape):
        return gather(path, [Variable("linear accel" if role == "linear" else role, values)], Contents())
    contents = gather(path, [Variable("the array", values)], Contents())
    if contents.tables:  # It has no name, so it is like a text file with no header.
        values = np.atleast_2d(values.squeeze())
        columns = values if values.shape[0] < values.shape[1] else values.T
        contents.tables = [table_of(path, "", [("", column) for column in columns])]
    return contents


def _read_npz(path: Path, file: IO[bytes]) -> Contents:
    contents, arrays = Contents(), {}
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if {"X.npy", "groups.npy", "card.npy"} <= set(archive.namelist()):
            return a_dataset()
        check_items(len(members))
        check_size(sum(member.file_size for member in members))
        for member in members:
            name = member.filename.removesuffix(".npy")
            if name == member.filename:
                contents.unused[name] = "it is not an array"
                continue
            with archive.open(member) as packed:
                values = _array(packed)
                packed.read(1)  # The checksum is tested at the end.
            if values is None:
                contents.unused[name] = _PICKLED
            else:
                arrays[name] = values
    text = arrays.get("metadata")
    if text is not None and text.shape == () and any(one in str(text) for one in exports.FORMATS):
        contents.export = json.loads(str(arrays.pop("metadata")))
        return exports.of_arrays(path, arrays, contents)
    return gather(path, [Variable(*item) for item in arrays.items()], contents)
