"""`s2s-host calibrate`."""

import json
import secrets
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click

from s2s_host._cli.options import reading_options
from s2s_host._cli.output import FAILED, OK, json_option, note, refusing, say, say_json
from s2s_host._core.provenance import Header
from s2s_host._core.words import command_line
from s2s_host._device.boards import load_board, shipped
from s2s_host._device.calibrating import CalibrationData, from_recording, from_stream
from s2s_host._device.calibration import Calibration, copy_to, keep
from s2s_host._device.calibration_fit import MG, Refused, missing_poses
from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._io import Overrides
from s2s_host._sim import posing
from s2s_host._sim.wearable import Wearable, demo_trust
from s2s_host._stream.port import PortError
from s2s_host._stream.recording import RecordingError
from s2s_host._stream.socket_port import port_named
from s2s_host._trust.keys import KEY_BYTES
from s2s_host._trust.store import KeyStore

_SEED = 0
_OWN_BOARD = "YOUR_BOARD.toml"
_FAULTS = posing.POSING_FAULTS  # most of the demo's own spoil movement, and do not show at rest


@click.command(epilog="\b\nFaults:\n" + "\n".join(f"  {name:18} {text}" for name, text in _FAULTS.items()))
@click.argument("port", required=False)
@click.option(
    "--from",
    "file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Use the still moments of a recording, ours or another tool's.",
)
@click.option("--demo", is_flag=True, help="Use the simulated wearable, and leave your store alone.")
@click.option("--fault", type=click.Choice(list(_FAULTS)), metavar="NAME", help="Spoil the demo this way.")
@click.option(
    "--out", type=click.Path(path_type=Path, file_okay=False), metavar="DIR", help="Also write the file here."
)
@reading_options
@json_option
def calibrate(
    port: str | None,
    file: Path | None,
    demo: bool,
    fault: str | None,
    out: Path | None,
    overrides: Overrides,
    as_json: bool,
) -> int:
    """Fit accelerometer offset and scale, and gyro bias, from six still poses of the board at PORT.

    It recognises each pose by itself, so there are no keys to press.
    """
    if (port is not None) + (file is not None) + demo != 1:
        raise click.UsageError("give one of PORT, --from FILE and --demo")
    if fault and not demo:
        raise click.UsageError("--fault needs --demo")
    if file is None and overrides != Overrides(keys=overrides.keys):
        raise click.UsageError("the options that say how to read a file need --from")
    data = CalibrationData("recording" if file else "live")
    try:
        with refusing(ValueError, OSError, PortError, RecordingError):
            _gather(data, port, file, fault, overrides)
        calibration = data.calibration()
    except Refused as refusal:
        if as_json:
            say_json(_result(data) | {"problems": [{"code": refusal.code, "message": str(refusal)}]})
        else:
            say(f"REFUSED: {refusal}.")
        return FAILED
    result = _result(data, calibration, _save(calibration, out, demo))
    if demo:
        sensor = posing.Sensor.drawn(_SEED)
        before, after = (round(sensor.worst_error_mg(terms), 2) for terms in (None, calibration.terms))
        result["simulated_error_mg"] = {"before": before, "after": after}
    else:
        result["next"] = flash_command(port, data.header, Path(result["file"]))
    if as_json:
        say_json(result)
    else:
        _show(calibration, result)
    return OK


def _gather(
    into: CalibrationData, port: str | None, file: Path | None, fault: str | None, overrides: Overrides
) -> None:
    if file is not None:
        from_recording(file, overrides, into, note)
    elif port is not None:
        trust = KeyStore().trust(only=overrides.keys)
        with closing(port_named(port)) as link:
            link.open()
            from_stream(link, trust, into, note)
    else:
        windows = posing.posed_windows(posing.Sensor.drawn(_SEED), _SEED, fault)
        board = Wearable(windows, posing.SETUP, secrets.token_bytes(KEY_BYTES), fast=True)
        from_stream(board, demo_trust(board), into, note, lambda: board.finished)


def _save(calibration: Calibration, out: Path | None, demo: bool) -> Path | None:
    with refusing(OSError):
        path = None if demo else keep(calibration)
        if path and out:
            note(f"Kept in {path}")  # said first, in case the copy fails
        return copy_to(out, calibration) if out else path


def _result(
    data: CalibrationData, calibration: Calibration | None = None, file: Path | None = None
) -> dict[str, Any]:
    return {
        "ok": calibration is not None,
        "problems": [],
        "missing_poses": missing_poses(data.stills),
        "calibration": calibration and calibration.to_json() | {"digest": calibration.digest},
        "file": file and str(file),
        "next": None,
    }


def _show(calibration: Calibration, result: dict[str, Any]) -> None:
    terms, cdeg, error = calibration.terms, calibration.temperature_cdeg, result.get("simulated_error_mg")
    rows = {
        "Gain": "  ".join(f"{gain / 1e6:.4f}" for gain in terms[:3]),
        "Offset": "  ".join(f"{offset / 1e3 / MG:+.1f}" for offset in terms[3:6]) + " mg",
        "Gyro bias": "  ".join(f"{bias:+d}" for bias in terms[6:]) + " mrad/s",
        "Residual": f"{calibration.residual_mg:.2f} mg",
        "Temperature": "not recorded" if cdeg is None else f"{cdeg / 100:.1f} °C",
        "Key": calibration.key_id or "none: the file names no device",
        "File": result["file"] or "none; add --out DIR to keep the demo's",
    }
    if error:
        rows["True error"] = (
            f"{error['before']:.0f} mg before, {error['after']:.2f} mg after (simulated, at worst)"
        )
    say(f"OK: calibration {calibration.digest[:16]} of {calibration.date}")
    for label, text in rows.items():
        say(f"  {label:12} {text}")
    if result["next"]:
        say(f"Put it on the board with: {result['next']}")


def flash_command(port: str | None, header: Header | None, file: Path) -> str:
    """The command that installs a calibration and changes nothing else. Capitals mark what is unknown."""
    board = _board_flags(header) if header else ["--board", "NAME"]
    return command_line("s2s-host", "flash", port or "PORT", *board, "--calibration", str(file))


def _board_flags(header: Header) -> list[str]:
    """A flash takes what it is not told from the board's file, so every earlier choice must be repeated."""
    setup, name, flash = header.setup, str(header.fields.get("board")), _logged(header)
    chosen = {
        "segment": setup.segment,
        "domain": setup.domain,
        "emg_channels": setup.emg_channels,
        "emg_kind": setup.emg_kind if setup.emg_channels else None,
        "emg_rate": setup.emg_rate_hz if setup.emg_channels else None,
        "gate": flash.config.get("gate") if flash else None,
        "button": flash.config.get("button") if flash else None,
    }
    if setup.emg_scale and flash and (emg := flash.config.get("emg")):
        chosen |= {"emg_chip": emg.get("chip"), "emg_gain": emg.get("gain")}
    if not _rebuilds(name, chosen, flash):
        name = _OWN_BOARD
    flags = [(f"--{key.replace('_', '-')}", str(value)) for key, value in chosen.items() if value is not None]
    return ["--board", name, *(word for flag in flags for word in flag)]


def _logged(header: Header) -> Flash | None:
    with suppress(ValueError, OSError):  # the calibration is made, and a damaged log must not hide that
        return next((flash for flash in FlashLog().entries() if flash.flash_id == header.flash_id), None)
    return None


def _rebuilds(name: str, chosen: dict[str, Any], flash: Flash | None) -> bool:
    """A user's own board file may have kept the name of a shipped one, with other pins."""
    if name not in shipped():
        return False
    if flash is None:
        return True
    try:
        config = load_board(name).adjusted(**chosen).config(flash_id=flash.flash_id)
    except ValueError:
        return False
    return all(flash.config.get(key) == value for key, value in json.loads(json.dumps(config)).items())
