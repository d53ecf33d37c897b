"""Go or no-go: holds a trial against every pre-flight check."""

from collections.abc import Sequence
from datetime import datetime

from s2s_host._device.flashes import Flash
from s2s_host._device.preflight import board
from s2s_host._device.preflight.sensors import Sensors
from s2s_host._device.preflight.trial import Outcome, Trial, not_checked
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


def assess(
    trial: Trial, flashes: list[Flash], now: datetime, marks: Sequence[Mark] = ()
) -> dict[str, Outcome]:
    """Every check, in the order of CHECKS. If the stream was too short for some, `live` fails."""
    outcomes = dict.fromkeys(CHECKS, not_checked("too little of the stream came"))
    outcomes["live"] = board.live(trial)
    if trial.started is None:
        return outcomes
    header = trial.started.header
    outcomes["key"] = board.key(trial.started, trial, marks, now)
    outcomes["firmware"] = board.firmware(header, flashes)
    outcomes["calibration"] = board.calibration(header, now)
    if not trial.heard:
        return outcomes
    outcomes["rates"] = board.rates([one.window for one in trial.heard], header.setup)
    outcomes["loss"] = board.loss(trial)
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
