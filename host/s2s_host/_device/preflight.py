"""Go or no-go for a worn board: checks its key, firmware and link on a short trial, and then its sensors."""

from collections.abc import Sequence
from datetime import UTC, datetime

from s2s_host._core.marks import Mark
from s2s_host._core.provenance import Code, Header, Status
from s2s_host._core.signals import BoardSetup, BoardWindow
from s2s_host._core.words import counted
from s2s_host._device.flashes import Flash
from s2s_host._device.sensor_checks import SensorChecks
from s2s_host._device.trial import (
    LIMIT_S,
    WINDOWS,
    Outcome,
    Trial,
    failed,
    not_checked,
    passed,
    warning,
)
from s2s_host._stream.events import StreamStarted

CHECKS = (
    *("key", "live", "firmware", "rates", "loss"),
    *("signal", "in-step", "gravity", "gyro-bias", "calibration", "electrodes", "hum", "axes", "strap"),
)
_RATE_WARNING, _RATE_LIMIT = 0.02, 0.05  # an IMU's own oscillator may be a few percent off
_LATE_SHARE = 0.1
_OLD_DAYS = 90
_KEY_STATUSES = (Status.UNTRUSTED, Status.WRONG_KEY, Status.REVOKED)
_REFLASH = "Flash the board again with `s2s-host flash`."
_CALIBRATE = "Run `s2s-host calibrate PORT`."
_RECONNECT = "Check the port, the cable and the power, then reset the board."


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
    if not trial.judged:
        return outcomes
    outcomes["rates"] = check_rates([one.window for one in trial.judged], header.setup)
    outcomes["loss"] = check_loss(trial)
    if not trial.long_enough:
        return outcomes
    sensors = SensorChecks(trial.judged, header.setup)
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
    if not trial.long_enough or not trial.judged:
        statuses = [notice.message for notice in trial.notices if notice.code is Code.BOARD_STATUS]
        count = f"only {len(trial.judged)} of {WINDOWS} live windows came in {LIMIT_S:.0f} s"
        return failed("; ".join([count, *statuses[-1:]]), _RECONNECT)
    return passed(f"the board answered our challenge, and sent {len(trial.judged)} windows")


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
    imu = sum(one.window.imu_lost for one in trial.judged)
    emg = sum(one.window.emg_lost for one in trial.judged)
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
