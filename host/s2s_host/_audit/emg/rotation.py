"""Finds how far an armband was turned between two sessions, without labels, and turns it back.

A session's profile is the mean and covariance, across channels, of log amplitude over 200 ms. Each turn, in
quarters of a channel, is scored by how well the profile that it gives correlates with the reference's.

Paper: Steinhardt, Betthauser, Hunt and Thakor, "Registration of EMG electrodes to reduce classification
errors due to electrode shift" (2018), also register a ring of electrodes by its pattern of activity.

Another gesture moves the activity round the arm just as a turn does. So a turn is named only if both sessions
hold several patterns of activity, and all of them line up.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import floor

import numpy as np

from s2s_host._core.blocks import chunks
from s2s_host._core.clock import period_s
from s2s_host._core.recording import Finding
from s2s_host._core.signals import Emg, Floats, Signals

_BLOCK_S = 0.2
_LEAST_CHANNELS, _MOST_CHANNELS = 6, 32
_MOST_MISSING = 1  # channels
_LEAST_BLOCKS = 40
_STEP = 0.25  # of a channel
_LEAST_TURN = 0.5  # sessions that were not turned differ by up to a step
# These were set on the armband dataset; see docs/figures.md.
_LEAST_MATCH = 0.82
_MOST_MISFIT_LEFT = 0.7  # as a share of the misfit without a turn
_RIVAL_DISTANCE, _LEAST_LEAD = 1.5, 0.2  # in channels, and in correlation
_LEAST_PATTERN_MATCH = 0.78  # of the mean, and of the covariance without the effort, each by itself
_LEAST_VARIETY = 0.28  # the spread of a channel's log amplitude about that of all channels
_MOST_VARIETY_RATIO = 1.5  # between the two sessions
_RICH_VARIETY, _MOST_RICH_RATIO, _LEAST_RICH_MATCH = 0.45, 1.15, 0.75
_LEAST_CROSSTALK = 0.05  # how much more neighbours must correlate than other pairs
_LEAST_SEAM = 0.25  # the correlation of the last channel with the first, as a share of other neighbours'


@dataclass(frozen=True)
class Profile:
    """Sums that add up over recordings. Each is (channels, channels), over the blocks that have both."""

    blocks: Floats
    sums: Floats  # of the row's log amplitude
    products: Floats  # of the two log amplitudes
    crosstalk: Floats  # of the correlation between the two channels' samples

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def _average(self, sums: Floats) -> Floats:
        return np.asarray(sums / np.where(self.blocks >= _LEAST_BLOCKS, self.blocks, np.nan))

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and covariance of log amplitude. They are NaN for a channel with too little data."""
        means = self._average(self.sums)
        return np.diag(means), self._average(self.products) - means * means.T

    def is_ring(self) -> bool:
        """Neighbouring electrodes hear the same muscles, and on a ring the last is next to the first."""
        shared, places = np.abs(self._average(self.crosstalk)), np.arange(len(self.blocks))
        apart = np.abs(places[:, None] - places)
        neighbours = np.nanmedian(shared[apart == 1])
        others = np.nanmean(shared[(apart > 1) & (apart < len(places) - 1)])
        return bool(neighbours > others + _LEAST_CROSSTALK and not shared[0, -1] < _LEAST_SEAM * neighbours)


def profile_of(emg: Emg | None) -> Profile | None:
    """None unless it could be an armband's. Flat and masked stretches of a channel are left out."""
    if emg is None or not _LEAST_CHANNELS <= (width := emg.channels.shape[1]) <= _MOST_CHANNELS:
        return None
    size = _block_size(emg)
    whole = Profile(*np.zeros((4, width, width)))
    for chunk in chunks(len(emg.t) // size * size, rows_each=64 * size):
        blocks = emg.channels[chunk].reshape(-1, size, width)
        with np.errstate(all="ignore"):
            centred = blocks - blocks.mean(1, keepdims=True)
            logs = np.log(np.abs(centred if emg.kind == "raw" else blocks).mean(1))
            unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        known = np.isfinite(logs) & (blocks.max(1) > blocks.min(1))
        logs, unit = np.where(known, logs, 0), np.where(known[:, None], unit, 0).reshape(-1, width)
        whole += Profile(known.T @ (1.0 * known), logs.T @ known, logs.T @ logs, unit.T @ unit)
    return whole


def turn_findings(sessions: Sequence[Signals], like: Sequence[Signals]) -> list[Finding]:
    """One finding for all the recordings of a session, or none. `like` are those of the reference."""
    own, theirs = ([profile_of(one.emg) for one in group] for group in (sessions, like))
    return turn_between(own, theirs, "the reference")


def turn_between(
    session: Iterable[Profile | None], like: Iterable[Profile | None], reference: str
) -> list[Finding]:
    """As `turn_findings`, from each recording's profile. `reference` names `like` in the message."""
    own, theirs = ([one for one in group if one is not None] for group in (session, like))
    if not own or not theirs or len({len(one.blocks) for one in (*own, *theirs)}) > 1:
        return []
    if (turn := _clear_turn(sum(own[1:], own[0]), sum(theirs[1:], theirs[0]))) is None:
        return []
    width = len(own[0].blocks)
    message = (
        f"the armband is turned by {abs(turn):g} of its {width} channels ({abs(turn) * 360 / width:.0f}°) "
        f"against {reference}: what was on emg0 there is nearest emg{-round(turn) % width} here"
    )
    advice = "Turn it back with `s2s-host fix`, and mark the band's place on the arm."
    names = tuple(f"emg{number}" for number in range(width))
    return [Finding("emg-rotated", message, advice, "review", {"emg_turn": turn}, names)]


def turned(signals: Signals, turn: float) -> Signals:
    """Moves what channel k holds to channel k + `turn`, round the ring.

    Between two electrodes, a channel takes the nearer one's waveform at their interpolated log amplitude.
    Adding the two waveforms instead would partly cancel them.
    """
    if (emg := signals.emg) is None:
        return signals
    whole = round(turn)
    near, share = np.roll(emg.channels, whole, axis=1), abs(turn - whole)
    if share and len(near):
        known = np.isfinite(near)
        offsets = np.where(known, near, 0).sum(0) / np.maximum(known.sum(0), 1) * (emg.kind == "raw")
        amplitude = _running_mean(np.where(known, np.abs(near - offsets), 0), _block_size(emg))
        far = np.roll(amplitude, 1 if turn > whole else -1, axis=1)
        ratio = np.divide(far, amplitude, out=np.ones_like(far), where=(far > 0) & (amplitude > 0))
        near = offsets + (near - offsets) * ratio**share
    return replace(signals, emg=replace(emg, channels=near))


def _block_size(emg: Emg) -> int:
    return max(4, round(_BLOCK_S / max(period_s(emg.t) or _BLOCK_S, 1e-5)))


def _running_mean(values: Floats, size: int) -> Floats:
    padded = np.pad(values, ((size // 2, (size - 1) // 2), (0, 0)), "symmetric")
    return np.column_stack([np.convolve(column, np.full(size, 1 / size), "valid") for column in padded.T])


def _clear_turn(own: Profile, like: Profile) -> float | None:
    moments = own.moments(), like.moments()
    if any(np.isnan(mean).sum() > _MOST_MISSING for mean, _ in moments):
        return None
    less, more = sorted(np.nanmean(np.diag(_about_all(covariance))) for _, covariance in moments)
    if less < max(_LEAST_VARIETY**2, more / _MOST_VARIETY_RATIO**2) or not (own + like).is_ring():
        return None
    width = len(own.blocks)
    turns = np.arange(-width / 2, width / 2, _STEP) + _STEP
    parts = np.array([_match(*moments[0], *moments[1], turn) for turn in turns])
    matches = parts.mean(1)
    of_mean, _, of_pattern = parts[matches.argmax()]
    turn, best = float(turns[matches.argmax()]), matches.max()
    distances = np.abs((turns - turn + width / 2) % width - width / 2)
    all_match = best >= _LEAST_MATCH and min(of_mean, of_pattern) >= _LEAST_PATTERN_MATCH
    # An electrode's contact shifts the mean, and effort the covariance. Neither touches the pattern, which
    # may speak for both if it is rich, and as rich in either session.
    is_rich = less >= max(_RICH_VARIETY**2, more / _MOST_RICH_RATIO**2)
    pattern_matches = is_rich and of_pattern >= _LEAST_MATCH and best >= _LEAST_RICH_MATCH
    is_clear = (
        abs(turn) >= _LEAST_TURN
        and (all_match or pattern_matches)
        and 1 - best <= _MOST_MISFIT_LEFT * (1 - matches[turns == 0][0])
        and best - matches[distances >= _RIVAL_DISTANCE].max() >= _LEAST_LEAD
    )
    return turn if is_clear else None


def _match(
    mean: Floats, covariance: Floats, like_mean: Floats, like_covariance: Floats, turn: float
) -> list[float]:
    """After the turn, how the mean, the covariance and that without the effort follow the reference's."""
    mean, covariance = _rolled(mean, turn), _rolled(_rolled(covariance, turn).T, turn)
    pairs = (
        (mean, like_mean),
        (covariance, like_covariance),
        (_about_all(covariance), _about_all(like_covariance)),
    )
    return [_correlation(*pair) for pair in pairs]


def _rolled(rows: Floats, turn: float) -> Floats:
    whole = floor(turn)
    lower, share = np.roll(rows, whole, axis=0), turn - whole
    return (1 - share) * lower + share * np.roll(lower, 1, axis=0) if share else lower


def _about_all(covariance: Floats) -> Floats:
    """The covariance once the mean of all channels, which is the effort, is taken from each."""
    known = np.isfinite(covariance)
    rows = np.nansum(covariance, axis=1) / np.maximum(known.sum(1), 1)
    return np.asarray(covariance - rows[:, None] - rows + np.nanmean(covariance))


def _correlation(first: Floats, second: Floats) -> float:
    both = np.isfinite(first + second)
    first, second = first[both] - first[both].mean(), second[both] - second[both].mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1.0))
