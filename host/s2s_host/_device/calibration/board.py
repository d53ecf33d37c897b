"""Decides which calibration a board has after a flash."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal

from s2s_host._device.calibration import Calibration, UnusableCalibration, terms_fit_a_board
from s2s_host._device.flashes import Flash
from s2s_host._device.image import parse_key_file
from s2s_host._device.probe import Probe
from s2s_host._trust.keys import UnusableKey
from s2s_host._trust.store import identity_of

Wanted = Calibration | Literal["keep", "none"]


def choose_calibration(
    found: Probe, wanted: Wanted, flashes: Iterable[Flash], tell: Callable[[str], None]
) -> dict[str, Any] | None:
    """What goes in the board's set-up. Raises UnusableCalibration for another device's."""
    try:
        held = _held(found)
    except ValueError:
        held = None
        if wanted == "keep":
            tell("Warning: the board's set-up is damaged, so any calibration in it is dropped.")
    if isinstance(wanted, Calibration):
        if wanted.key_id is None:
            tell("Warning: this calibration names no device, so nothing shows that it is this sensor's.")
        elif wanted.key_id not in _keys_of(found, flashes) and held != wanted.for_board():
            raise UnusableCalibration(
                f"this calibration is another device's: it was made for the key {wanted.key_id[:16]}, "
                "which this board is not known to have had. Run `s2s-host calibrate` on this board"
            )
        tell(f"Installing the calibration {wanted.digest[:16]} of {wanted.date}.")
        return wanted.for_board()
    if held:
        verb = "Keeping" if wanted == "keep" else "Dropping"
        tell(f"{verb} the board's calibration {held['digest'][:16]} of {held['date']}.")
    return held if wanted == "keep" else None


def _held(found: Probe) -> dict[str, Any] | None:
    if found.config_file is None:
        return None
    config = json.loads(bytes.fromhex(found.config_file))
    if not isinstance(config, dict):
        raise ValueError("not a set-up")
    held = config.get("calibration")
    if held is None or (
        isinstance(held, dict)
        and terms_fit_a_board(held.get("terms"))
        and all(isinstance(held.get(name), str) for name in ("digest", "date"))
    ):
        return held
    raise ValueError("not a calibration")


def _keys_of(found: Probe, flashes: Iterable[Flash]) -> set[str]:
    """Its key now, and those that this host gave the same chip before: a new key is not a new sensor."""
    keys = {flash.key_id for flash in flashes if found.unique_id and flash.unique_id == found.unique_id}
    if found.key_file is not None:
        with suppress(UnusableKey):
            keys.add(identity_of(*parse_key_file(bytes.fromhex(found.key_file))).hex())
    return keys
