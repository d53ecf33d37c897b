"""Turns the checks that windows fail into findings, where no cause that is known accounts for them."""

from collections.abc import Iterator
from itertools import groupby

from s2s_host._audit.diagnosis import CHANNEL_FAULTS, MISWIRED, MOTION_CHECKS
from s2s_host._audit.emg.faults import CHANNEL_CHECKS
from s2s_host._audit.machines import NOT_HUMAN
from s2s_host._core.recording import Finding, State, Window, merged
from s2s_host._core.signals import IMU_CHANNELS
from s2s_host._core.words import counted, moments
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._laws.wording import FAILURES

READY_SHARE, QUARANTINE_SHARE = 0.8, 0.5
BRIDGE_S = WINDOW_S / 10  # spans that lie closer count as one
_FADING_WINDOWS = 8  # the laws let go of their evidence within 20 s

_GYRO_FIT = MOTION_CHECKS - {"force"}  # which reads the accelerometer alone
_GYRO_SIZE = MOTION_CHECKS | {"gyro_range", "gyro_dead", "splice", "spike", "jerk"}
_ACCEL_SIZE = MOTION_CHECKS | {"splice", "spike", "jerk"}
# These are wrong in every sample, even where a window is too still to show it. With each, what it explains.
WIRING_FAULTS = {
    "gyro-axes-swapped": _GYRO_FIT,
    "gyro-axes-negated": _GYRO_FIT,
    "gyro-time-offset": _GYRO_FIT,
    "gyro-mismatch": _GYRO_FIT,
    "gyro-bias": _GYRO_FIT,
    "gyro-scale": _GYRO_SIZE,
    "gyro-units": _GYRO_SIZE,
    "gravity-removed": MOTION_CHECKS,
    "accel-units": _ACCEL_SIZE,
    "accel-scale": _ACCEL_SIZE,
}
_CHANNELS = {
    "frozen": IMU_CHANNELS[:3],
    **dict.fromkeys(("gyro_frozen", "gyro_dead", "gyro_range", *MISWIRED), IMU_CHANNELS[3:]),
}
# The checks whose failures each cause accounts for.
EXPLAINS = WIRING_FAULTS | {
    "segment-doubtful": {"negated", "miswired_negated"},
    "gyro-unrelated": _GYRO_FIT,
    "emg-time-offset": {"emg_late", "emg_late_pooled"},
    "not-worn": {"noise"},
    NOT_HUMAN: _GYRO_FIT | {"gyro_dead"},  # a machine can slide without turning
    "label-contradicted": {"jerk"},
    "clock-steps-back": {"clock"},
    "gaps": {"missing", "emg_missing"},
    "dropped-samples": {"missing"},
    "rate-changes": {"missing"},
}
# The checks that give an axis the status of the same name, with the codes of their findings.
_OF_AN_AXIS = {"stuck": "stuck", "copied": "copied", "wrapped": "overflow"}


def state_for(usable_share: float) -> State:
    usable_share = round(usable_share, 9)
    if usable_share < QUARANTINE_SHARE:
        return "quarantined"
    return "review" if usable_share < READY_SHARE else "ready"


def repeated_failures(windows: list[Window], causes: list[Finding]) -> Iterator[Finding]:
    explained = {code for cause in causes for code in EXPLAINS.get(cause.code, ())}
    failing: dict[str, list[Window]] = {}
    for window in windows:
        for code in _unexplained(window):
            failing.setdefault(code, []).append(window)
    if miswired := _miswired(windows):
        # One cause is named, though the best wiring may change while the evidence gathers.
        commonest = max(
            MISWIRED, key=lambda code: sum(code in one.verdict.failed_codes() for one in miswired)
        )
        failing[commonest] = miswired
        if commonest not in explained and len(miswired) > 1:
            during = {window.start_s for window in miswired}
            for code in (_GYRO_FIT - set(MISWIRED)) & failing.keys():
                failing[code] = [one for one in failing[code] if one.start_s not in during]
    # One failure is a stray, unless it alone keeps a short recording from being ready.
    for code, own in sorted(failing.items(), key=lambda item: -len(item[1])):
        state = state_for(1 - len(own) / len(windows))
        if code in explained or (len(own) < 2 and state == "ready"):
            continue
        what, advice = FAILURES[code]
        where = "" if len(own) == len(windows) else f", at {moments([one.start_s for one in own])}"
        yield Finding(
            _OF_AN_AXIS.get(code, code.replace("_", "-")),
            f"{what}: {len(own)} of {counted(len(windows), 'window')}{where}",
            advice,
            state,
            channels=_channels(code, own),
            spans=tuple(merged(((one.start_s, one.stop_s) for one in own), BRIDGE_S)),
        )


def _channels(code: str, windows: list[Window]) -> tuple[str, ...]:
    if code not in _OF_AN_AXIS:
        return _CHANNELS.get(code, ())
    return tuple(
        axis for axis in IMU_CHANNELS if any(one.verdict.channels.get(axis) == code for one in windows)
    )


def _has_bad_axis(window: Window) -> bool:
    codes = window.verdict.failed_codes()
    return any(fault in CHANNEL_FAULTS for fault in window.faults) or any(
        code in codes for code in _OF_AN_AXIS
    )


def _unexplained(window: Window) -> Iterator[str]:
    """The checks that it fails, less those that a fault of one of its channels accounts for."""
    is_named, has_bad_axis = not set(window.faults).isdisjoint(CHANNEL_FAULTS), _has_bad_axis(window)
    for code in window.verdict.failed_codes():
        if code in MISWIRED or (code in CHANNEL_CHECKS and window.bad_emg):
            continue
        if code.startswith("emg") or not has_bad_axis or (code in _OF_AN_AXIS and not is_named):
            yield code


def _fails_wiring(window: Window) -> bool:
    return any(code in MISWIRED for code in window.verdict.failed_codes())


def _miswired(windows: list[Window]) -> list[Window]:
    """The windows in which the gyro was miswired, by the evidence that the laws carry from one to the next.

    That evidence takes up to 20 s to fade, and rejects sound windows meanwhile. Those are left out, and so is
    whatever a bad axis may have left behind.
    """
    found: list[Window] = []

    def is_against_the_wiring(at: int) -> bool:
        recent = windows[max(at - _FADING_WINDOWS, 0) : at + 1]
        return _fails_wiring(windows[at]) and not any(map(_has_bad_axis, recent))

    for is_failing, group in groupby(range(len(windows)), is_against_the_wiring):
        places = list(group)
        first, stop = places[0], places[-1] + 1
        if not is_failing:
            continue
        while first and _has_symptom(windows[first - 1]) and not _fails_wiring(windows[first - 1]):
            first -= 1  # the evidence was still gathering
        if stop < len(windows):  # the evidence faded, so the fault ended with its last symptom
            fading = range(max(first, stop - _FADING_WINDOWS), stop)
            stop = 1 + max((at for at in fading if _has_symptom(windows[at])), default=fading[0])
        found += windows[first:stop]
    return found


def _has_symptom(window: Window) -> bool:
    return any(code in _GYRO_FIT and code not in MISWIRED for code in window.verdict.failed_codes())
