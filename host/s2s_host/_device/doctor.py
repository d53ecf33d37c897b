"""Examines a flashed board: its self-test, the time and heap that its work takes, and what it loses.

The result is meant for a public bug report. So it quotes only chosen fields of the board's set-up, and any
long run of hex digits in the board's own words is cut, in case it is a piece of a key.
"""

import json
import math
import platform
import re
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from s2s_host._core.words import counted
from s2s_host._device import doctor_scripts
from s2s_host._device.boards import UnusableBoard
from s2s_host._device.flashing import SelfTestCheck, self_test_checks
from s2s_host._device.image import CONFIG
from s2s_host._device.preflight import failures
from s2s_host._device.remote import Probe, Remote, RemoteError, probe
from s2s_host._device.restart import Restart, await_windows
from s2s_host._device.trial import Outcome, failed, not_checked, passed, warning
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._stream.port import SerialPort
from s2s_host._trust.store import KeyStore

_BUSY_SHARE = 0.25  # of a window. The link's budget assumes that judging and signing take no more
_LEAST_FREE_BYTES = 4000
_MOST_LATE_SHARE = 0.1  # of EMG samples. An ESP32's timer always makes some late
_SHOWN_SETTINGS = ("board", "chip", "link", "segment", "domain", "imu", "emg", "led", "gate", "button")
_NAMED_SETTINGS = ("calibration", "card", "wifi")  # shown as present, without their contents
_LIGHTEN = "Flash it with fewer EMG channels or a lower rate."

Figures = dict[str, Any]


@dataclass
class Examination:
    about: dict[str, str]
    checks: dict[str, Outcome] = field(default_factory=dict)
    figures: dict[str, Figures] = field(default_factory=dict)  # of "reference", "live" and "stream"

    @property
    def ok(self) -> bool:
        return not failures(self.checks)


def examine(port: str, seconds: float, tell: Callable[[str], None]) -> Examination:
    """Whatever happens once the board has been stopped, it is reset, so that it streams again."""
    trust = KeyStore().trust()
    with tempfile.TemporaryDirectory(prefix="s2s-doctor-") as scratch:
        remote = Remote(port, Path(scratch))
        tell(f"Looking at {port}")
        try:
            result = _examine_stopped(remote, probe(remote), tell)
        except RemoteError:
            raise  # the board cannot be reached
        except BaseException:
            with suppress(RemoteError):
                remote.run([("reset",)])
            raise
        remote.run([("reset",)])
    count = math.ceil(seconds / WINDOW_S)
    tell(f"Restarting the board, and listening to {counted(count, 'window')}")
    restart = await_windows(SerialPort(port), trust, count)
    result.figures["stream"] = stream_figures(restart)
    result.checks["stream"] = check_stream(restart)
    result.checks["samples"] = check_samples(result.figures["stream"])
    result.checks = {name: replace(one, message=_cut(one.message)) for name, one in result.checks.items()}
    return result


def _examine_stopped(remote: Remote, found: Probe, tell: Callable[[str], None]) -> Examination:
    if found.config_file is None:
        raise UnusableBoard(
            f"this board (MicroPython {found.release} on {found.machine}) has no {CONFIG}, "
            "so there is nothing to examine: run `s2s-host flash` first"
        )
    tell("Running the self-test")
    tests = _self_test(remote)
    tell("Timing a known window")
    reference = _measure(remote, doctor_scripts.REFERENCE)
    live: Figures = {}
    if all(test.state != "FAIL" for test in tests):
        tell("Timing the board's own set-up")
        live = _measure(remote, doctor_scripts.LIVE)
    checks = {"self-test": check_self_test(tests), "known window": check_reference(reference)}
    checks |= {"own set-up": check_load(live), "heap": check_heap(live)}
    return Examination(_about(found, reference, tests), checks, {"reference": reference, "live": live})


def _self_test(remote: Remote) -> list[SelfTestCheck]:
    try:
        return self_test_checks(remote.run([remote.script("from s2s import selftest\nselftest.run()\n")]))
    except RemoteError as error:
        return [SelfTestCheck("FAIL", "start", str(error))]


def _measure(remote: Remote, script: str) -> Figures:
    try:
        return parse_figures(remote.run([remote.script(script)]))
    except RemoteError as error:
        return {"error": _cut(str(error))}


def parse_figures(lines: Iterable[str]) -> Figures:
    prefix = doctor_scripts.PREFIX
    try:
        told = dict(json.loads(line.removeprefix(prefix)) for line in lines if line.startswith(prefix))
        if "error" in told:
            return {"error": _cut(str(told["error"]))}
        if {"judging_us", "signing_us"} <= told.keys():
            return {name: int(value) for name, value in told.items()}
    except (ValueError, TypeError):
        pass
    return {"error": "the board's answer was garbled"}


def _cut(text: str) -> str:
    return re.sub(r"[0-9a-fA-F]{17,}", "...", text)


def _about(found: Probe, reference: Figures, tests: list[SelfTestCheck]) -> dict[str, str]:
    tools = ", ".join(f"{name} {version(name)}" for name in ("s2s-host", "mpremote", "mpy-cross"))
    speed = f" at {reference['cpu_hz'] / 1e6:g} MHz" if "cpu_hz" in reference else ""
    details = {test.name: test.detail for test in tests if test.state == "pass"}
    return {
        "host": f"{tools}, Python {platform.python_version()}, {platform.system()} {platform.machine()}",
        "board": f"MicroPython {found.release} on {found.machine}{speed}",
        "memory": f"{found.room_bytes} B free before the firmware starts",
        "firmware": details.get("files", "unknown").removeprefix("firmware "),
        "imu": details.get("sensors", "none found"),
        "set-up": _settings(found.config_file or ""),
    }


def _settings(config_hex: str) -> str:
    try:
        config = json.loads(bytes.fromhex(config_hex))
        shown = {name: config[name] for name in _SHOWN_SETTINGS if config.get(name) is not None}
        return json.dumps(shown | {name: True for name in _NAMED_SETTINGS if config.get(name)})
    except (ValueError, AttributeError):
        return "damaged"


def check_self_test(tests: list[SelfTestCheck]) -> Outcome:
    if failing := [test for test in tests if test.state == "FAIL"]:
        wiring = [test.name for test in failing] == ["sensors"]
        advice = "Mend that, and reset the board." if wiring else "Run `s2s-host flash` again."
        return failed("; ".join(f"{test.name}: {test.detail}" for test in failing), advice)
    return passed(", ".join(test.name for test in tests if test.state == "pass"))


def _times(figures: Figures) -> str:
    return f"judging {figures['judging_us'] / 1000:.1f} ms, signing {figures['signing_us'] / 1000:.1f} ms"


def check_reference(figures: Figures) -> Outcome:
    return not_checked(figures["error"]) if "error" in figures else passed(_times(figures))


def check_load(live: Figures) -> Outcome:
    if "judging_us" not in live:
        return not_checked(live.get("error", "the self-test failed"))
    share = (live["judging_us"] + live["signing_us"]) / 1e6 / WINDOW_S
    message = f"{_times(live)}, with sampling meanwhile: {share:.1%} of a window"
    return passed(message) if share <= _BUSY_SHARE else warning(message, _LIGHTEN)


def check_heap(live: Figures) -> Outcome:
    if not {"free_bytes", "used_bytes"} <= live.keys():
        return not_checked("the board's own set-up could not be timed")
    message = f"{live['used_bytes']} B in use and {live['free_bytes']} B free while streaming"
    return passed(message) if live["free_bytes"] >= _LEAST_FREE_BYTES else warning(message, _LIGHTEN)


def stream_figures(restart: Restart) -> Figures:
    """Of the last boot's windows."""
    checked = [one for one in restart.windows if one.header == restart.header]
    windows = [one.window for one in checked if one.window]
    numbers = [one.sequence for one in checked if one.sequence is not None]
    return {
        "first_window_s": restart.first_window_s and round(restart.first_window_s, 1),
        "windows": len(windows),
        "missing_windows": max(numbers) - min(numbers) + 1 - len(numbers) if numbers else 0,
        "damaged_frames": restart.damaged_frames,
        "imu_samples": sum(len(window.imu) for window in windows),
        "imu_lost": sum(window.imu_lost for window in windows),
        "emg_samples": sum(len(window.emg) for window in windows if window.emg.size),
        "emg_lost": sum(window.emg_lost for window in windows),
        "emg_late": sum(window.emg_late for window in windows),
    }


def check_stream(restart: Restart) -> Outcome:
    if restart.problem:
        return failed(restart.problem, "")
    if len({one.header.stream_id for one in restart.windows if one.header}) > 1:
        return failed("the board restarted by itself", "Check the cable and the power supply.")
    figures = stream_figures(restart)
    message = (
        f"{counted(restart.verified, 'window')} verified, the first {figures['first_window_s']} s after the "
        f"reset; {figures['missing_windows']} missing, {counted(restart.damaged_frames, 'frame')} damaged"
    )
    message = "; ".join([message, *restart.statuses])
    if figures["missing_windows"]:
        return failed(message, "Try another cable or port." if restart.damaged_frames else _LIGHTEN)
    return warning(message, "") if restart.statuses else passed(message)


def check_samples(figures: Figures) -> Outcome:
    if not figures["windows"]:
        return not_checked("no window came")
    message = f"IMU: {figures['imu_lost']} of {figures['imu_samples']} lost"
    if figures["emg_samples"]:
        message += f"; EMG: {figures['emg_lost']} of {figures['emg_samples']} lost"
        message += f", {figures['emg_late']} late"
    if figures["imu_lost"] or figures["emg_lost"]:
        return failed(message, "Check the sensors' wires, or flash it with a lower rate.")
    late = figures["emg_late"] > _MOST_LATE_SHARE * figures["emg_samples"]
    return warning(message, _LIGHTEN) if late else passed(message)
