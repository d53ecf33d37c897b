"""`s2s-host export`."""

from pathlib import Path

import click

from s2s_host._audit.pipeline import Options, audit_one
from s2s_host._audit.policy import Policy, spoiling
from s2s_host._cli.options import reading_options
from s2s_host._cli.output import FAILED, OK, note, refusing, say
from s2s_host._core.verdict import USABLE_TIERS
from s2s_host._core.words import counted
from s2s_host._io import Overrides, read_one
from s2s_host._stream.verification import refuse_folders
from s2s_host._training.export import check_output, write
from s2s_host._training.selection import Selection, select


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write. Its ending picks the format: .csv, .npz, .parquet or .mcap.",
)
@click.option(
    "--min-tier",
    type=click.Choice(USABLE_TIERS, case_sensitive=False),
    help="Leave out windows below this tier.",
)
@click.option("--include-unverified", is_flag=True, help="Also export windows that failed verification.")
@click.option("--include-quarantined", is_flag=True, help="Also export what `check` quarantines.")
@click.option("--force", is_flag=True, help="Replace existing files. An input is never replaced.")
@click.option(
    "--segment", metavar="NAME", help="Where the sensor was worn.  [default: the file's, or forearm]"
)
@reading_options
def export(
    files: tuple[Path, ...],
    out: Path,
    min_tier: str | None,
    include_unverified: bool,
    include_quarantined: bool,
    force: bool,
    segment: str | None,
    overrides: Overrides,
) -> int:
    """Write one recording in SI units, with each window's score, tier and authenticity, and its lineage.

    FILE... is one of our recordings, or another tool's files for one sensor.
    """
    with refusing(ValueError, OSError):
        refuse_folders(files)
        check_output(out, files, force)
        recording = read_one(files, overrides)
        for line in recording.reading.lines():
            note(line)
        audit = audit_one(recording, Options(overrides, segment))
        selection = select(audit, Policy(min_tier, include_unverified, include_quarantined))
        content = selection.content
        _explain(selection)
        if not len(content.imu.t):
            note("Nothing is left to export, so no file was written.")
            return FAILED
        written = write(selection, out, force)
    emg = f" and {len(content.emg.t)} EMG" if content.emg else ""
    windows = counted(len(selection.kept), "window")
    marks = ", ".join(dict.fromkeys(content.authenticity[selection.kept]))
    say(f"Exported {windows} ({marks}): {len(content.imu.t)} IMU{emg} samples.")
    for path in written:
        say(f"Wrote {path}")
    if recording.verified is False and not include_unverified:
        note("The recording failed verification as a whole, so only its verified windows were exported.")
        return FAILED
    return FAILED if "quarantined" in selection.reasons else OK


def _explain(selection: Selection) -> None:
    audited = selection.audit
    for omission in selection.left_out:
        say(f"Left out {counted(omission.count, omission.unit)}: {omission.reason}")
    if "unverified" in selection.reasons:
        note("--key HEX trusts a key; --include-unverified exports what failed, marked as such.")
    for finding in audited.findings:
        if finding.state != "ready":
            note(f"Warning ({finding.state}): {finding.message}")
    if "quarantined" in selection.reasons and spoiling(audited.findings):
        note("--include-quarantined exports it all the same.")
