"""The reading flags, as a Python call gives them."""

from dataclasses import fields
from typing import Any

from s2s_host._io.request import Overrides
from s2s_host._trust.keys import parse_public_key


def overrides_from(given: dict[str, Any], caller: str) -> Overrides:
    known = [one.name for one in fields(Overrides)]
    settled: dict[str, Any] = {}
    for name, value in given.items():
        if name not in known:
            raise ValueError(f"{caller} has no keyword {name!r}: use segment, {', '.join(known)}")
        if value is None:
            continue
        if name.endswith("_columns") or name == "keys":
            items = value if isinstance(value, list | tuple | range) else [value]
            if isinstance(value, str):
                items = [] if value.lower() == "none" and name != "keys" else value.split(",")
            texts = [item.hex() if isinstance(item, bytes) else str(item).strip() for item in items]
            value = tuple(map(parse_public_key, texts)) if name == "keys" else tuple(texts)
        elif name in ("time_column", "label_column", "sensor", "pattern", "description"):
            value = str(value)
        settled[name] = value
    return Overrides(**settled)
