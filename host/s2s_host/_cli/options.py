"""Options that several commands share."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, date, datetime, timedelta
from functools import wraps
from typing import Any

import click

from s2s_host._cli.key_options import Command, key_option
from s2s_host._cli.output import refusing
from s2s_host._io.request import CHOICES, Overrides

segment_option = click.option(
    "--segment", metavar="NAME", help="Where it was worn.  [default: as the file says, or forearm]"
)
domain_option = click.option(
    "--domain", metavar="NAME", help="The kind of activity, in place of working it out."
)


def _known_laws(ctx: click.Context, param: click.Parameter, version: int | None) -> int | None:
    from s2s_host._laws.versions import UnknownLaws, laws_of  # slow, and `--help` has no need of it

    try:
        return None if version is None else laws_of(version).version
    except UnknownLaws as error:
        raise click.BadParameter(str(error)) from None


laws_option = click.option(
    "--laws-version",
    type=int,
    metavar="N",
    callback=_known_laws,
    help="Judge by this version of the laws.  [default: the newest, or the one that a board signed with]",
)


def positive_seconds(ctx: click.Context, param: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter("it must be a number above 0")
    return seconds


# The flags of every command that reads data.


def _columns(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    return () if text.lower() == "none" else tuple(name.strip() for name in text.split(","))


def _choice(name: str, text: str) -> Callable[[Command], Command]:
    choices = click.Choice(CHOICES[name], case_sensitive=False)
    return click.option(f"--{name.replace('_', '-')}", type=choices, help=text)


_LAYOUT = [
    click.option(
        "--rate", "rate_hz", type=float, metavar="HZ", help="The IMU's rate, in place of any time column."
    ),
    click.option("--emg-rate", "emg_rate_hz", type=float, metavar="HZ", help="The same for the EMG."),
    click.option("--time-column", metavar="COLUMN", help="A column's name, or its number from 1."),
    click.option("--accel-columns", metavar="X,Y,Z", callback=_columns, help="The accelerometer's columns."),
    click.option("--gyro-columns", metavar="X,Y,Z", callback=_columns, help="The gyro's columns, or none."),
    click.option("--emg-columns", metavar="A,B,...", callback=_columns, help="The EMG's columns, or none."),
    _choice("time_unit", "The time column's unit."),
    _choice("accel_unit", "The accelerometer's unit."),
    _choice("gyro_unit", "The gyro's unit."),
    click.option("--accel-scale", type=float, metavar="SI", help="For raw counts: the m/s² of one count."),
    click.option("--gyro-scale", type=float, metavar="SI", help="For raw counts: the rad/s of one count."),
    click.option("--label-column", metavar="COLUMN", help="The column that holds each row's label."),
    click.option(
        "--pattern", help="What the end of each path says, such as {label}_{session}/sub_{subject}.csv."
    ),
    click.option(
        "--description",
        metavar="FILE|NAME",
        help="In place of the nearest s2s.toml: a file, hapt, hugadb, libemg, pamap2 or none.",
    ),
    _choice("emg_kind", "What the EMG columns hold."),
    _choice("gravity", "Whether the acceleration includes gravity."),
    _choice("decimal", "The decimal mark in the file's numbers."),
    click.option("--sensor", metavar="NAME", help="Which IMU to read, where a file holds several."),
]


def layout_options(command: Command) -> Command:
    """Adds the flags that say how to read a file, and passes them on as `overrides`."""

    @wraps(command)
    def with_overrides(*args: Any, **options: Any) -> int:
        given = {field.name: options.pop(field.name) for field in fields(Overrides) if field.name in options}
        with refusing(ValueError):
            overrides = Overrides(**given)
        return command(*args, overrides=overrides, **options)

    decorated: Command = with_overrides
    for option in reversed(_LAYOUT):
        decorated = option(decorated)
    return decorated


def reading_options(command: Command) -> Command:
    """The same, with --key."""
    return key_option(layout_options(command))


def keypoint_options(command: Command) -> Command:
    """Adds the flags for files of keypoints. `layout_options` passes them on with its own."""
    text = "The keypoints' frames a second, in place of any time column."
    rate = click.option("--frame-rate", "frame_rate_hz", type=float, metavar="HZ", help=text)
    return rate(_choice("length_unit", "The keypoints' unit.")(command))


# Dates and times on the command line.


def parse_moment(text: str, end_of_day: bool = False) -> datetime:
    """ISO 8601 or `now`; local time unless it names a zone. A bare date is its day's start, or its end."""
    text = text.strip()
    if text.lower() == "now":
        return datetime.now(UTC)
    try:
        moment = datetime.fromisoformat(text)
        with suppress(ValueError):
            date.fromisoformat(text)
            moment += timedelta(days=end_of_day)
        return moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter(
            f"{text!a} is not a date like 2026-03-04, or a time like 2026-03-04T15:30 or 2026-03-04T15:30Z"
        ) from None
