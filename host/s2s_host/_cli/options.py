"""Options that several commands share."""

import math

import click

from s2s_host._cli.output import refusing
from s2s_host._device.keys import Trust, UnusableKey, parse_public_key
from s2s_host._device.ledger import UnusableStore
from s2s_host._device.store import KeyStore


def _to_trust(ctx: click.Context, param: click.Parameter, keys: tuple[str, ...]) -> Trust:
    with refusing(UnusableStore):
        try:
            return KeyStore().trust(only=[parse_public_key(key) for key in keys])
        except UnusableKey as error:
            raise click.BadParameter(str(error)) from None


trust_option = click.option(
    "--key",
    "trust",
    metavar="HEX",
    multiple=True,
    callback=_to_trust,
    help="Trust only this Ed25519 public key, in place of those enrolled. May be repeated.",
)


def positive_seconds(ctx: click.Context, param: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter("it must be a number above 0")
    return seconds
