"""Prints the figures of `duplicate` in docs/figures.md.

Up to 30 recordings, spread over a dataset, each give one piece from a random place. The piece is changed,
and searched for among all the dataset's recordings. It counts if its true source is named, at the true time.
"""

import time

import numpy as np

from s2s_host._audit.fingerprints import fingerprints_of
from s2s_host._audit.matching import matches
from s2s_host._audit.stretches import spread
from support import in_memory
from support.copies import COPIES

PIECES = (
    (in_memory.hapt, (3, 10, 30)),
    (in_memory.utd_mhad, (None,)),
    (in_memory.emg_3dc, (2,)),
    (lambda: in_memory.electrode_shift("training"), (2,)),
)


def share_found(recordings, prints, seconds, change):
    rng, pieces, truth = np.random.default_rng(0), [], []
    sources = spread(list(range(len(recordings))), 30)
    for source in sources:
        signals, rate_hz = recordings[source].signals, recordings[source].rate_hz
        rows, make = (
            (signals.accel, in_memory.imu) if signals.has_imu else (signals.emg.channels, in_memory.emg)
        )
        count = min(round(seconds * rate_hz), len(rows)) if seconds else len(rows)
        first = rng.integers(len(rows) - count + 1)
        for piece in fingerprints_of(make(*change(rows[first : first + count], rate_hz))):
            pieces.append(piece)
            truth.append((source, first / rate_hz * piece.grid_hz))
    found = set()
    for match in matches([*prints, *pieces], lambda copy, source: copy >= len(prints) > source):
        source, offset = truth[match.copy - len(prints)]
        if match.source == source and abs(match.offset - offset) < 1:
            found.add(match.copy)
    return len(found) / len(sources)


if __name__ == "__main__":
    print(f"| Piece | {' | '.join(COPIES)} |\n|---|{'---|' * len(COPIES)}")
    for read, lengths in PIECES:
        recordings = list(read())
        began = time.process_time()
        prints = [fingerprints_of(one.signals)[0] for one in recordings]
        alarms = len(list(matches(prints, lambda *_: True)))
        hours = sum(np.ptp(one.signals.clock) for one in recordings) / 3600
        cost = f"{(time.process_time() - began) / hours:.2f} s per hour"
        print(f"{recordings[0].name} and on: {hours:.2f} h, {alarms} matches as recorded, {cost}")
        for seconds in lengths:
            cells = [f"{100 * share_found(recordings, prints, seconds, one):.0f}" for one in COPIES.values()]
            print(f"| {f'{seconds} s' if seconds else 'Whole'} | {' | '.join(cells)} |", flush=True)
