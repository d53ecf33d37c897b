"""The status of each EMG channel: the first of these faults that it has, or else sound.

    flat       the longest run of samples that repeat the one before, as in version 1
    saturated  the pile-up of samples at the highest or lowest value, likewise; or, since that misses
               quiet raw EMG, the share at that value less 5 %, if there are at least five values
    hum        the share of the power at 50 or 60 Hz, likewise
    copied     likeness = |Σ u v| / √(Σ u² Σ v²) is nearly 1, for 128 steps u of it and v of another channel
    noise      it shows no sign of muscle, and is louder than a converter's last bits

Muscle comes in bursts, has a spectrum that is not flat, or reaches other electrodes. A steady effort lacks
the first, aliasing at 200 Hz takes away the second, and a lone channel lacks the third. So noise has none:

    modulation  the variance of the envelope at 128 points, over that of steady Gaussian noise
    colour      Q = n Σ r(lag)² over four lags of the first 512 samples, which is χ² for white noise
    likeness    as above

A bad channel costs only itself: the checks read the worst of the sound channels, and of all if there is none.

Papers: Box and Pierce, "Distribution of residual autocorrelations in autoregressive-integrated moving average
time series models" (1970), give Q. McCool, Fraser, Chan, Petropoulakis and Soraghan, "Identification of
contaminant type in surface electromyography (EMG) signals" (2014), name the faults with a trained classifier.

Departures: each fault has a measurement of its own. Filtered noise passes, since it is the usual model of a
steady effort. A stuck channel is flat. None is called wrapped, since sound EMG may step by its whole range.

On the board: `s2s/laws/emg.py`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import accumulate

import numpy as np

from s2s_host._core.signals import BoardSetup, Floats
from s2s_host._core.verdict import CHANNEL_STATUSES
from s2s_host._laws.lawset import Check, Measured
from s2s_host._laws.maths import Choice, centred
from s2s_host._laws.v1 import emg as version_1
from s2s_host._laws.v1 import limits, tolerances
from s2s_host._laws.v2.amendment import Amendment, numbered
from s2s_host._laws.window import POINTS, EmgBlock

MOST_CHANNELS = 8  # on a board. The host judges any number

# The limits of version 1's checks, which now also give each channel its status.
_LIMITS = {check.code: check.limit for check in limits.CHECKS if isinstance(check.limit, int)}
EMG_FLAT_PERMILLE = _LIMITS["emg_flat"]
EMG_CLIPPED_PERMILLE = _LIMITS["emg_saturated"]
EMG_HUM_PERMILLE = _LIMITS["emg_hum"]
COARSE_CODE_PERMILLE = 50  # of a quiet channel's samples may lie at an extreme, at no cost to its score
_LEAST_VALUES = 5  # with fewer, far more may

# 1 - likeness, below which two channels are one. Nothing shows which is the copy, so both are named.
COPY_RAW_PPM = 5000  # under half of what the closest real neighbours keep between them
COPY_ENVELOPE_PPM = 100  # smooth envelopes of one effort come far closer
COPY_LEAST_MOVES = 16  # steps that are not zero. Fewer may coincide by chance

# White noise lies beyond each of the next three limits in about one window of a thousand, or fewer.
NOISE_MODULATION_PERCENT = 145
NOISE_COLOUR_TENTHS = 200
NOISE_APART_PPM = 650_000  # 1 - likeness: four standard errors
NOISE_LAGS = 4
NOISE_EXCERPT = 512  # samples. They stand for the window, once that is known to be steady
NOISE_LEAST_SAMPLES = 250  # in fewer, too much aliased muscle seems white
# The RMS that noise must exceed, in tenths of the smallest step between samples.
NOISE_RAW_TENTHS = 25  # a resting muscle moves a Myo by a count or two, which is white
NOISE_ENVELOPE_TENTHS = 320  # a resting envelope is a constant, plus the noise of a converter such as ESP32's
GAUSSIAN_SPREAD_PERMILLE = 571  # the variance of |x| over its squared mean, π / 2 - 1

_FAULTS = ("flat", "saturated", "hum", "copied", "noise")
_CANDIDATES = np.array([CHANNEL_STATUSES.index(name) for name in (*_FAULTS, "sound")], float)
_SOUND = CHANNEL_STATUSES.index("sound")
_WORST = ("emg_flat_permille", "emg_clipped_permille", "emg_hum_permille")
_NEAR = 0.5  # a margin this small is within what fixed point may err by
_TINY = 1e-300  # so that a flat channel's size can be divided by


def soundness(block: EmgBlock) -> Floats:
    """For each channel: how flat, clipped and humming it is, and its modulation if it has enough samples."""
    alone = (version_1.measure(replace(block, values=channel[None])) for channel in block.values)
    found = np.array([[*(channel[name] for name in _WORST), 0] for channel in alone])
    if block.kind == "raw":
        found[:, 1] = np.maximum(found[:, 1], [_crowding_permille(channel) for channel in block.values])
    if block.values.shape[1] >= NOISE_LEAST_SAMPLES:
        found[:, 3] = modulation_percent(block)
    return found


def measure(
    block: EmgBlock,
    signed: Mapping[str, int] | None = None,
    soundness: Callable[[EmgBlock], Floats] = soundness,
) -> tuple[Measured, EmgBlock]:
    """The measurements, and the block of the sound channels alone, whose `values` may have no rows.

    Given a board's `signed` measurements, its statuses say which channels are sound.
    """
    if block.signed_counts is not None:
        block = replace(block, values=block.signed_counts, signed_counts=None)
    values = {"emg_lost_permille": 1000 * block.lost}
    if not block.values.size:
        return Measured(values), block
    measures = soundness(block)
    found, modulation = measures[:, :3], measures[:, 3]
    names = numbered("emg_status", len(found))
    choices = dict(zip(names, _statuses(_margins(block, found, modulation)), strict=True))
    statuses = np.array([signed[name] if signed else choice.best for name, choice in choices.items()])
    sound = statuses == _SOUND
    values |= zip(_WORST, (found[sound] if sound.any() else found).max(0).tolist(), strict=True)
    for fault in ("copied", "noise"):
        share = 0.0 if sound.any() else float((statuses == CHANNEL_STATUSES.index(fault)).mean())
        values[f"emg_{fault}_permille"] = 1000 * share
    return Measured(values, choices), replace(block, values=block.values[sound])


def _crowding_permille(channel: Floats) -> float:
    at_extreme = max(int(np.count_nonzero(channel == value)) for value in (channel.min(), channel.max()))
    excess = 1000 * at_extreme / len(channel) - COARSE_CODE_PERMILLE
    return excess if excess > 0 and len(np.unique(channel)) >= _LEAST_VALUES else 0.0


def modulation_percent(block: EmgBlock) -> Floats:
    """Of each channel, which needs a sample for each point."""
    rows, count = block.values, block.values.shape[1]
    rectified = np.abs(centred(rows)) if block.kind == "raw" else rows - rows.min(1, keepdims=True)
    edges = np.arange(POINTS + 1) * count // POINTS
    envelopes = np.add.reduceat(rectified, edges[:-1], axis=1) / (edges[1:] - edges[:-1])
    # count · Σ (envelope - mean)² / (Σ envelope)² / (π / 2 - 1)
    shares = centred(envelopes) / np.maximum(envelopes.sum(1, keepdims=True), _TINY)
    return np.asarray(100 * count * (shares * shares).sum(1) / (GAUSSIAN_SPREAD_PERMILLE / 1000))


def colour_tenths(rows: Floats) -> Floats:
    unit = _normalised(centred(rows[:, :NOISE_EXCERPT]))
    lagged = np.array([(unit[:, lag:] * unit[:, :-lag]).sum(1) for lag in range(1, NOISE_LAGS + 1)])
    return np.asarray(10 * unit.shape[1] * (lagged**2).sum(0))


def level_tenths(rows: Floats) -> Floats:
    """The RMS over the smallest step, which is the converter's count in any unit."""
    excerpt = rows[:, :NOISE_EXCERPT]
    steps = np.abs(np.diff(excerpt))
    return np.asarray(10 * excerpt.std(1) / np.where(steps > 0, steps, np.inf).min(1))


def _normalised(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), _TINY))


def apart_ppm(rows: Floats) -> Floats:
    """1 - likeness, to the channel most like each. It compares steps, as sound ones drift together."""
    if len(rows) == 1:
        return np.array([1e6])
    at = np.arange(POINTS) * (rows.shape[1] - 1) // POINTS
    steps = rows[:, at + 1] - rows[:, at]
    steps[np.count_nonzero(steps, axis=1) < COPY_LEAST_MOVES] = 0
    unit = _normalised(steps)
    pairs = np.abs(unit @ unit.T)
    np.fill_diagonal(pairs, 0)
    return np.asarray(1e6 * (1 - pairs.max(1)))


def _margins(block: EmgBlock, found: Floats, modulation: Floats) -> Floats:
    """(channels, faults): how far each is past its limit. The divisors are twice a board's largest error."""
    apart, copy_ppm = apart_ppm(block.values), COPY_RAW_PPM if block.kind == "raw" else COPY_ENVELOPE_PPM
    # A check fails once its rounded measurement is past the limit.
    past = found - np.array([EMG_FLAT_PERMILLE, EMG_CLIPPED_PERMILLE, EMG_HUM_PERMILLE]) - 0.5
    copied = (copy_ppm - apart) / (20 + copy_ppm / 50)
    return np.column_stack((past / (1, 1, 14), copied, _noise_margin(block, modulation, apart)))


def _noise_margin(block: EmgBlock, modulation: Floats, apart: Floats) -> Floats:
    rows = block.values
    if rows.shape[1] < NOISE_LEAST_SAMPLES:
        return np.full(len(rows), -1.0)
    steady = (NOISE_MODULATION_PERCENT - modulation) / 6
    margin = np.minimum(steady, (apart - NOISE_APART_PPM) / 8000)
    if margin.max() > -1:  # which is seldom so of muscle
        least_tenths = NOISE_RAW_TENTHS if block.kind == "raw" else NOISE_ENVELOPE_TENTHS
        white, loud = (NOISE_COLOUR_TENTHS - colour_tenths(rows)) / 8, (level_tenths(rows) - least_tenths) / 3
        margin = np.min((margin, white, loud), axis=0)
    return np.asarray(margin)


def _statuses(margins: Floats) -> list[Choice]:
    """The right status scores 0. Another scores minus the most that a margin must move for it to be right."""
    choices = []
    for own in margins.tolist():
        earlier = accumulate(own, max, initial=0)
        scores = [max(-1, min(margin, -highest)) for margin, highest in zip((*own, 0), earlier, strict=True)]
        choices.append(Choice(_CANDIDATES, np.array(scores, float)))
    return choices


def check_setup(setup: BoardSetup) -> None:
    """As in version 1, but for up to eight EMG channels."""
    if not 0 <= setup.emg_channels <= MOST_CHANNELS or setup.emg_kind not in ("raw", "envelope"):
        raise ValueError(f"EMG must have 0 to {MOST_CHANNELS} channels, raw or envelope")
    tolerances.check_setup(replace(setup, emg_channels=min(setup.emg_channels, 1)))


_STATUSES = numbered("emg_status", MOST_CHANNELS)

AMENDMENT = Amendment(
    own=(*_STATUSES, "emg_copied_permille", "emg_noise_permille"),
    # Each is the share of the channels with that status if none is sound, and otherwise 0.
    checks=(
        Check("emg_copied", limits.INTEGRITY, "emg_copied_permille", ideal=0, limit=100),
        Check("emg_noise", limits.INTEGRITY, "emg_noise_permille", ideal=0, limit=100),
    ),
    choice_allowances=dict.fromkeys(_STATUSES, _NEAR),
)
