"""The pre-flight checks of a board's sensors, from the rest and the movement of a trial."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from s2s_host._audit import mounting
from s2s_host._audit.diagnosis import CHANNEL_FAULTS, MISWIRED, diagnose
from s2s_host._audit.mounting import fit_lever, swings
from s2s_host._core.recording import Window
from s2s_host._core.signals import GRAVITY, LOST, BoardSetup, Counts, Emg, Floats, Signals
from s2s_host._core.verdict import CheckResult, Verdict
from s2s_host._device.trial import (
    REST_WINDOWS,
    Outcome,
    TrialWindow,
    failed,
    not_checked,
    passed,
    warning,
)
from s2s_host._laws.wording import FAILURES

_LEAST_WINDOWS = 2  # one window may fail or pass a law by chance
_STILL_M_S2 = 0.3  # RMS; above tremor and the sensor's noise
_STILL_RAD_S = 0.1
_GRAVITY_LIMIT = 0.03
_BIAS_LIMIT_DEG_S = 1.0
_LEAST_TURN_RAD_S = 0.25  # RMS about the axis that turned least
_LEAST_MOVING_M_S2 = 0.7  # RMS, as the diagnosis needs
_LEAST_MOVING_WINDOWS = 3
_LEAST_EMG_RISE = 1.5
# The strap held below the first angle, and slipped above the second. Between them it is not checked.
_HELD_DEG, _TURNED_DEG = 20.0, 30.0

# The laws' checks, grouped by the pre-flight check that reports them. `signal` takes all others.
_CONTACT = ("emg_flat", "emg_saturated", "emg_copied", "emg_noise")
_HUM = ("emg_hum",)
_LATE = ("emg_late", "emg_late_pooled")
_AXES = (*MISWIRED, "negated", "swapped", "gravity", "uncoupled", "uncoupled_slow")
_CHECKED_ELSEWHERE = (*_CONTACT, *_HUM, *_LATE, *_AXES, "missing", "emg_missing", "clock", "force")
_SIGNAL = tuple(code for code in FAILURES if code not in _CHECKED_ELSEWHERE)

_NO_EMG = not_checked("the board has no EMG")
_NO_GYRO = not_checked("the board has no gyro")
_MOVE_AGAIN = "Run it again, and at the prompt bend, twist and swing the limb briskly until the end."
_CHECK_THE_IMU = (
    "Check that the IMU is the chip that the board file names and is firmly strapped on, then flash again."
)


def _rms(values: Floats) -> float:
    """About the mean, over all axes."""
    return float(np.sqrt(values.var(0).sum())) if len(values) else 0.0


def _faults(verdict: Verdict) -> list[str]:
    """The checks that fail, or that an EMG channel would fail by itself, less the symptoms of miswiring."""
    of_emg = [f"emg_{status}" for name, status in verdict.bad_channels().items() if name.startswith("emg")]
    failing = verdict.failed_codes()
    if any(code in MISWIRED for code in failing):
        failing = [code for code in failing if code in MISWIRED or code not in _AXES]
    return list(dict.fromkeys(failing + of_emg))


class SensorChecks:
    """Each public method is one check. `judged` must not be empty."""

    def __init__(self, judged: list[TrialWindow], setup: BoardSetup) -> None:
        self._judged, self._setup = judged, setup
        rate_mhz = float(np.median([one.window.imu_rate_mhz for one in judged])) or setup.imu_rate_mhz
        self._window_s = setup.imu_samples * 1000 / rate_mhz
        self._rest = [one for one in judged if 0 < one.index < REST_WINDOWS]
        self._movement = [one for one in judged if one.index >= REST_WINDOWS]
        self._moving = [
            one for one in self._movement if _rms(self._signals([one]).accel) >= _LEAST_MOVING_M_S2
        ]
        self._still = [one for one in self._rest if self._is_still(one)]
        self._findings = {}
        if self._movement:
            found = diagnose(self._signals(self._movement), self._spans(), setup.segment, None)
            self._findings = {finding.code: finding for finding in found}

    def signal(self) -> Outcome:
        if broken := next((self._findings[code] for code in CHANNEL_FAULTS if code in self._findings), None):
            return failed(broken.message, broken.advice)
        return self._law_failure(_SIGNAL) or passed("nothing is frozen, clipped, spiking or shaken")

    def in_step(self) -> Outcome:
        advice = "Reset the board, and remove any filter or radio link that delays one sensor."
        for code in ("gyro-time-offset", "emg-time-offset"):
            if finding := self._findings.get(code):
                return failed(finding.message, advice)
        if not self._setup.emg_channels:
            return _NO_EMG
        if failure := self._law_failure(_LATE):
            return failure
        if len(self._moving) < _LEAST_MOVING_WINDOWS:
            return not_checked("there was too little movement")
        if count := self._passes("newton_second_law"):
            return passed(f"the EMG comes before the motion in {count} of {len(self._movement)} windows")
        advice = "Put the electrodes over a muscle that drives the movement, and move in sharp bursts."
        return warning("the EMG follows the motion too loosely to tell", advice)

    def gravity(self) -> Outcome:
        if len(self._still) < _LEAST_WINDOWS:
            advice = "Run it again with the limb resting on a table. If it was still, the sensor is faulty."
            return failed("the sensor did not read still during the rest", advice)
        g = float(np.median(np.linalg.norm(self._signals(self._still).accel, axis=1))) / GRAVITY
        message = f"gravity reads {g:.3f} g"
        if abs(g - 1) <= _GRAVITY_LIMIT:
            return passed(message)
        advice = "Run `s2s-host calibrate PORT`." if abs(g - 1) < 0.2 else _CHECK_THE_IMU
        return failed(f"{message}; it must be within {_GRAVITY_LIMIT} g of 1", advice)

    def gyro_bias(self) -> Outcome:
        if not self._setup.gyro_scale:
            return _NO_GYRO
        if len(self._still) < _LEAST_WINDOWS or (gyro := self._signals(self._still).gyro) is None:
            return not_checked("there was too little rest")
        bias_deg_s = float(np.degrees(np.linalg.norm(gyro.mean(0))))
        message = f"the gyro reads {bias_deg_s:.2f} °/s at rest"
        if bias_deg_s <= _BIAS_LIMIT_DEG_S:
            return passed(message)
        advice = "Let the board warm up for a few minutes, then run `s2s-host calibrate PORT`."
        return failed(f"{message}; at most {_BIAS_LIMIT_DEG_S:g} is allowed", advice)

    def electrodes(self) -> Outcome:
        if not self._setup.emg_channels:
            return _NO_EMG
        if (failure := self._law_failure(_CONTACT)) and failure.state == "failed":
            return failure
        if not self._rest or len(self._moving) < _LEAST_MOVING_WINDOWS:
            return failure or not_checked("it needs both rest and movement")
        # A loose electrode picks up as much at rest as in movement. The floor is one count of the ADC.
        rise = self._emg_levels(self._moving).max(0) / np.maximum(
            np.median(self._emg_levels(self._rest), 0), 1
        )
        message = f"EMG channel {rise.argmin()} is {rise.min():.1f} times as strong in movement as at rest"
        if rise.min() < _LEAST_EMG_RISE:
            if self.hum().state == "failed":
                return not_checked("mains hum hides whether the muscle is heard")
            advice = (
                "Clean the skin and renew the electrodes. Relax in the rest, and work that muscle after it."
            )
            return failed(f"{message}; it must be {_LEAST_EMG_RISE} or more", advice)
        return failure or passed(message)

    def hum(self) -> Outcome:
        if not self._setup.emg_channels:
            return _NO_EMG
        if self._setup.emg_rate_hz < 130:
            return not_checked("the EMG is sampled too slowly to show mains hum")
        shares = [check.to_dict()["value"] for check in self._law_checks() if check.code in _HUM]
        if not shares:
            return not_checked("no EMG could be measured")
        return self._law_failure(_HUM) or passed(
            f"mains hum is at most {max(shares):.0f} % of the EMG's power"
        )

    def axes(self) -> Outcome:
        gyro = self._signals(self._moving).gyro if self._moving else None
        if not self._setup.gyro_scale:
            return _NO_GYRO
        for code, finding in self._findings.items():
            if code.startswith("gyro-") and code not in ("gyro-time-offset", "gyro-bias"):
                return failed(finding.message, _CHECK_THE_IMU)
        if (failure := self._law_failure(_AXES)) and failure.state == "failed":
            return failure
        if gyro is None or len(self._moving) < _LEAST_MOVING_WINDOWS:
            return failed("there was too little movement to confirm the axes", _MOVE_AGAIN)
        # Principal axes, since one hinge that lies askew shows on all three of the sensor's.
        least_rad_s = float(np.sqrt(max(np.linalg.eigvalsh(np.cov(gyro.T))[0], 0)))
        if least_rad_s < _LEAST_TURN_RAD_S:
            turned = f"{np.degrees(least_rad_s):.0f} °/s, and {np.degrees(_LEAST_TURN_RAD_S):.0f} is needed"
            return failed(f"the gyro felt too little turning about one axis: {turned}", _MOVE_AGAIN)
        count = self._passes("rigid_body_kinematics")
        message = f"the gyro explains the acceleration in {count} of {len(self._movement)} windows"
        if count < _LEAST_WINDOWS:
            advice = "Tighten the strap, and run it again: stay in one place, and turn about one joint."
            return failed(f"{message}, too few to confirm the axes", advice)
        return failure or passed(message)

    def strap(self) -> Outcome:
        if not self._setup.gyro_scale:
            return _NO_GYRO
        if self.axes().state == "failed":
            return not_checked("it needs confirmed axes")
        return _check_strap(self._signals(self._movement), self._spans())

    def _spans(self) -> list[Window]:
        seconds = self._window_s
        return [Window(one.index * seconds, (one.index + 1) * seconds, one.verdict) for one in self._movement]

    def _law_checks(self) -> list[CheckResult]:
        return [check for one in self._judged for check in one.verdict.checks()]

    def _law_failure(self, codes: Collection[str]) -> Outcome | None:
        """The commonest failure among these checks of the laws. One bad EMG channel among several counts."""
        counts = Counter(code for one in self._judged for code in _faults(one.verdict) if code in codes)
        if not counts:
            return None
        code, count = counts.most_common(1)[0]
        what, advice = FAILURES[code]
        outcome = failed if count >= _LEAST_WINDOWS else warning
        return outcome(f"{what}, in {count} of {len(self._judged)} windows", advice)

    def _passes(self, law: str) -> int:
        return sum(law in one.verdict.laws_that("passed") for one in self._movement)

    def _is_still(self, one: TrialWindow) -> bool:
        signals = self._signals([one])
        turning_rad_s = 0 if signals.gyro is None else _rms(signals.gyro)
        return len(signals.t) > 1 and _rms(signals.accel) <= _STILL_M_S2 and turning_rad_s <= _STILL_RAD_S

    def _emg_levels(self, judged: list[TrialWindow]) -> Floats:
        """(windows, channels): the RMS about the mean, in counts."""
        emgs = (self._signals([one]).emg for one in judged)
        silent = np.zeros(self._setup.emg_channels)
        return np.array([emg.channels.std(0) if emg and len(emg.t) else silent for emg in emgs])

    def _signals(self, judged: list[TrialWindow]) -> Signals:
        """Calibrated, and without the lost rows."""
        setup = self._setup
        t, counts = self._rows([(one.index, 0, one.window.imu) for one in judged])
        imu = setup.to_si(counts)
        emg = None
        if setup.emg_channels:
            blocks = [(one.index, one.window.emg_offset_us, one.window.emg) for one in judged]
            emg = Emg(*self._rows(blocks), setup.emg_kind)
        return Signals(t, imu[:, :3], imu[:, 3:] if setup.gyro_scale else None, emg)

    def _rows(self, blocks: list[tuple[int, int, Counts]]) -> tuple[Floats, Floats]:
        times = [
            np.linspace(index, index + 1, len(rows), endpoint=False) * self._window_s + offset_us / 1e6
            for index, offset_us, rows in blocks
        ]
        counts = np.concatenate([rows for _, _, rows in blocks])
        present = counts[:, 0] != LOST
        return np.concatenate(times)[present], counts[present].astype(float)


def _check_strap(signals: Signals, spans: list[Window]) -> Outcome:
    """Compares the direction of the lever arm in the two halves of the movement."""
    unclear = not_checked("the movement did not keep to one pivot well enough to tell")
    if (found := swings(signals, spans)) is None:
        return unclear
    first, second = fit_lever(found[: len(found) // 2]), fit_lever(found[len(found) // 2 :])
    if first is None or second is None:
        return unclear
    if (angle_deg := mounting.degrees_apart(first.arm_m, second.arm_m)) < _HELD_DEG:
        return passed(f"the lever arm kept its direction to {angle_deg:.0f}°")
    # An audit wants longer spells since the activity may change. Here one movement is repeated.
    seen = mounting.between(*(replace(half, windows=mounting.LEAST_WINDOWS) for half in (first, second)))
    if seen and seen.kind == "turned" and seen.size >= _TURNED_DEG:
        advice = "Tighten the strap, and run it again with the same movement throughout."
        return failed(f"the sensor turned on the limb by about {seen.size:.0f}°", advice)
    return unclear
