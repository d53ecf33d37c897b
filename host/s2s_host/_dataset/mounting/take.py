"""One take's mounting, and the findings about a change within it or since the take before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from s2s_host._dataset.model import Finding, Loaded, Span, State, is_forged
from s2s_host._dataset.mounting.change import Change, between, during
from s2s_host._dataset.mounting.lever import Lever, fit
from s2s_host._dataset.mounting.swings import swings

_DURING_ADVICE = "Fasten the strap. Record it again, or treat the parts before and after as separate takes."
_BETWEEN_ADVICE = "If the takes should match, mark the sensor's place and direction on the limb."


@dataclass(frozen=True)
class Mounting:
    first: Lever
    last: Lever  # the same, unless it changed
    change: Change | None
    changed_at_s: float | None
    name: str
    origin_ns: int
    wearing: tuple[bytes, str] | None  # the device and the segment, if one device signed it


def measure(loaded: Loaded, windows: list[Span], segment: str) -> Mounting | None:
    """None where the motion shows no pivot."""
    windows = [window for window in windows if not is_forged(window)]
    if (found := swings(loaded.signals, windows)) is None:
        return None
    devices = {window.header.identity for window in windows if window.header}
    take = (loaded.name, loaded.origin_ns, (devices.pop(), segment) if len(devices) == 1 else None)
    if changed := during(found):
        split, change = changed
        before, after = fit(found[:split]), fit(found[split:])
        if before and after:
            return Mounting(before, after, change, float(found.start_s[split]), *take)
    whole = fit(found)
    return Mounting(whole, whole, None, None, *take) if whole else None


def _described(change: Change) -> str:
    if change.kind == "moved":
        return f"the sensor moved by about {100 * change.size:.0f} cm relative to the pivot"
    if change.kind == "turned":
        return f"the sensor turned on the limb by about {change.size:.0f}°"
    return f"the sensor went round the limb by about {change.size:.0f}°, or the limb itself was rolled"


def within(mounting: Mounting | None) -> list[Finding]:
    if mounting is None or mounting.change is None:
        return []
    # To an IMU, a strap that goes round the forearm is the same as a change of grip.
    state: State = "ready" if mounting.change.kind == "rolled" else "review"
    message = f"near {mounting.changed_at_s:.0f} s, {_described(mounting.change)}"
    return [Finding("mount-slip", message, _DURING_ADVICE, state)]


def across(takes: Sequence[Mounting | None]) -> Iterator[tuple[int, Finding]]:
    """A note, with its index, for each take that sits differently from its device's take before."""
    latest: dict[tuple[bytes, str], Mounting] = {}
    known = [(index, take) for index, take in enumerate(takes) if take]
    for index, take in sorted(known, key=lambda item: item[1].origin_ns):
        if take.wearing is None:
            continue
        earlier, latest[take.wearing] = latest.get(take.wearing), take
        if earlier and (change := between(earlier.last, take.first)):
            message = f"since {earlier.name}, {_described(change)}"
            yield index, Finding("mount-changed", message, _BETWEEN_ADVICE, "ready")
