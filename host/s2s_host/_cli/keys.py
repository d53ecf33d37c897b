"""`s2s-host keys`. No command here prints a secret, or takes one as an argument."""

import os
import sys
from pathlib import Path

import click

from s2s_host._cli.output import json_option, note, refusing, say, say_json
from s2s_host._core.text import decode
from s2s_host._trust.keys import ED25519, HMAC_SHA256, UnusableKey, parse_hmac_secret, parse_public_key
from s2s_host._trust.ledger import UnusableStore
from s2s_host._trust.link_keys import LinkKeyStore
from s2s_host._trust.store import Entry, KeyStore

_LONGEST_KEY_FILE = 1024


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def keys(ctx: click.Context, as_json: bool) -> None:
    """Manage the keys that `listen` and `verify` trust. On its own, lists them.

    They live in $S2S_HOME, or else in your user data folder.
    """
    ctx.with_resource(refusing(UnusableKey, UnusableStore))  # around the subcommand too
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_keys, as_json=as_json)
    elif as_json:
        raise click.UsageError("put --json after the subcommand")


@keys.command()
@click.argument("name", required=False)
@click.option("--algorithm", type=click.Choice([ED25519, HMAC_SHA256]), default=ED25519, show_default=True)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write DIR/s2s_key.json, to copy to a board with mpremote.",
)
@json_option
def new(name: str | None, algorithm: str, out: Path | None, as_json: bool) -> None:
    """Make a key and enrol it."""
    from s2s_host._device.image import KEY, write_key_file  # slow to import

    store = KeyStore()
    if out:
        if os.path.lexists(out / KEY):
            raise UnusableKey(f"{out / KEY} already exists, and a key file is never replaced")
        with refusing(OSError):
            out.mkdir(mode=0o700, parents=True, exist_ok=True)
    entry = store.create(name, algorithm)
    note(f"Enrolled. The secret is in {store.path}, which only you can read.")
    if out and entry.secret:
        with refusing(OSError):
            write_key_file(out, entry.algorithm, entry.secret)
        note(f"Wrote {out / KEY}. It holds the secret too: copy it to one board, then delete it.")
    _show(entry, as_json)


@keys.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List the enrolled keys."""
    store = KeyStore()
    entries = store.entries()
    if as_json:
        say_json({"keys": [_public(entry) for entry in entries]})
        return
    if not entries:
        note(f"No keys in {store.path}. Add one with `s2s-host keys new` or `s2s-host keys import`.")
    for entry in entries:
        say(_line(entry, max(len(other.name) for other in entries)))


@keys.command("import")
@click.argument("key")
@click.option("--name", help="What to call it.  [default: key-, then its first digits]")
@click.option("--algorithm", type=click.Choice([ED25519, HMAC_SHA256]), default=ED25519, show_default=True)
@json_option
def import_key(key: str, name: str | None, algorithm: str, as_json: bool) -> None:
    """Enrol a key that was made elsewhere.

    KEY is an Ed25519 public key in hex, a file that holds one, or - for standard input.
    An HMAC key is a secret, so it is read only from a file or from standard input.
    """
    if algorithm == ED25519:
        entry = KeyStore().import_public_key(name, parse_public_key(_read(key) if _is_file(key) else key))
    elif _is_file(key):
        entry = KeyStore().import_hmac_secret(name, parse_hmac_secret(_read(key, hidden=True)))
    else:
        raise UnusableKey(
            "there is no such file. An HMAC secret is read from a file, or from standard input with -, "
            "because other users and your shell's history can see a command line"
        )
    _show(entry, as_json)


@keys.command()
@click.argument("name")
def export(name: str) -> None:
    """Print a public key in hex, for `--key` or `keys import`."""
    entry = KeyStore().find(name)
    if entry.algorithm != ED25519:
        raise UnusableKey(f"'{entry.name}' is an HMAC key, which has no public half; secrets are not printed")
    if entry.revoked_at:
        note(f"Warning: '{entry.name}' was revoked at {entry.revoked_at}.")
    say(entry.identity.hex())


@keys.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Stop trusting a key, for good.

    Nothing it signed verifies here again, old recordings included.
    NAME may also be a public key, enrolled or not.
    """
    _show(KeyStore().revoke(name), as_json)


@keys.command("export-link")
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export_link(name: str, file: Path) -> None:
    """Write the link key of the board with the key NAME to a new FILE, for another computer.

    Whoever holds it can run takes on that board over Wi-Fi. It can sign no data.
    """
    with refusing(OSError):
        LinkKeyStore().export(KeyStore().find(name).identity, file)
    note(f"Wrote {file}. It holds a secret: use `keys import-link` on the other computer, then delete it.")


@keys.command("import-link")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_link(file: Path) -> None:
    """Take the link key in FILE, from `keys export-link`, to listen to its board over Wi-Fi."""
    link_keys = LinkKeyStore(file).entries()
    if not link_keys:
        raise UnusableKey(f"{file} holds no link key")
    LinkKeyStore().add(link_keys)
    enrolled = {entry.identity for entry in KeyStore().entries()}
    for key_id in sorted({key.key_id for key in link_keys}):
        say(f"Imported the link key of the board with the key {key_id.hex()}")
        if key_id not in enrolled:
            note("That key is not enrolled here, so the board's windows are untrusted until `keys import`.")


def _is_file(key: str) -> bool:
    if key == "-" or os.path.exists(key):
        return True
    if any(mark in key for mark in "./\\"):
        raise UnusableKey(f"there is no file {key}")
    return False


def _read(source: str, hidden: bool = False) -> str:
    if source == "-" and sys.stdin.isatty():
        return str(click.prompt("Key, in hex", hide_input=hidden, err=True))
    with refusing(OSError), click.open_file(source, "rb") as file:
        content: bytes = file.read(_LONGEST_KEY_FILE + 1)
    if len(content) > _LONGEST_KEY_FILE:
        raise UnusableKey(f"{Path(source).name} is too long for a key file, which holds 64 hex digits")
    return decode(content)


def _show(entry: Entry, as_json: bool) -> None:
    if as_json:
        say_json(_public(entry))
    else:
        say(_line(entry, 0))


def _line(entry: Entry, name_width: int) -> str:
    state = f"revoked {entry.revoked_at[:10]}" if entry.revoked_at else f"trusted {entry.enrolled_at[:10]}"
    return f"{entry.name:{name_width}}  {entry.algorithm:11}  {state}  {entry.identity.hex()}"


def _public(entry: Entry) -> dict[str, object]:
    return {
        "name": entry.name,
        "algorithm": entry.algorithm,
        "id": entry.identity.hex(),
        "public_key": entry.identity.hex() if entry.algorithm == ED25519 else None,
        "enrolled_at": entry.enrolled_at,
        "revoked_at": entry.revoked_at,
    }
