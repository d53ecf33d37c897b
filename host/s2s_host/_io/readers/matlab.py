"""MATLAB's .mat: up to version 7 by SciPy, and version 7.3, which is HDF5, by that reader."""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from s2s_host._io.archives import MAX_HELD_BYTES
from s2s_host._io.readers import Contents, check_items, check_size, hdf5
from s2s_host._io.readers.arrays import Variable, gather, table_of

# Types of element and classes of array, from MathWorks' "MAT-File Format", tables 1-1 and 1-3.
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _OPAQUE = 5, 17
_CONTAINERS = {1, 2, 3, 16, _OPAQUE}
_COMPLEX = 0x800
_HEADER_BYTES = 128

# UTD-MHAD's `d_skel` is Kinect's 20 joints, by x, y and z in metres, by frames.
_KINECT_JOINTS = (
    *("head", "shoulder_center", "spine", "hip_center"),
    *(f"{side}_{part}" for side in ("left", "right") for part in ("shoulder", "elbow", "wrist", "hand")),
    *(f"{side}_{part}" for side in ("left", "right") for part in ("hip", "knee", "ankle", "foot")),
)
_SKELETON_HZ = 19.0  # by the IMU that was recorded with it. The camera ran at 30, and frames were dropped


def read(path: Path, file: Any) -> Contents:
    version, _ = matlab.matfile_version(file)
    if version == 2:
        return hdf5.read(path, file)
    if version == 1:
        check_size(file.seek(0, 2))
        file.seek(0)
        _check(memoryview(file.read()))
    file.seek(0)
    contents = Contents()
    loaded = {name: value for name, value in matlab.loadmat(file).items() if not name.startswith("__")}
    if np.shape(skeleton := loaded.get("d_skel", ()))[:-1] == (len(_KINECT_JOINTS), 3):
        names = [f"{joint}_{axis} (m)" for joint in _KINECT_JOINTS for axis in "xyz"]
        columns = list(zip(names, skeleton.reshape(len(names), -1), strict=True))
        contents.tables.append(table_of(path, "", columns, _SKELETON_HZ))
        contents.notes.append(
            f"read as a skeleton of UTD-MHAD, whose frames come about {_SKELETON_HZ:g} a second"
        )
        del loaded["d_skel"]
    variables = (one for name, value in loaded.items() for one in _variables(name, value, contents))
    return gather(path, variables, contents)


def _variables(name: str, value: Any, contents: Contents) -> Iterator[Variable]:
    if type(value) is not np.ndarray:
        contents.unused[name] = "it is a MATLAB table, object or sparse matrix: save it as a plain array"
    elif value.dtype.names or value.dtype.hasobject:  # a structure or a cell array
        items = list(value.ravel(order="F"))
        if len(items) > 1 and all(_is_word(item) for item in items):
            yield Variable(name, np.array([item.item() if item.size else "" for item in items]))
            return
        for number, item in enumerate(items, 1):
            place = f"{name} {number}" if len(items) > 1 else name
            for field in value.dtype.names or [""]:
                yield from _variables(
                    f"{place}/{field}".rstrip("/"), item[field] if field else item, contents
                )
    else:
        yield Variable(name, value)


def _is_word(item: Any) -> bool:
    return type(item) is np.ndarray and item.dtype.kind == "U" and item.size < 2


def _check(content: memoryview) -> None:
    """SciPy trusts each element's type and size, and a damaged one can end the process. So look first."""
    order = "<" if bytes(content[_HEADER_BYTES - 2 : _HEADER_BYTES]) == b"IM" else ">"
    unpacked = 0
    for kind, body in _elements(content[_HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            inflater = zlib.decompressobj()
            tag = inflater.decompress(body, 8)
            kind, size = struct.unpack(f"{order}II", tag)
            check_size(unpacked := unpacked + size)
            body = memoryview(inflater.decompress(inflater.unconsumed_tail, min(size + 8, MAX_HELD_BYTES)))
            if not inflater.eof:
                raise ValueError("a compressed variable is cut short")
        if kind != _MATRIX:
            raise ValueError("it holds something that is no variable")
        _check_matrix(body, order, 0)


def _check_matrix(body: memoryview, order: str, depth: int) -> None:
    check_items(0, depth)
    if not (elements := list(_elements(body, order))):
        return
    flags, _ = struct.unpack(f"{order}II", elements[0][1])
    array_class = flags & 0xFF
    if array_class not in (_SPARSE, _OPAQUE):
        shape = np.frombuffer(elements[1][1], f"{order}i4").tolist()
        if len(shape) < 2 or min(shape) < 0 or math.prod(shape) > len(body):
            raise ValueError("an array is larger than its data")
    # Flags, dimensions and a name come first. A sparse matrix has two arrays of indices before its numbers.
    expected = 4 + bool(flags & _COMPLEX) + 2 * (array_class == _SPARSE)
    if array_class not in _CONTAINERS and len(elements) < expected:
        raise ValueError("an array lacks its data")
    for kind, inner in elements:
        if kind == _MATRIX and array_class in _CONTAINERS:
            _check_matrix(inner, order, depth + 1)
        elif kind not in _PLAIN_TYPES:
            raise ValueError(f"an element has the unknown type {kind}")


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        if kind >> 16:  # Up to four bytes of data share the tag's eight.
            yield kind & 0xFFFF, content[at + 4 : at + 4 + min(kind >> 16, 4)]
            at += 8
            continue
        if at + 8 + size > len(content):
            raise ValueError("it is cut short")
        yield kind, content[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)
