"""The option `--key`. It is apart from the others so that `verify` need not load the readers."""

from collections.abc import Callable

import click

from s2s_host._cli.output import refusing
from s2s_host._trust.keys import Trust, UnusableKey, parse_public_key
from s2s_host._trust.ledger import UnusableStore
from s2s_host._trust.store import KeyStore

Command = Callable[..., int]


def _to_keys(ctx: click.Context, param: click.Parameter, keys: tuple[str, ...]) -> tuple[bytes, ...]:
    try:
        return tuple(parse_public_key(key) for key in keys)
    except UnusableKey as error:
        raise click.BadParameter(str(error)) from None


def _to_trust(ctx: click.Context, param: click.Parameter, keys: tuple[str, ...]) -> Trust:
    with refusing(UnusableStore):
        try:
            return KeyStore().trust(only=_to_keys(ctx, param, keys))
        except UnusableKey as error:  # one is the secret of an enrolled key
            raise click.BadParameter(str(error)) from None


def _key_option(name: str, callback: Callable[..., object]) -> Callable[[Command], Command]:
    text = "Trust only this Ed25519 public key, in place of those enrolled. May be repeated."
    return click.option("--key", name, metavar="HEX", multiple=True, callback=callback, help=text)


key_option, trust_option = _key_option("keys", _to_keys), _key_option("trust", _to_trust)
