"""What the simulated wearable can be fed: the simulated arm, another tool's file, or our own recording."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path

from s2s_host._core.signals import BoardSetup, BoardWindow, Signals
from s2s_host._io import Overrides, read_one
from s2s_host._io.signed import is_ours
from s2s_host._io.text import head_of
from s2s_host._sim import body
from s2s_host._sim.board import board_windows, setup_for, to_signals
from s2s_host._sim.faults import SLOW_FAULTS, slow_fault
from s2s_host._sim.resample import join
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier

Source = tuple[BoardSetup, Iterator[BoardWindow]]
_SEED = 0  # one movement every time, so that runs with and without a fault compare


def simulated_arm(
    fault: str | None,
    seconds: float = 60,
    segment: str = "forearm",
    retimed: Callable[[Signals], Signals] = lambda signals: signals,
) -> Source:
    """Never ends. `seconds` is how much will be used, for a fault that comes midway."""
    setup = BoardSetup(emg_channels=int(segment == "forearm"), segment=segment)
    chunks = map(retimed, body.chunks(_SEED, body.Arm(emg_channels=setup.emg_channels, segment=segment)))
    if fault in SLOW_FAULTS:
        return setup, board_windows(map(slow_fault(fault, seconds), chunks), setup)
    return setup, board_windows(chunks, setup, fault, _SEED)


def replayed(path: Path, fault: str | None, overrides: Overrides, tell: Callable[[str], None]) -> Source:
    """Raises ValueError if the file cannot give even one window. `tell` hears how it was read."""
    if path.is_file() and is_ours(head_of(path)):
        setup, windows = _recorded(path)
        if fault:
            signals = join([to_signals(window, setup) for window in windows])
            windows = _faulted(signals, setup, fault)
    else:
        loaded = read_one([path], overrides)
        for line in loaded.reading.lines():
            tell(line)
        setup = setup_for(loaded.signals, loaded.segment or "forearm")
        windows = _faulted(loaded.signals, setup, fault)
    first = next(windows, None)
    if first is None:
        raise ValueError(f"{path} is shorter than one window, which is {setup.window_s:.2f} s")
    return setup, chain([first], windows)


def _faulted(signals: Signals, setup: BoardSetup, fault: str | None) -> Iterator[BoardWindow]:
    if fault in SLOW_FAULTS:
        return board_windows(slow_fault(fault, signals.t[-1])(signals), setup)
    return board_windows(signals, setup, fault, _SEED)


def _recorded(path: Path) -> Source:
    """The samples, whoever signed them, back to back until the board's set-up changes."""
    found = (
        (event.header.setup, event.window)
        for event in read_events(path, Verifier(lambda identity: None))
        if isinstance(event, WindowChecked) and event.header and event.window
    )
    first = next(found, None)
    if first is None:
        raise ValueError(f"{path} holds no readable window")
    setup = first[0]
    alike = takewhile(lambda item: item[0] == setup, chain([first], found))
    step_us = round(setup.window_s * 1e6)
    return setup, (replace(window, start_us=n * step_us) for n, (_, window) in enumerate(alike))
