"""`s2s-host inspect`."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from s2s_host._cli.key_options import key_option
from s2s_host._cli.options import parse_moment
from s2s_host._cli.output import FAILED, OK, json_option, refusing, say, say_json
from s2s_host._core.marks import Mark
from s2s_host._core.words import counted, stated
from s2s_host._device.lineage import trace
from s2s_host._io import Overrides
from s2s_host._io.signed import read_signed
from s2s_host._stream.verification import refuse_folders


def _time(ctx: click.Context, param: click.Parameter, text: str | None) -> float | datetime | None:
    if text is None:
        return None
    try:
        seconds = float(text.removesuffix("s"))
    except ValueError:
        return parse_moment(text)
    if not 0 <= seconds < math.inf:
        raise click.BadParameter("seconds into the recording must be a number from 0")
    return seconds


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--at",
    metavar="TIME",
    callback=_time,
    help="Seconds into the recording, or a time like 2026-03-04T15:30:05, local unless it names a zone.",
)
@key_option
@json_option
def inspect(file: Path, at: float | datetime | None, keys: tuple[bytes, ...], as_json: bool) -> int:
    """Say what exactly produced each stream of a recording, or the window at one time.

    The exit status is 1 if a mark, a revoked key or a failed verification quarantines what is shown.
    """
    with refusing(ValueError, OSError):
        refuse_folders([file])
        lineage = trace(read_signed(file.name, file, Overrides(keys=keys)), keys, at)
    if as_json:
        say_json(lineage)
    else:
        for line in _lines(lineage):
            say(line)
    return FAILED if lineage["quarantined"] else OK


def _lines(lineage: dict[str, Any]) -> Iterator[str]:
    window = lineage["window"]
    for stream in lineage["streams"]:
        yield f"{lineage['name']}: stream {stream['stream_id'][:16]}, {_when(stream)}"
        rows = [*_origin(stream), *(_verdict(window, stream) if window else _tally(stream))]
        yield from (f"  {label:12} {text}" for label, text in rows)
    metadata = lineage["metadata"]
    said = [(key.title(), metadata[key]) for key in ("subject", "session", "protocol") if key in metadata]
    if labels := lineage["labels"]:
        said.append(("Labels", ", ".join(f"{label} ({count})" for label, count in labels.items())))
    yield from (f"  {label:12} {text}" for label, text in said)
    yield from (f"{finding['code']}: {finding['message']}" for finding in lineage["findings"])


def _when(part: dict[str, Any]) -> str:
    date = f"from {part['start_utc']}" if part["start_utc"] else "date unknown"
    return f"{part['start_s']:.2f} to {part['stop_s']:.2f} s, {date}"


def _origin(stream: dict[str, Any]) -> Iterator[tuple[str, str]]:
    key, firmware, limits = stream["key"], stream["firmware"], stream["limits"]
    distrust = f"REVOKED at {key['revoked_at']}" if key["revoked_at"] else "NOT trusted"
    yield "Device", stream["device"] or "not enrolled here"
    yield "Key", f"{key['algorithm']} {key['id']}"
    yield "Trust", "trusted" if key["trusted"] else f"{distrust}, so all of this is only the file's claim"
    yield "Board", f"{stated(stream['board'])}, boot {stream['boot_count']}"
    yield "Sensors", stated(stream["sensors"])
    yield "Set-up", stated(stream["setup"])
    if scale_uv := stream["emg_uv_per_count"]:
        yield "EMG", f"{scale_uv:.3g} uV a count"
    yield "Firmware", stated(firmware["sha256"])
    yield "Flash", f"{stated(firmware['flash_id'])}: {_flashed(firmware)}"
    yield "Limits", f"{stated(limits['sha256'])}, {'as' if limits['same_as_host'] else 'not as'} on this host"
    yield "Laws", f"version {stream['laws_version']}"
    yield "Calibration", stated(stream["calibration"], "none: the sensor's nominal scales")


def _flashed(firmware: dict[str, Any]) -> str:
    if firmware["flashed_here"]:
        return f"this host flashed it at {firmware['flashed_at']}"
    if firmware["flashed_at"]:
        return f"NOT the firmware that this host flashed at {firmware['flashed_at']}"
    return "this host has no record of flashing it"


def _tally(stream: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Windows", ", ".join(f"{count} {tier}" for tier, count in stream["tiers"].items())
    held = stream["quarantined_windows"]
    yield "Quarantine", f"{held} of {counted(stream['windows'], 'window')}" if held else "none"
    yield from map(_mark, stream["marks"])


def _verdict(window: dict[str, Any], stream: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Window", f"{window['sequence']}, {_when(window)}"
    yield "Verdict", f"{window['tier']}, score {window['physical_law_score']}, {window['authenticity']}"
    for label, name in (("Passed", "laws_passed"), ("Failed", "laws_failed"), ("Not judged", "laws_skipped")):
        yield label, ", ".join(window[name]) or "none"
    if window["marks"]:
        yield "Quarantine", "its device is marked as out of spec"
    else:
        yield "Quarantine", f"the window is {window['authenticity']}" if window["quarantined"] else "none"
    yield from (_mark(mark) for mark in stream["marks"] if mark["number"] in window["marks"])


def _mark(fields: dict[str, Any]) -> tuple[str, str]:
    mark = Mark(**fields)
    return f"Mark {mark.number}", f"{mark.period()}: {mark.reason}"
