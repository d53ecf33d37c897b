"""Every released version of the laws. None is ever removed."""

from numbers import Integral

from s2s_host._laws.lawset import LawSet
from s2s_host._laws.v1 import LAWS as VERSION_1
from s2s_host._laws.v2 import LAWS as VERSION_2

RELEASED = {laws.version: laws for laws in (VERSION_1, VERSION_2)}
CURRENT = RELEASED[max(RELEASED)]


class UnknownLaws(ValueError):
    pass


def laws_of(version: int | None) -> LawSet:
    """None stands for the newest."""
    if version is None:
        return CURRENT
    if isinstance(version, bool) or not isinstance(version, Integral):
        raise UnknownLaws(f"laws_version must be a whole number, such as {CURRENT.version}, not {version!r}")
    if version not in RELEASED:
        known = ", ".join(map(str, RELEASED))
        raise UnknownLaws(f"version {version} of the laws is unknown here (known: {known}): update s2s-host")
    return RELEASED[version]
