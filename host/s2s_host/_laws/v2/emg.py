"""The status of each EMG channel."""

from collections.abc import Mapping
from dataclasses import replace

from s2s_host._laws.lawset import Measured
from s2s_host._laws.v1 import emg as v1
from s2s_host._laws.v2.amendment import Amendment
from s2s_host._laws.window import EmgBlock


def measure(block: EmgBlock, signed: Mapping[str, int] | None = None) -> tuple[Measured, EmgBlock]:
    """The measurements, and the block of the sound channels alone, whose `values` may have no rows."""
    return Measured(v1.measure(block)), replace(block)


AMENDMENT = Amendment()
