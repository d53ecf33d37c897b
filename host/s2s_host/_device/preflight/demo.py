"""A pre-flight's simulated wearable, with the key and the record of flashing that a real one would have."""

import secrets
from dataclasses import replace

from s2s_host import _firmware
from s2s_host._device.flashes import Flash
from s2s_host._device.keys import KEY_BYTES, Trust
from s2s_host._device.preflight.trial import REST_WINDOWS, WINDOWS
from s2s_host._device.store import utc_now
from s2s_host._signals import BoardSetup, BoardWindow
from s2s_host._sim.board import board_windows
from s2s_host._sim.prompted import rest_then_move
from s2s_host._sim.slow_faults import SLOW_FAULTS, slow_fault
from s2s_host._sim.wearable import Wearable, demo_trust

SETUP = BoardSetup(emg_channels=1)
_SIMULATED = "simulated"
_POWERED_S = 60.0  # strapping on takes a while, and a slow fault grows meanwhile


def prompted_windows(fault: str | None = None, seed: int = 0) -> list[BoardWindow]:
    # One to spare, in case the first is signed before the challenge arrives.
    signals = rest_then_move(REST_WINDOWS * SETUP.window_s, (WINDOWS + 1) * SETUP.window_s, seed)
    if fault in SLOW_FAULTS:
        # What happens midway through a take happens here midway through the movement.
        midway_s = _POWERED_S + (REST_WINDOWS + WINDOWS) / 2 * SETUP.window_s
        broken = slow_fault(fault, 2 * midway_s)(replace(signals, t=signals.t + _POWERED_S))
        return list(board_windows(replace(broken, t=signals.t), SETUP))
    return list(board_windows(signals, SETUP, fault, seed))


def simulated(fault: str | None) -> tuple[Wearable, Trust, list[Flash]]:
    board = Wearable(prompted_windows(fault), SETUP, secrets.token_bytes(KEY_BYTES), fast=True)
    return board, *enrolled(board)


def enrolled(board: Wearable) -> tuple[Trust, list[Flash]]:
    """In memory only."""
    lineage = _firmware.load("s2s.lineage")
    firmware_sha256, limits_sha256 = lineage.digests(lineage.package_folder())
    flash = Flash(
        flash_id=_SIMULATED,
        flashed_at=utc_now(),
        board=_SIMULATED,
        unique_id=None,
        micropython=_SIMULATED,
        architecture=_SIMULATED,
        firmware_sha256=firmware_sha256,
        limits_sha256=limits_sha256,
        key_id=board.identity.hex(),
        config={},
    )
    return demo_trust(board), [flash]
