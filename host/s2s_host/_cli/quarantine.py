"""`s2s-host quarantine`."""

import re
from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from s2s_host._cli.options import parse_moment
from s2s_host._cli.output import json_option, note, refusing, say, say_json
from s2s_host._core.marks import Mark
from s2s_host._trust.keys import UnusableKey
from s2s_host._trust.quarantine import QuarantineStore
from s2s_host._trust.store import KeyStore


def _bound(ctx: click.Context, param: click.Parameter, text: str | None) -> datetime | None:
    return None if text is None else parse_moment(text, end_of_day=param.name == "until")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def quarantine(ctx: click.Context, as_json: bool) -> None:
    """Mark a device as out of spec for a period. On its own, lists the marks.

    `check`, `report` and `export` then quarantine what it recorded in that period. Nothing is deleted.
    """
    ctx.with_resource(refusing(ValueError))  # around the subcommand too
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_marks, as_json=as_json)
    elif as_json:
        raise click.UsageError("put --json after the subcommand")


@quarantine.command()
@click.argument("device")
@click.option("--reason", required=True, metavar="TEXT", help="What is wrong with it.")
@click.option("--since", metavar="TIME", callback=_bound, help="When it began.  [default: always]")
@click.option("--until", metavar="TIME", callback=_bound, help="When it ended.  [default: it has not]")
@json_option
def add(device: str, reason: str, since: datetime | None, until: datetime | None, as_json: bool) -> None:
    """Mark a device, by the name or the id of its key.

    TIME is like 2026-03-04 or 2026-03-04T15:30, or now. It is local unless it names a zone.
    A date alone includes that whole day.
    """
    _show(QuarantineStore().add(_identity(device), since, until, reason), as_json)


@quarantine.command("list")
@json_option
def list_marks(as_json: bool) -> None:
    """List the marks, lifted ones too."""
    marks, names = QuarantineStore().marks(), _names()
    if as_json:
        say_json({"marks": [_public(mark, names) for mark in marks]})
        return
    if not marks:
        note("No device is marked. Mark one with `s2s-host quarantine add DEVICE --reason TEXT`.")
    for mark in marks:
        say(_line(mark, names))


@quarantine.command()
@click.argument("number", type=int)
@click.option("--reason", metavar="TEXT", help="Why the mark was wrong.")
@json_option
def lift(number: int, reason: str | None, as_json: bool) -> None:
    """Release everything that a mark covers. Its record stays in the list."""
    _show(QuarantineStore().lift(number, reason), as_json)


def _identity(device: str) -> bytes:
    store = KeyStore()
    if not re.fullmatch("[0-9a-fA-F]{64}", device):
        return store.find(device).identity
    identity, entries = bytes.fromhex(device), store.entries()
    for entry in entries:
        if entry.secret == identity:
            raise UnusableKey(f"this is the secret of the key '{entry.name}'; give its name")
    if all(entry.identity != identity for entry in entries):
        note("Warning: no enrolled key has this id. Check it against what `s2s-host inspect` shows.")
    return identity


def _names() -> dict[str, str]:
    return {entry.identity.hex(): entry.name for entry in KeyStore().entries()}


def _show(mark: Mark, as_json: bool) -> None:
    if as_json:
        say_json(_public(mark, _names()))
    else:
        say(_line(mark, _names()))


def _public(mark: Mark, names: dict[str, str]) -> dict[str, Any]:
    return asdict(mark) | {"device": names.get(mark.key_id)}


def _line(mark: Mark, names: dict[str, str]) -> str:
    state = f"lifted {mark.lifted_at[:10]}" if mark.lifted_at else f"marked {mark.marked_at[:10]}"
    why = mark.reason + (f" (lifted: {mark.lift_reason})" if mark.lift_reason else "")
    return f"{mark.number}  {state}  {names.get(mark.key_id, mark.key_id)}  {mark.period()}: {why}"
