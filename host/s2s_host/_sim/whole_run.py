"""Lays a fault over a whole run with one draw, as a mistake of wiring or of settings would be."""

from collections.abc import Iterator
from itertools import islice
from math import ceil

import numpy as np

from s2s_host._core.signals import Signals
from s2s_host._sim import body
from s2s_host._sim.faults import inject
from s2s_host._sim.lasting_faults import LASTING

# Those of the catalogue whose axis, kind, level or size would not change from one window to the next.
_OF_THE_CATALOGUE = (
    *("dead-gyro", "clipped-axis", "swapped-axes", "late-gyro"),
    *("emg-flat", "emg-saturated", "emg-hum", "emg-late"),
)
# A board rounds its input to counts of its own, so that swapped bytes would be no more than noise.
ON_A_BOARD = {name: fault for name, fault in LASTING.items() if name != "swapped-bytes"}
WHOLE_RUN = (*_OF_THE_CATALOGUE, *ON_A_BOARD)

_SEED = 0
_LONGEST_PIECE_S = 600


def laid_over(signals: Signals, name: str) -> Signals:
    """Raises ValueError if the recording lacks the sensor."""
    rng = np.random.default_rng(_SEED)
    if name not in LASTING:
        return inject(name, signals, rng, donor=signals)
    if signals.gyro is None:
        raise ValueError(f"the fault {name} needs gyro data, and this recording has none")
    return LASTING[name].lay(signals, rng).signals


def laid_over_chunks(chunks: Iterator[Signals], name: str, seconds: float) -> Iterator[Signals]:
    """A run too long for memory comes in pieces, which all get the same draw."""
    count = ceil(min(seconds + 1, _LONGEST_PIECE_S) / body.CHUNK_S)
    while piece := list(islice(chunks, count)):
        yield laid_over(body.join(piece), name)
