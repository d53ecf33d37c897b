"""HDF5, by h5py. Only what lies in the file itself is read: no link or dataset may lead to another."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from s2s_host._core.extras import require
from s2s_host._io.readers import Contents, check_items, check_size, size_of
from s2s_host._io.readers.arrays import Variable, cells, gather, is_rate

_UNIT_ATTRIBUTES = ("unit", "units")


def read(path: Path, file: IO[bytes]) -> Contents:
    h5py = require("h5py", "formats", "Reading HDF5, which a MATLAB 7.3 file is too,")
    contents = Contents()
    with h5py.File(file, "r") as root:
        items = list(_items(h5py, root, "", {root}, contents))
        datasets = [item for _, item in items if isinstance(item, h5py.Dataset)]
        check_size(sum(size_of(item.shape or (), item.dtype.itemsize) for item in datasets))
        variables = []
        for name, item in [("", root), *items]:
            attributes = _attributes(item)
            variables += [
                Variable(f"{name}/{key}".lstrip("/"), value)
                for key, value in attributes.items()
                if is_rate(key, value)
            ]
            if isinstance(item, h5py.Dataset):
                variables += _dataset(h5py, name, item, attributes, contents)
    return gather(path, variables, contents)


def _items(
    h5py: Any, group: Any, folder: str, seen: set[Any], contents: Contents
) -> Iterator[tuple[str, Any]]:
    for key in group:
        name = f"{folder}{key}"
        check_items(len(seen) + len(contents.unused), folder.count("/"))
        if not isinstance(group.get(key, getlink=True), h5py.HardLink):
            contents.unused[name] = "it is a link, and links are not followed"
        elif name in ("#refs#", "#subsystem#"):
            continue  # MATLAB's store for the contents of cells and objects, which are listed themselves
        elif (item := group[key]) in seen:
            contents.unused[name] = "it is a second name for the same data"
        else:
            seen.add(item)
            yield name, item
            if isinstance(item, h5py.Group):
                yield from _items(h5py, item, f"{name}/", seen, contents)


def _attributes(item: Any) -> dict[str, Any]:
    """Those that hold one number or one text."""
    keys = [key for key in item.attrs if item.attrs.get_id(key).shape in ((), (1,), (1, 1))]
    wanted = (*_UNIT_ATTRIBUTES, "matlab_class")
    keys = [key for key in keys if key.lower() in wanted or item.attrs.get_id(key).dtype.kind in "iuf"]
    return {key.lower(): np.asarray(item.attrs[key]).reshape(()) for key in keys}


def _dataset(
    h5py: Any, name: str, item: Any, attributes: dict[str, Any], contents: Contents
) -> list[Variable]:
    texts = {key: cells(value.reshape(1))[0] for key, value in attributes.items()}
    if item.is_virtual or item.external:
        contents.unused[name] = "its data lie in another file, which is not followed"
    elif texts.get("matlab_class") in ("cell", "char") or "matlab_object_decode" in texts:
        contents.unused[name] = "it is a MATLAB cell, text, table or object: save it as a plain array"
    elif item.shape is None:
        contents.unused[name] = "it is empty"
    else:
        is_text = h5py.check_string_dtype(item.dtype)
        values = np.array(item.asstr(errors="replace")[()], str) if is_text else np.asarray(item[()])
        unit = next((texts[key] for key in _UNIT_ATTRIBUTES if key in texts), "")
        return [Variable(name, values.T if "matlab_class" in texts else values, unit)]
    return []
