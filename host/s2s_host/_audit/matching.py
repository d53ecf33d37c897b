"""Finds the stretches that fingerprints share, without comparing every pair.

1. Landmarks with nearly one signature become neighbours when sorted, under some order of the bits
   (M. Charikar, "Similarity estimation techniques from rounding algorithms", 2002, section 5).
2. Each such pair votes for an offset between two traces.
3. Where votes agree, the traces are compared. A repeated movement shares its strong frequencies, but only
   a copy shares the weak ones too, so all count alike: the score is the mean of cos(arg X - arg Y) over the
   band (the phase transform of Knapp and Carter, 1976).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit.fingerprints import BAND, SHORTEST, Fingerprint
from s2s_host._core.blocks import chunks
from s2s_host._core.signals import Floats

Places = NDArray[np.intp]

_SORTS = 12
_MOST_DIFFERING_BITS = 9
_LEAST_VOTES = 2
_OFFSET_STEPS = 0.5  # votes agree if their offsets lie this close
_VOTE_GAP_STEPS = 256  # and their landmarks this close
_LOCAL_STEPS, _LOCAL_CORRELATION = 25, 0.8  # these find where a copy begins and ends
_EDGE_STEPS = 32  # this near its end, a cropped copy's trace differs from the original's
_BLOCK_STEPS = 256
# The score needed at each length in steps. Two strides of one foot can reach 0.99 over 3 s.
_LEAST_SCORES = {SHORTEST: 0.995, 128: 0.993, 256: 0.95, 384: 0.88, 640: 0.8}
_SHORTEST_PART = 2 * SHORTEST  # anything shorter must be nearly the whole of a trace
_FLOOR = 1e-4  # of the strongest frequency's power. What is weaker is rounding, as beside a pure tone
_BITS_SET = np.array([byte.bit_count() for byte in range(256)], np.uint8)


class Match(NamedTuple):
    """Steps `first` up to `stop` of the trace `copy` are found `offset` steps later in the trace `source`."""

    copy: int
    source: int
    first: int
    stop: int
    offset: float


def matches(prints: Sequence[Fingerprint], may_match: Callable[[int, int], bool]) -> Iterator[Match]:
    """The fingerprints must be on one grid. A source precedes its copy, and is the earliest one found."""
    known: dict[int, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(0, bool))
    for candidate in _candidates(prints):
        copy, source, first, stop, _ = candidate
        if not len(known[copy]):
            known[copy] = np.zeros(len(prints[copy].trace), bool)
        if known[copy][first:stop].all() or not may_match(copy, source):
            continue
        for match in _confirmed(candidate, prints[copy].trace, prints[source].trace):
            if np.count_nonzero(~known[copy][match.first : match.stop]) >= _EDGE_STEPS:
                known[copy][match.first : match.stop] = True
                yield match


def _similar(signatures: NDArray[np.uint64]) -> tuple[Places, Places]:
    """Pairs of a later and an earlier landmark. There are a bounded number for each landmark."""

    def close(later: Places, earlier: Places) -> NDArray[np.bool_]:
        differing = _BITS_SET[(signatures[later] ^ signatures[earlier]).view(np.uint8)].reshape(-1, 8)
        return np.asarray(differing.sum(axis=1, dtype=np.uint8) <= _MOST_DIFFERING_BITS)

    count, pairs = len(signatures), []
    earliest = np.arange(count)
    octets = signatures.view(np.uint8).reshape(-1, 8)
    rng = np.random.default_rng(0)
    for _ in range(_SORTS):
        # For each byte, where its 256 values go under this order of the bits.
        bits = np.uint64(1) << rng.permutation(64).astype(np.uint64).reshape(8, 8)
        tables = bits @ np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.uint64)
        keys = np.zeros(count, np.uint64)
        for table, column in zip(tables, octets.T, strict=True):
            keys |= table[column]
        order = np.argsort(keys, kind="stable")
        later, earlier = np.maximum(order[1:], order[:-1]), np.minimum(order[1:], order[:-1])
        kept = close(later, earlier)
        pairs.append(later[kept] * count + earlier[kept])
        np.minimum.at(earliest, later[kept], earlier[kept])
    # Among many copies, each is only its neighbour's neighbour. Follow those links to the first of them.
    while not np.array_equal(further := earliest[earliest], earliest):
        earliest = further
    later = np.flatnonzero(earliest != np.arange(count))
    later = later[close(later, earliest[later])]
    return np.divmod(np.unique(np.concatenate([*pairs, later * count + earliest[later]])), count)


def _candidates(prints: Sequence[Fingerprint]) -> Iterator[Match]:
    """For each copy, the earliest source first, and then the offset with most votes."""
    owners = np.repeat(np.arange(len(prints)), [len(one.landmarks) for one in prints])
    landmarks = np.concatenate([one.landmarks for one in prints])
    later, earlier = _similar(np.concatenate([one.signatures for one in prints]))
    if not len(later):
        return
    copy, source, at = owners[later], owners[earlier], landmarks[later]
    offset = landmarks[earlier] - at
    groups = _split(_split(copy * len(prints) + source, offset, _OFFSET_STEPS), at, _VOTE_GAP_STEPS)
    order = np.lexsort((at, groups))
    votes = np.bincount(groups)
    stops = np.cumsum(votes)
    heads = order[stops - votes]
    ranking = np.lexsort((-votes, source[heads], copy[heads]))
    for group in ranking[votes[ranking] >= _LEAST_VOTES]:
        own = order[stops[group] - votes[group] : stops[group]]
        middle = np.sort(offset[own])[len(own) // 4 : len(own) - len(own) // 4].mean()
        head, tail = own[0], own[-1]
        if copy[head] != source[head] or -middle >= SHORTEST:
            yield Match(int(copy[head]), int(source[head]), int(at[head]), int(at[tail]) + 1, float(middle))


def _split(groups: Places, values: Floats, gap: float) -> Places:
    """Numbers the groups afresh, divided wherever their sorted values lie further apart than `gap`."""
    order = np.lexsort((values, groups))
    starts = (np.diff(groups[order]) != 0) | (np.diff(values[order]) > gap)
    numbers = np.zeros(len(order), np.intp)
    numbers[order[1:]] = np.cumsum(starts)
    return numbers


def _confirmed(candidate: Match, copy: NDArray[np.int8], source: NDArray[np.int8]) -> list[Match]:
    """The stretches around the candidate that are copies. It looks further only while one goes on."""
    whole = round(candidate.offset)
    lowest, highest = max(0, -whole), min(len(copy), len(source) - whole)
    margin = _BLOCK_STEPS // 2
    shortest = int(np.clip(0.8 * min(len(copy), len(source)), SHORTEST, _SHORTEST_PART))
    while True:
        first, stop = max(lowest, candidate.first - margin), min(highest, candidate.stop + margin)
        if stop - first < SHORTEST:
            return []
        ours, theirs = (
            copy[first:stop].astype(np.float32),
            _between(source, first + candidate.offset, stop - first),
        )
        runs = [
            (first + a, first + b)
            for a, b in _alike(ours, theirs)
            if _is_copy(ours[a:b], theirs[a:b], shortest)
        ]
        if not runs:
            return []
        open_before = first > lowest and runs[0][0] - first <= _EDGE_STEPS
        open_after = stop < highest and stop - runs[-1][1] <= _EDGE_STEPS
        if not (open_before or open_after):
            break
        margin *= 4
    return [
        candidate._replace(
            first=lowest if a - lowest <= _EDGE_STEPS else a,
            stop=highest if highest - b <= _EDGE_STEPS else b,
        )
        for a, b in runs
    ]


def _between(trace: NDArray[np.int8], start: float, count: int, reach: int = 6) -> NDArray[np.float32]:
    """`count` steps from `start`, which may lie between two, by Lanczos interpolation."""
    whole = int(np.floor(start))
    first, stop = whole - reach + 1, whole + count + reach
    padded = np.zeros(stop - first, np.float32)
    inside = trace[max(first, 0) : stop]
    padded[max(-first, 0) :][: len(inside)] = inside
    distance = np.arange(1 - reach, reach + 1) - (start - whole)
    return np.correlate(padded, (np.sinc(distance) * np.sinc(distance / reach)).astype(np.float32))


def _alike(ours: NDArray[np.float32], theirs: NDArray[np.float32]) -> list[tuple[int, int]]:
    """The runs in which the two correlate, or are both flat. Brief lapses are bridged."""
    window, alike = np.ones(_LOCAL_STEPS, np.float32), np.empty(len(ours), bool)
    for chunk in chunks(len(ours)):
        near = slice(max(chunk.start - _LOCAL_STEPS, 0), chunk.stop + _LOCAL_STEPS)
        x, y = ours[near], theirs[near]
        cross, own, other = (np.convolve(one, window, "same") for one in (x * y, x**2, y**2))
        found = (cross**2 >= _LOCAL_CORRELATION**2 * own * other) & ((own > 0) == (other > 0))
        alike[chunk] = found[chunk.start - near.start : chunk.stop - near.start]
    if not alike.any():
        return []
    firsts, stops = np.flatnonzero(np.diff(alike, prepend=False, append=False)).reshape(-1, 2).T
    breaks = np.flatnonzero(firsts[1:] - stops[:-1] >= _LOCAL_STEPS // 2)
    firsts, stops = firsts[np.r_[0, breaks + 1]], stops[np.r_[breaks, -1]]
    return [(a, b) for a, b in zip(firsts.tolist(), stops.tolist(), strict=True) if b - a >= SHORTEST]


def _is_copy(ours: NDArray[np.float32], theirs: NDArray[np.float32], shortest: int) -> bool:
    moving = np.convolve(np.abs(ours), np.ones(5, np.float32), "same") > 0
    ours, theirs = ours[moving], theirs[moving]
    if len(ours) < shortest:
        return False
    needed = np.interp(len(ours), list(_LEAST_SCORES), list(_LEAST_SCORES.values()))
    return bool(_score(ours, theirs) >= needed)


def _score(ours: NDArray[np.float32], theirs: NDArray[np.float32]) -> float:
    """The median over blocks of the phase agreement, which is 1 for a copy."""
    size = min(len(ours), _BLOCK_STEPS)
    starts = np.linspace(0, len(ours) - size, min(-(-len(ours) // size), 200)).astype(int)
    rows, band = starts[:, None] + np.arange(size), slice(int(BAND[0] * size), int(BAND[1] * size) + 2)
    x, y = (np.fft.rfft(one[rows] * np.hanning(size))[:, band] for one in (ours, theirs))
    cross = x * y.conj()
    power = np.abs(cross)
    agreement = cross.real / np.maximum(power, _FLOOR * power.max(axis=1, keepdims=True) + 1e-9)
    return float(np.median(np.abs(agreement.mean(axis=1))))
