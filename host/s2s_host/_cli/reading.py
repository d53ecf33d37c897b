"""The flags of every command that reads data."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from s2s_host._cli.options import Command, key_option
from s2s_host._cli.output import refusing
from s2s_host._dataset.reading.request import CHOICES, Overrides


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
