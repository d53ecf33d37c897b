"""The place of each measurement in a verdict, by name."""

from micropython import const

from s2s.limits import MEASUREMENTS

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

Measurement: Any = type("Measurement", (), {name: place for place, name in enumerate(MEASUREMENTS)})
