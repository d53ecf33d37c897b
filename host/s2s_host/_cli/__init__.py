"""The `s2s-host` command. Each subcommand is a module here, imported only when it is run."""

import signal
import sys
from importlib import import_module

import click

from s2s_host._cli.output import UNUSABLE, note

# The summaries live here so that `--help` imports none of the modules.
_COMMANDS = {
    "demo": "Run the firmware as a simulated wearable, and listen to it.",
    "boards": "List the boards that can be flashed, or print one's file.",
    "flash": "Install the firmware on a board, and enrol its key.",
    "listen": "Verify and record a board's live stream.",
    "pull": "Turn the logs on a board's SD card into recordings.",
    "verify": "Verify recordings, folders of them, or certificates.",
    "keys": "Make, list, import, export and revoke the keys you trust.",
    "describe": "Draft a dataset's description: its columns, units, subjects and labels.",
    "check": "Audit recordings, ours or other tools': what to train on, and what is wrong.",
    "fix": "Write mended copies of recordings, and say what could not be mended.",
    "report": "Write an audit of recordings as one HTML page.",
    "web": "Serve the pages that judge a phone's motion or a camera's view.",
    "witness": "Say whether the wrist that a camera saw made the motion in a recording.",
    "export": "Write a recording as CSV, NPZ, Parquet or MCAP.",
    "dataset": "Cut usable, labelled windows into X, y and groups, as NPZ, Parquet, BIDS or LeRobot.",
    "preflight": "Say go or no-go for a worn board, before a take.",
    "quarantine": "Mark a device as out of spec for a period, list the marks, or lift one.",
    "inspect": "Say what exactly produced a recording, or one window of it.",
    "calibrate": "Fit a sensor's offset, scale and gyro bias from six still poses.",
    "doctor": "Measure a board's speed, heap and lost samples, for a bug report.",
}
_SHARED_MODULES = {"boards": "flash"}  # every other command has a module of its own name
_INTERRUPTED = 130


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"{__name__}.{_SHARED_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 all is well, 1 the data failed, 2 the call or the input was unusable.",
)
@click.version_option(package_name="s2s-host", message="s2s-host %(version)s")
def cli() -> None:
    """Wearable IMU and EMG data, checked against physics and signed on the chip.

    No board yet? Start with `s2s-host demo`.
    """


def _terminate(number: int, _frame: object) -> None:
    """Unwinds the stack, so that workers are stopped and half-written files removed."""
    sys.exit(128 + number)


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    try:
        status = cli.main(prog_name="s2s-host", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = UNUSABLE
    except click.ClickException as error:
        # Shown here, not by click, because the message may quote the user's text.
        note(f"Error: {error.format_message()}")
        if isinstance(error, click.UsageError) and error.ctx:
            note(f"Try '{error.ctx.command_path} --help'.")
        status = UNUSABLE
    except click.Abort:
        note("Interrupted.")
        status = _INTERRUPTED
    sys.exit(status)
