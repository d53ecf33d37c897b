"""The benchmark's sections. Each measures, and returns its part of bench.json."""

import shutil
import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import mean

from benchmarks.speed import builds, capacity, movements, stages, streaming
from benchmarks.speed.rig import BUS_HZ
from pico.feed import write_feed
from s2s_host._device.boards import load_board
from support.ads import muscle_feed, write_muscle_feed

_FEED_PIECE_S = 5  # of each movement: two windows
_FEED_WINDOWS = 12  # once through them all
_EIGHT_HZ = 250
_EAGER_WINDOWS = 3  # the host asks a new board for the time more often, for about this long
_HEAP_WINDOWS = 4  # as many as lie between two challenges


class Bench:
    """The methods may run in threads at once."""

    def __init__(self, uf2, firmware, scratch):
        self._uf2, self._scratch = uf2, scratch
        # A copy, so that every section times the same source even if it is edited meanwhile.
        self._source = shutil.copytree(firmware, scratch / "firmware")
        self._board = load_board("pico")
        self.origin, self._movements = movements.movements()
        self.runs = {name: movements.windows_of(signals) for name, signals in self._movements.items()}

    @cached_property
    def _shipped(self):
        return builds.compiled(self._source, thumb=True)

    @cached_property
    def _portable(self):
        return builds.compiled(self._source, thumb=False)

    def _folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def _feed(self, imu_rate_hz=100):
        pieces = [movements.on_three_channels(signals) for signals in self._movements.values()]
        write_feed(folder := self._folder(), pieces, imu_rate_hz, seconds=_FEED_PIECE_S)
        return folder

    def laws(self):
        found = stages.laws(self._uf2, self._shipped, self.runs)
        return {"laws_ms": found["worst_ms"], "laws": found}

    def profile(self):
        return {"profile": stages.profile(self._uf2, self._shipped, next(iter(self.runs.values())))}

    def sign(self):
        found = stages.signing(self._uf2, self._shipped)
        return {"ed25519_ms": found["worst_ms"], "signing": found}

    def heap(self):
        found = streaming.heap(self._uf2, self._shipped, self._board, self._feed(), _HEAP_WINDOWS)
        return {"heap_kb": max(found["start_up_bytes"], found["streaming_bytes"]) / 1000, "heap": found}

    def cpu(self):
        """`cpu_percent` also needs the heap section's cost of collecting."""
        return streaming.load(self._uf2, self._shipped, self._board, self._feed(), _FEED_WINDOWS)

    def eight(self):
        """Eight EMG channels from an ADS1298, at the one rate for which a Pico has the memory."""
        board = replace(
            self._board, emg=replace(self._board.emg, chip="ads1298", channels=8, rate_hz=_EIGHT_HZ)
        )
        write_muscle_feed(feed := self._feed(), "ads1298", muscle_feed("ads1298", _EIGHT_HZ))
        heap = streaming.heap(self._uf2, self._shipped, board, feed, _HEAP_WINDOWS)
        found = streaming.load(self._uf2, self._shipped, board, feed, _FEED_WINDOWS)
        return {"eight": found | cpu_figures(found["periods"], heap) | {"heap": heap}}

    def several(self):
        found = streaming.load_when_timed(self._uf2, self._shipped, self._board, self._feed(), _FEED_WINDOWS)
        return {"several": found}

    def previews(self):
        found = streaming.load_when_watched(
            self._uf2, self._shipped, self._board, self._feed(), _FEED_WINDOWS
        )
        return {"previews": found}

    def calls(self):
        found = streaming.callback_gaps(self._uf2, self._portable, self._board, self._feed(), _FEED_WINDOWS)
        return {"longest_call_ms": found["longest_ms"], "callbacks": found}

    def shipped_calls(self):
        found = streaming.callback_gaps(
            self._uf2, self._shipped, self._board, self._feed(), _FEED_WINDOWS, BUS_HZ
        )
        return {"shipped_callbacks": found}

    def portable_laws(self):
        return {"portable_laws": stages.laws(self._uf2, self._portable, self.runs)}

    def portable_sign(self):
        return {"portable_signing": stages.signing(self._uf2, self._portable)}

    def baseline(self):
        """One window and one signature, since bytecode takes so long to emulate."""
        files = builds.viper_off(self._source, self._folder())
        name, windows = next(iter(self.runs.items()))
        return {
            "viper_off_laws": stages.laws(self._uf2, files, {name: windows[:1]}, lock_heap=False),
            "viper_off_signing": stages.signing(self._uf2, files, compare=False),
        }

    def capacity(self):
        return {"capacity": list(capacity.highest_rates(self._uf2, self._shipped, self._board, self._feed))}


def cpu_figures(periods, heap):
    """`awake_percent` counts everything, over all the windows. `cpu_percent` is the busiest one's code alone.

    Each has its share of a garbage collection.
    """
    awake_ms = [
        one["busy_ms"] + one["bus_ms"] + one["flash_ms"] + heap["gc_ms_per_window"] for one in periods
    ]
    whole_ms = sum(period["window_ms"] for period in periods)
    worst = max(periods, key=lambda period: period["busy_ms"] / period["window_ms"])
    return {
        "awake_percent": 100 * sum(awake_ms) / whole_ms,
        "awake_worst_percent": max(
            100 * ms / one["window_ms"] for ms, one in zip(awake_ms, periods, strict=True)
        ),
        "flash_percent": 100 * sum(period["flash_ms"] for period in periods) / whole_ms,
        "cpu_percent": 100 * (worst["busy_ms"] + heap["gc_ms_per_window"]) / worst["window_ms"],
        "i2c_percent": max(100 * period["bus_ms"] / period["window_ms"] for period in periods),
        "busiest_period": worst,
    }


def several_figures(periods, heap):
    """The share of time awake while the host keeps asking for the time."""
    shares = [cpu_figures([period], heap)["awake_percent"] for period in periods]
    eager, steady = shares[:_EAGER_WINDOWS], shares[_EAGER_WINDOWS:]
    return {"eager_percent": max(eager), "worst_percent": max(steady), "mean_percent": mean(steady)}
