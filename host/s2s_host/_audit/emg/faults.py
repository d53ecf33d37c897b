"""Decides which EMG channels have which fault, window by window."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit.emg.measures import Measures, noise_floor, quantile
from s2s_host._core.signals import Emg, EmgKind, Floats
from s2s_host._core.verdict import Verdict
from s2s_host._laws import emg_alone
from s2s_host._laws.lawset import LawSet

Flags = NDArray[np.bool_]  # (windows, channels)

LAW_CHECKS = ("emg_flat", "emg_saturated", "emg_hum")  # of version 1, which gives no channel a status
CHANNEL_CHECKS = (*LAW_CHECKS, "emg_copied", "emg_noise")  # all that a bad channel can fail
# The finding's code for each bad status that the laws can give a channel.
CODES = {
    "flat": "emg-flat",
    "stuck": "emg-flat",
    "saturated": "emg-saturated",
    "wrapped": "emg-saturated",
    "hum": "emg-hum",
    "copied": "copied",
    "noise": "emg-noise",
}

# Neighbours on a sound armband reach 0.98. Smooth envelopes of one effort come closer still.
_LEAST_LIKENESS = {"raw": 0.995, "envelope": 0.9999}
_MOST_COLOUR = 25  # white noise exceeds it once in 7,000 windows
_LEAST_SAMPLES = 400  # in fewer, aliased muscle cannot be told from white noise
_MOST_MODULATION = 1.6  # steady noise gives 1, give or take 0.2
_MOST_SHARED = 4.0  # standard errors
_LEAST_STEPS = 3  # a resting muscle may move a converter by only a count or two, which is white
_LEAST_LOUDNESS = 2  # noise, over the level of resting muscle
_LEAST_COLOURED_LOUDNESS = 4
_LEAST_NOISY_WINDOWS, _LEAST_COLOURED_WINDOWS = 3, 4
_LEAST_SLOW_SHARE = 0.8
_LEAST_ARTEFACT = 3  # its RMS, over that of the channel's usual muscle


def alone(laws: LawSet, emg: Emg, number: int) -> list[str]:
    """The codes of the faults that the laws find in one channel of a window, judged by itself."""
    verdict = emg_alone.judge(laws, Emg(emg.t, emg.channels[:, number : number + 1], emg.kind), "forearm")
    if verdict.channels:
        return [CODES[status] for status in verdict.bad_channels().values()]
    return [code.replace("_", "-") for code in LAW_CHECKS if code in verdict.failed_codes()]


def by_the_laws(laws: LawSet, emg: Emg, verdict: Verdict) -> Iterator[tuple[int, str]]:
    """Each channel that the laws call bad in a window with this verdict, and the code of its fault.

    While a channel is left, noise is for `noise` to name: one window cannot show how quiet a muscle rests.
    """
    numbers = list(range(emg.channels.shape[1]))
    if "bad_values" in verdict.failed_codes():  # nothing was measured, so the whole channels are judged now
        numbers = np.flatnonzero(np.isfinite(emg.channels).all(0)).tolist()
        if not numbers:
            return
        verdict = emg_alone.judge(laws, Emg(emg.t, emg.channels[:, numbers], emg.kind), "forearm")
    if statuses := [status for name, status in verdict.channels.items() if name.startswith("emg")]:
        for number, status in zip(numbers, statuses, strict=False):
            if status in CODES and not (status == "noise" and "sound" in statuses):
                yield number, CODES[status]
    elif not set(LAW_CHECKS).isdisjoint(verdict.failed_codes()):
        yield from ((number, code) for number in numbers for code in alone(laws, emg, number))


def statuses_of(verdict: Verdict) -> dict[int, str]:
    """The code of the fault of each EMG channel to which this verdict gives a bad status."""
    bad = verdict.bad_channels().items()
    return {int(name.removeprefix("emg")): CODES[status] for name, status in bad if name.startswith("emg")}


def copies(measures: Sequence[Measures], kind: EmgKind) -> Flags:
    """Bridged electrodes, or a channel that was read twice. Nothing shows which of the two is the copy."""
    alike = np.array([one.likeness >= _LEAST_LIKENESS[kind] for one in measures])
    # Each amplifier's own noise hides a bridge while the muscle rests.
    return np.asarray(_lasting(alike, 2) | (alike.mean(0) > 0.5))


def noise(measures: Sequence[Measures], kind: EmgKind) -> Flags:
    """Steady, shared with no other channel, and louder than a muscle at rest.

    Muscle comes in bursts, has a spectrum that is not flat, or reaches its neighbours. A steady effort lacks
    the first, aliasing at 200 Hz takes away the second, and a lone electrode has no neighbours, so all three
    must be missing. Filtered noise is named only if the other channels do reach each other.
    """
    colour, modulation, shared, power, resolution = (
        np.array([getattr(one, name) for one in measures])
        for name in ("colour", "modulation", "shared", "power", "resolution")
    )
    # A resting envelope is a constant and the converter's noise.
    if kind != "raw" or sum(one.samples for one in measures) < _LEAST_SAMPLES:
        return np.zeros(power.shape, bool)
    level = np.sqrt(power)
    featureless = (modulation < _MOST_MODULATION) & (shared < _MOST_SHARED)
    featureless &= level > _LEAST_STEPS * resolution.min(0)
    white = featureless & (colour < _MOST_COLOUR)
    resting = _resting_level(measures, featureless, white)
    has_neighbours = (shared > 2 * _MOST_SHARED).sum(1, keepdims=True) >= max(3, 0.6 * power.shape[1])
    coloured = featureless & (level > _LEAST_COLOURED_LOUDNESS * resting) & (has_neighbours.mean() > 0.5)
    if len(measures) < _LEAST_COLOURED_WINDOWS:
        coloured[:] = False
    loud = white & (level > _LEAST_LOUDNESS * resting)
    return _lasting(loud, _LEAST_NOISY_WINDOWS) | _lasting(coloured, _LEAST_COLOURED_WINDOWS)


def _resting_level(measures: Sequence[Measures], featureless: Flags, white: Flags) -> Floats:
    """A channel's own if it ever shows muscle, or else the other channels'. It is 0 if none does."""
    floors = noise_floor(measures)
    alive = (white.mean(0) < 0.8) & (floors > 0)
    usual = float(np.median(floors[alive])) if alive.any() else 0.0
    return np.where(featureless.mean(0) < 0.8, floors, usual)


def artefacts(measures: Sequence[Measures]) -> Flags:
    """Swings below the muscle's band, which far outweigh it."""
    slow, power = np.array([one.slow for one in measures]), np.array([one.power for one in measures])
    mostly_slow = slow > _LEAST_SLOW_SHARE * power
    # An envelope that was not declared as one is slow throughout, and never negative.
    is_envelope = (mostly_slow.mean(0) > 0.5) & ~np.any([one.lowest < 0 for one in measures], axis=0)
    return np.asarray(mostly_slow & (slow > _LEAST_ARTEFACT**2 * quantile(power - slow, 0.5)) & ~is_envelope)


def _lasting(flags: Flags, least: int) -> Flags:
    """Only runs of so many windows, or of all that there are. One odd window does not break a run."""
    bridged = flags.copy()
    bridged[1:-1] |= flags[:-2] & flags[2:]
    kept = np.zeros_like(flags)
    for number, column in enumerate(bridged.T):
        for start, stop in runs(column):
            kept[start:stop, number] = flags[start:stop, number].sum() >= min(least, len(flags))
    return np.asarray(kept | (kept.mean(0) >= 0.8))


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
