"""Go or no-go: the pre-flight checks of a board, its link and its sensors, made on a short trial."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from s2s_host._audit import mounting
from s2s_host._audit.diagnosis import diagnose
from s2s_host._audit.mounting import fit_lever, swings
from s2s_host._core.provenance import Code, Header, Status
from s2s_host._core.recording import Window
from s2s_host._core.signals import GRAVITY, LOST, BoardSetup, BoardWindow, Emg, Floats, Signals
from s2s_host._core.verdict import CheckResult
from s2s_host._core.words import counted
from s2s_host._device.flashes import Flash
from s2s_host._device.trial import LIMIT_S, REST_WINDOWS, WINDOWS, Heard, Trial
from s2s_host._laws.wording import FAILURES
from s2s_host._stream.events import StreamStarted
from s2s_host._trust.quarantine import Mark

CHECKS = (
    "key",
    "live",
    "firmware",
    "rates",
    "loss",
    "signal",
    "in-step",
    "gravity",
    "gyro-bias",
    "calibration",
    "electrodes",
    "hum",
    "axes",
    "strap",
)


State = Literal["passed", "warning", "failed", "not-checked"]


@dataclass(frozen=True)
class Outcome:
    state: State
    message: str
    advice: str = ""


def passed(message: str) -> Outcome:
    return Outcome("passed", message)


def warning(message: str, advice: str) -> Outcome:
    return Outcome("warning", message, advice)


def failed(message: str, advice: str) -> Outcome:
    return Outcome("failed", message, advice)


def not_checked(why: str) -> Outcome:
    return Outcome("not-checked", why)


def assess(
    trial: Trial, flashes: list[Flash], now: datetime, marks: Sequence[Mark] = ()
) -> dict[str, Outcome]:
    """Every check, in the order of CHECKS. If the stream was too short for some, `live` fails."""
    outcomes = dict.fromkeys(CHECKS, not_checked("too little of the stream came"))
    outcomes["live"] = check_live(trial)
    if trial.started is None:
        return outcomes
    header = trial.started.header
    outcomes["key"] = check_key(trial.started, trial, marks, now)
    outcomes["firmware"] = check_firmware(header, flashes)
    outcomes["calibration"] = check_calibration(header, now)
    if not trial.heard:
        return outcomes
    outcomes["rates"] = check_rates([one.window for one in trial.heard], header.setup)
    outcomes["loss"] = check_loss(trial)
    if not trial.enough:
        return outcomes
    sensors = Sensors(trial.heard, header.setup)
    return outcomes | {
        "signal": sensors.signal(),
        "in-step": sensors.in_step(),
        "gravity": sensors.gravity(),
        "gyro-bias": sensors.gyro_bias(),
        "electrodes": sensors.electrodes(),
        "hum": sensors.hum(),
        "axes": sensors.axes(),
        "strap": sensors.strap(),
    }


def failures(outcomes: dict[str, Outcome]) -> list[str]:
    """It is a go if there are none."""
    return [name for name, outcome in outcomes.items() if outcome.state == "failed"]


_RATE_WARNING, _RATE_LIMIT = 0.02, 0.05  # an IMU's own oscillator may be a few percent off
_LATE_SHARE = 0.1
_OLD_DAYS = 90
_KEY_STATUSES = (Status.UNTRUSTED, Status.WRONG_KEY, Status.REVOKED)
_REFLASH = "Flash the board again with `s2s-host flash`."
_CALIBRATE = "Run `s2s-host calibrate PORT`."
_RECONNECT = "Check the port, the cable and the power, then reset the board."


def check_key(started: StreamStarted, trial: Trial, marks: Sequence[Mark], now: datetime) -> Outcome:
    if started.trusted:
        for mark in marks:
            since_s, until_s = mark.bounds_s()
            ours = mark.key_id == started.header.identity.hex()
            if ours and mark.lifted_at is None and since_s <= now.timestamp() < until_s:
                advice = (
                    f"Use another board, or mend this one and run `s2s-host quarantine lift {mark.number}`."
                )
                return failed(f"the device is marked as out of spec: {mark.reason}", advice)
        return passed(f"signed by the enrolled key {started.key_name}")
    reasons = (event.reason for event in trial.refused if event.status in _KEY_STATUSES)
    reason = next(reasons, f"the key {started.header.identity.hex()} is not trusted")
    if started.key_name is None:
        return failed(
            reason, "If the board is yours, enrol its key with `s2s-host keys import`, or flash it."
        )
    return failed(
        reason, "Do not record with this key. Use another board, or flash this one with `--rotate-key`."
    )


def check_live(trial: Trial) -> Outcome:
    if trial.interruption:
        return failed(trial.interruption, _RECONNECT)
    if refused := [event for event in trial.refused if event.status not in _KEY_STATUSES]:
        return failed(refused[0].reason, f"Connect the board directly. If it happens again: {_REFLASH}")
    for notice in trial.notices:
        if notice.code.fails and notice.code not in (Code.MISSING, Code.UNTRUSTED_STREAM):
            return failed(notice.message, _REFLASH)
    if not trial.enough or not trial.heard:
        said = [notice.message for notice in trial.notices if notice.code is Code.BOARD_STATUS]
        count = f"only {len(trial.heard)} of {WINDOWS} live windows came in {LIMIT_S:.0f} s"
        return failed("; ".join([count, *said[-1:]]), _RECONNECT)
    return passed(f"the board answered our challenge, and sent {len(trial.heard)} windows")


def check_firmware(header: Header, flashes: list[Flash]) -> Outcome:
    ours = [flash for flash in flashes if flash.key_id == header.identity.hex()]
    if not ours:
        return not_checked("this computer has no record of flashing this board")
    flash = next((flash for flash in reversed(ours) if flash.flash_id == header.flash_id), None)
    if flash is None:
        return failed("the board was flashed elsewhere since this computer flashed it", _REFLASH)
    for part, digest in (("limits", flash.limits_sha256), ("firmware", flash.firmware_sha256)):
        if header.fields.get(f"{part}_sha256") != digest:
            return failed(f"the digest of the {part} is not the one flashed at {flash.flashed_at}", _REFLASH)
    return passed(f"firmware and limits are as flashed at {flash.flashed_at}")


def check_rates(windows: list[BoardWindow], setup: BoardSetup) -> Outcome:
    if steps := sum(window.clock_steps for window in windows):
        return failed(f"the board's clock stepped back {steps} times", f"Reset the board. {_REFLASH}")
    seconds = sum(len(window.imu) * 1000 / max(window.imu_rate_mhz, 1) for window in windows)
    found = [("IMU", len(windows) * setup.imu_samples / seconds, setup.imu_rate_mhz / 1000)]
    emg_rows = sum(len(window.emg) for window in windows)
    if setup.emg_channels:
        found.append(("EMG", emg_rows / seconds, setup.emg_rate_hz))
    message = ", ".join(f"{name} at {hertz:.1f} Hz of {target:g}" for name, hertz, target in found)
    error = max(abs(hertz / max(target, 1) - 1) for _, hertz, target in found)
    if error > _RATE_WARNING:
        advice = "Check the sensors' supply, and that the IMU is the chip that the board file names."
        return (failed if error > _RATE_LIMIT else warning)(message, advice)
    if (late := sum(window.emg_late for window in windows) / max(emg_rows, 1)) > _LATE_SHARE:
        return warning(f"{message}, but {late:.0%} of EMG samples were late", "Flash a lower EMG rate.")
    return passed(message)


def check_loss(trial: Trial) -> Outcome:
    if missing := sum(notice.count for notice in trial.notices if notice.code is Code.MISSING):
        advice = "Use a short cable without a hub. If windows still go missing, flash lower rates."
        return failed(f"windows lost: {missing}", advice)
    imu = sum(one.window.imu_lost for one in trial.heard)
    emg = sum(one.window.emg_lost for one in trial.heard)
    if imu or emg:
        advice = "Secure and shorten the sensor's wires, or flash lower rates."
        return failed(f"samples lost: {imu} of the IMU and {emg} of the EMG", advice)
    return passed("no window or sample was lost")


def check_calibration(header: Header, now: datetime) -> Outcome:
    signed = header.fields.get("calibration")
    if not signed:
        return warning("the board has no calibration", _CALIBRATE)
    try:
        date = datetime.fromisoformat(signed["date"])
        age = now - date.replace(tzinfo=date.tzinfo or UTC)
    except (LookupError, TypeError, ValueError, OverflowError):
        return warning("the calibration has no readable date", _CALIBRATE)
    if age.days < -1:
        return warning(
            f"the calibration is dated {date:%Y-%m-%d}, in the future", "Check this computer's clock."
        )
    days = max(age.days, 0)
    message = f"calibrated on {date:%Y-%m-%d}, {counted(days, 'day')} ago"
    return warning(message, _CALIBRATE) if days > _OLD_DAYS else passed(message)


_LEAST_WINDOWS = 2  # one window may fail or pass a law by chance
_STILL_M_S2 = 0.3  # RMS; above tremor and the sensor's noise
_STILL_RAD_S = 0.1
_GRAVITY_LIMIT = 0.03
_BIAS_LIMIT_DEG_S = 1.0
_LEAST_TURN_RAD_S = 0.25  # RMS about the axis that turned least
_LEAST_MOVING_M_S2 = 0.7  # RMS, as the diagnosis needs
_LEAST_MOVING_WINDOWS = 3
_LEAST_EMG_RISE = 1.5

# The laws' checks, by the pre-flight check that answers for them. `signal` takes all others.
_CONTACT = ("emg_flat", "emg_saturated")
_HUM = ("emg_hum",)
_LATE = ("emg_late", "emg_late_pooled")
_AXES = ("negated", "swapped", "gravity", "uncoupled", "uncoupled_slow")
_ELSEWHERE = (*_CONTACT, *_HUM, *_LATE, *_AXES, "missing", "emg_missing", "clock", "force")
_SIGNAL = tuple(code for code in FAILURES if code not in _ELSEWHERE)

_NO_EMG = not_checked("the board has no EMG")
_NO_GYRO = not_checked("the board has no gyro")
_MOVE_AGAIN = "Run it again, and at the prompt bend, twist and swing the limb briskly until the end."
_DRIVER = (
    "Check that the IMU is the chip that the board file names and is firmly strapped on, then flash again."
)


def _rms(values: Floats) -> float:
    """About the mean, over all axes."""
    return float(np.sqrt(values.var(0).sum())) if len(values) else 0.0


class Sensors:
    """Each public method is one check. `heard` must not be empty."""

    def __init__(self, heard: list[Heard], setup: BoardSetup) -> None:
        self._heard, self._setup = heard, setup
        rate_mhz = float(np.median([one.window.imu_rate_mhz for one in heard])) or setup.imu_rate_mhz
        self._window_s = setup.imu_samples * 1000 / rate_mhz
        self._rest = [one for one in heard if 0 < one.place < REST_WINDOWS]
        self._movement = [one for one in heard if one.place >= REST_WINDOWS]
        self._moving = [
            one for one in self._movement if _rms(self._signals([one]).accel) >= _LEAST_MOVING_M_S2
        ]
        self._still = [one for one in self._rest if self._is_still(one)]
        self._findings = {}
        if self._movement:
            found = diagnose(self._signals(self._movement), self._spans(), setup.segment, None)
            self._findings = {finding.code: finding for finding in found}

    def signal(self) -> Outcome:
        return self._broken(_SIGNAL) or passed("nothing is frozen, clipped, spiking or shaken")

    def in_step(self) -> Outcome:
        advice = "Reset the board, and remove any filter or radio link that delays one sensor."
        for code in ("gyro-time-offset", "emg-time-offset"):
            if finding := self._findings.get(code):
                return failed(finding.message, advice)
        if not self._setup.emg_channels:
            return _NO_EMG
        if broken := self._broken(_LATE):
            return broken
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
        advice = "Run `s2s-host calibrate PORT`." if abs(g - 1) < 0.2 else _DRIVER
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
        if (broken := self._broken(_CONTACT)) and broken.state == "failed":
            return broken
        if not self._rest or len(self._moving) < _LEAST_MOVING_WINDOWS:
            return broken or not_checked("it needs both rest and movement")
        # A loose electrode picks up as much at rest as in movement. The floor is one count of the ADC.
        rise = self._emg_levels(self._moving).max(0) / np.maximum(
            np.median(self._emg_levels(self._rest), 0), 1
        )
        message = f"EMG channel {rise.argmin()} is {rise.min():.1f} times as strong in movement as at rest"
        if rise.min() < _LEAST_EMG_RISE:
            advice = (
                "Clean the skin and renew the electrodes. Relax in the rest, and work that muscle after it."
            )
            return failed(f"{message}; it must be {_LEAST_EMG_RISE} or more", advice)
        return broken or passed(message)

    def hum(self) -> Outcome:
        if not self._setup.emg_channels:
            return _NO_EMG
        if self._setup.emg_rate_hz < 130:
            return not_checked("the EMG is sampled too slowly to show mains hum")
        shares = [check.to_dict()["value"] for check in self._law_checks() if check.code in _HUM]
        if not shares:
            return not_checked("no EMG could be measured")
        return self._broken(_HUM) or passed(f"mains hum is at most {max(shares):.0f} % of the EMG's power")

    def axes(self) -> Outcome:
        gyro = self._signals(self._moving).gyro if self._moving else None
        if not self._setup.gyro_scale:
            return _NO_GYRO
        for code, finding in self._findings.items():
            if code.startswith("gyro-") and code != "gyro-time-offset":
                return failed(finding.message, _DRIVER)
        if (broken := self._broken(_AXES)) and broken.state == "failed":
            return broken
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
        return broken or passed(message)

    def strap(self) -> Outcome:
        if not self._setup.gyro_scale:
            return _NO_GYRO
        if self.axes().state == "failed":
            return not_checked("it needs confirmed axes")
        return strap(self._signals(self._movement), self._spans())

    def _spans(self) -> list[Window]:
        seconds = self._window_s
        return [Window(one.place * seconds, (one.place + 1) * seconds, one.verdict) for one in self._movement]

    def _law_checks(self) -> list[CheckResult]:
        return [check for one in self._heard for check in one.verdict.checks()]

    def _broken(self, codes: Collection[str]) -> Outcome | None:
        """The commonest failure among these checks of the laws."""
        counts = Counter(c.code for c in self._law_checks() if c.failed and c.code in codes)
        if not counts:
            return None
        code, count = counts.most_common(1)[0]
        what, advice = FAILURES[code]
        outcome = failed if count >= _LEAST_WINDOWS else warning
        return outcome(f"{what}, in {count} of {len(self._heard)} windows", advice)

    def _passes(self, law: str) -> int:
        return sum(law in one.verdict.laws_that("passed") for one in self._movement)

    def _is_still(self, one: Heard) -> bool:
        signals = self._signals([one])
        turning_rad_s = 0 if signals.gyro is None else _rms(signals.gyro)
        return len(signals.t) > 1 and _rms(signals.accel) <= _STILL_M_S2 and turning_rad_s <= _STILL_RAD_S

    def _emg_levels(self, heard: list[Heard]) -> Floats:
        """(windows, channels): the RMS about the mean, in counts."""
        emgs = (self._signals([one]).emg for one in heard)
        silent = np.zeros(self._setup.emg_channels)
        return np.array([emg.channels.std(0) if emg and len(emg.t) else silent for emg in emgs])

    def _signals(self, heard: list[Heard]) -> Signals:
        """Calibrated, and without the lost rows."""
        setup = self._setup
        t, counts = self._rows([(one.place, 0, one.window.imu.astype(np.float64)) for one in heard])
        imu = setup.calibrated(counts * np.repeat((setup.accel_scale, setup.gyro_scale), 3) / 1e9)
        emg = None
        if setup.emg_channels:
            blocks = [
                (one.place, one.window.emg_offset_us, one.window.emg.astype(np.float64)) for one in heard
            ]
            emg = Emg(*self._rows(blocks), setup.emg_kind)
        return Signals(t, imu[:, :3], imu[:, 3:] if setup.gyro_scale else None, emg)

    def _rows(self, blocks: list[tuple[int, int, Floats]]) -> tuple[Floats, Floats]:
        times = [
            np.linspace(place, place + 1, len(rows), endpoint=False) * self._window_s + offset_us / 1e6
            for place, offset_us, rows in blocks
        ]
        counts = np.concatenate([rows for _, _, rows in blocks])
        present = counts[:, 0] != LOST
        return np.concatenate(times)[present], counts[present]


# The pre-flight check that the sensor stayed put on the limb during the movement.

# Wider apart than in an audit, which has more windows. Between the two, it cannot be told.
_HELD_DEG, _TURNED_DEG = 20.0, 30.0


def strap(signals: Signals, spans: list[Window]) -> Outcome:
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
