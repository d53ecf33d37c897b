"""The Wi-Fi part of `s2s-host flash`: asking for the password, and telling the address."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from s2s_host._cli.output import FAILED, OK, note, say
from s2s_host._device.wifi import (
    JOIN_S,
    LONGEST_PASSWORD_FILE,
    Login,
    UnusableLogin,
    await_address,
    check_network_name,
    host_name,
    password_in,
)
from s2s_host._stream.network import NetworkState
from s2s_host._stream.port import SerialPort

Command = TypeVar("Command", bound=Callable[..., Any])


def wifi_options(command: Command) -> Command:
    command = click.option(
        "--wifi-password-file",
        "password_file",
        metavar="FILE",
        help="Holds the password, or nothing for an open network. - is standard input.  [default: ask]",
    )(command)
    return click.option(
        "--wifi", "network", metavar="NAME", help="Join this 2.4 GHz network, and stream over it."
    )(command)


def read_login(network: str | None, password_file: str | None) -> Login | None:
    if network is None:
        if password_file is not None:
            raise click.UsageError("--wifi-password-file needs --wifi NAME")
        return None
    check_network_name(network)
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    if password_file in (None, "-") and at_terminal:
        question = "Wi-Fi password (nothing, for an open network)"
        password = click.prompt(question, default="", show_default=False, hide_input=True, err=True)
    elif password_file is None:
        raise UnusableLogin("there is no terminal to ask for the password: use --wifi-password-file FILE")
    else:
        password = _read_password(password_file)
    if not password:
        note("Warning: with no password the network is open, and anyone in range can read the samples.")
    return Login(network, password)


def _read_password(source: str) -> str:
    try:
        with click.open_file(source, "rb") as file:
            return password_in(file.read(LONGEST_PASSWORD_FILE + 1))
    except OSError as error:  # the name is left out, in case it is the password itself
        raise UnusableLogin(
            f"cannot read the file of --wifi-password-file: {error.strerror}. "
            "It takes a file's name, never the password"
        ) from None


def tell_address(port: str, key_id: bytes) -> int:
    """Wait for the board on this port to join its network, and return the exit status."""
    note(f"Waiting up to {JOIN_S:.0f} s for the board to join the network")
    status = await_address(SerialPort(port))
    if status is None or status.state is not NetworkState.JOINED:
        say(f"The board {status.describe() if status else 'did not say whether it has joined the network'}.")
        say(f"It keeps trying, and streams over the cable. `s2s-host listen {port}` shows its address.")
        return FAILED
    by_name = f"socket://{host_name(key_id)}.local:{status.address.rpartition(':')[2]}"
    say(f"On Wi-Fi at socket://{status.address}, and at {by_name} where the network passes mDNS")
    note("Before electrodes touch skin, unplug the cable and power the board from a battery.")
    note(f"Next: s2s-host listen socket://{status.address}")
    return OK
