"""What to read, and what the user says about it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from s2s_host._core.signals import GRAVITY, EmgKind
from s2s_host._io.pattern import checked

if TYPE_CHECKING:
    from s2s_host._io.lookup import Described

# Each unit's size in SI.
UNITS = {
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "accel": {"m/s2": 1.0, "g": GRAVITY, "mg": GRAVITY / 1000},
    "gyro": {"rad/s": 1.0, "deg/s": math.pi / 180, "mdeg/s": math.pi / 180_000},
    "length": {"m": 1.0, "cm": 1e-2, "mm": 1e-3},
}
CHOICES = {
    **{f"{role}_unit": tuple(units) for role, units in UNITS.items()},
    "emg_kind": ("raw", "envelope"),
    "gravity": ("present", "removed"),
    "decimal": ("point", "comma"),
}


def flag(keyword: str) -> str:
    """How an error names an override, for both kinds of caller."""
    return f"--{keyword.removesuffix('_hz').replace('_', '-')} ({keyword}= in Python)"


@dataclass(frozen=True)
class Overrides:
    """Whatever is None is taken from the files. A column is a name, or a number counted from 1."""

    rate_hz: float | None = None
    emg_rate_hz: float | None = None
    time_column: str | None = None
    accel_columns: tuple[str, ...] | None = None
    gyro_columns: tuple[str, ...] | None = None
    emg_columns: tuple[str, ...] | None = None
    time_unit: str | None = None
    accel_unit: str | None = None
    gyro_unit: str | None = None
    emg_kind: EmgKind | None = None
    gravity: str | None = None
    decimal: str | None = None
    sensor: str | None = None
    keys: tuple[bytes, ...] = ()
    accel_scale: float | None = None  # m/s² for each count
    gyro_scale: float | None = None  # rad/s for each count
    label_column: str | None = None
    pattern: str | None = None  # for the end of each path, such as "{label}/sub_{subject}.csv"
    description: str | None = None  # a file, the name of a shipped one, or "none"
    frame_rate_hz: float | None = None  # of keypoints, as is the next
    length_unit: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise ValueError(f"{flag(name)} must be one of {', '.join(choices)}")
        for name in ("rate_hz", "emg_rate_hz", "frame_rate_hz"):
            rate = getattr(self, name)
            if rate is not None and not (isinstance(rate, Real) and 1e-3 <= float(rate) <= 1e9):
                raise ValueError(f"{flag(name)} must be a number of samples a second, above 0")
        for name in ("accel_scale", "gyro_scale"):
            scale = getattr(self, name)
            if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) < math.inf):
                raise ValueError(f"{flag(name)} must be the size of one count in SI units, above 0")
        try:
            if self.pattern is not None:
                checked(self.pattern)
        except ValueError as error:
            raise ValueError(flag("pattern") + str(error).removeprefix("it")) from None
        for name in ("accel_columns", "gyro_columns"):
            columns = getattr(self, name)
            if columns and (len(columns) != 3 or len(set(columns)) != 3):
                raise ValueError(f"{flag(name)} takes three different columns, in the order x, y, z")


@dataclass(frozen=True)
class Source:
    """The files of one IMU's recording, the accelerometer's first."""

    name: str
    paths: tuple[Path, ...]
    sensor: str | None = None  # which IMU, if the file holds several
    problem: str | None = None  # why it cannot be read, if that is already known
    described: "Described | None" = field(default=None, compare=False)
    metadata: Mapping[str, str] = field(default_factory=dict, compare=False)  # what its path and place say
    worn_as: tuple[str, str] | None = None  # the body and the sensor that a mended copy says it is of
    has_own_sheet: bool = False  # in a workbook with several IMUs
    is_copy: bool = False  # made in this run from the user's files, so their reading flags do not apply to it
    is_keypoints: bool = False  # a body's tracked joints, in place of an IMU


@dataclass(frozen=True)
class Unused:
    """A file that was found, and is part of no recording."""

    name: str
    reason: str


@dataclass(frozen=True)
class Found:
    """What some paths hold."""

    sources: list[Source]
    unused: list[Unused]
