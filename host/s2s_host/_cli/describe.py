"""`s2s-host describe`."""

from pathlib import Path

import click

from s2s_host._cli.options import layout_options
from s2s_host._cli.output import OK, note, refusing, say
from s2s_host._core.files import check_targets, write_all
from s2s_host._core.words import counted
from s2s_host._io import Overrides
from s2s_host._io.description import FILE_NAME, UNKNOWN
from s2s_host._io.draft import draft


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE", help=f"[default: {FILE_NAME} in the folder]"
)
@click.option("--print", "printing", is_flag=True, help="Print the draft, and write nothing.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@layout_options
def describe(folder: Path, out: Path | None, printing: bool, force: bool, overrides: Overrides) -> int:
    """Draft a dataset's description, and mark what its files do not settle.

    Reading flags are written into the draft. Every command then finds the description in the folder.
    """
    if printing and out:
        raise click.UsageError("give --print or --out, not both")
    if overrides.description or overrides.sensor:
        raise click.UsageError("a draft is made from all of the files alone: omit --description and --sensor")
    target = out or folder / FILE_NAME
    if target.suffix.lower() != ".toml":
        raise click.UsageError(f"a description is TOML, so --out must end in .toml, unlike {target}")
    with refusing(ValueError, OSError):
        if not printing:
            check_targets([target], [], force)
        drafted = draft(folder, overrides)
        if printing:
            click.echo(drafted.text, nl=False)
        else:
            write_all({target: lambda file: file.writelines([drafted.text.encode()])}, force)
            say(f"Wrote {target}, which describes {counted(drafted.recordings, 'recording')}.")
    by_reason: dict[str, list[str]] = {}
    for one in drafted.unused:
        by_reason.setdefault(one.reason, []).append(one.name)
    for reason, names in by_reason.items():
        note(f"Not used: {names[0]}{f' and {len(names) - 1} more' if names[1:] else ''} ({reason})")
    if drafted.missing:
        note(f'Before it can be used, replace the "{UNKNOWN}" of {", ".join(drafted.missing)}.')
    return OK
