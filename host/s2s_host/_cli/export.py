"""`s2s-host export`."""

from collections.abc import Collection
from pathlib import Path

import click

from s2s_host._audit.pipeline import Options, audit_one, run
from s2s_host._audit.policy import Policy, spoiling
from s2s_host._audit.result import Audit
from s2s_host._audit.sources import Inputs, sources_of
from s2s_host._cli.check_text import grouped, unused_lines
from s2s_host._cli.options import laws_option, reading_options
from s2s_host._cli.output import FAILED, OK, UNUSABLE, note, refusing, say
from s2s_host._core.verdict import USABLE_TIERS
from s2s_host._core.words import counted
from s2s_host._io import Overrides, read_one
from s2s_host._io.archives import is_folder
from s2s_host._training.export import FORMATS, check_output, on_the_takes_timeline, targets_for, write
from s2s_host._training.selection import Selection, select


@click.command()
@click.argument("files", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write. Its ending picks the format: .csv, .npz, .parquet or .mcap.",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice([suffix[1:] for suffix in FORMATS], case_sensitive=False),
    default="csv",
    show_default=True,
    help="For an --out that is a folder.",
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
@laws_option
@reading_options
def export(
    files: tuple[Path, ...],
    out: Path,
    format_name: str,
    min_tier: str | None,
    include_unverified: bool,
    include_quarantined: bool,
    force: bool,
    segment: str | None,
    laws_version: int | None,
    overrides: Overrides,
) -> int:
    """Write recordings in SI units, with their labels, each window's verdict, and their lineage.

    PATH... is one of our recordings, another tool's files for one sensor, or folders. Several recordings get
    a file each: inside --out if that is a folder, and beside it, under its name, if it has a format's ending.
    """
    options = Options(overrides, segment, laws_version=laws_version)
    policy = Policy(min_tier, include_unverified, include_quarantined)
    with refusing(ValueError, OSError):
        inputs = sources_of(files, overrides) if any(map(is_folder, files)) else None
        if inputs and (len(inputs.sources) > 1 or out.suffix.lower() not in FORMATS):
            return _export_several(inputs, options, policy, out, f".{format_name}", force)
        check_output(out, files, force)
        recording = read_one(files, overrides)
        for line in (*recording.reading.lines(), *unused_lines(inputs.unused if inputs else ())):
            note(line)
        return _export(audit_one(recording, options), policy, out, force)


def _export_several(
    inputs: Inputs, options: Options, policy: Policy, out: Path, suffix: str, force: bool
) -> int:
    names = [source.name for source in inputs.sources]
    targets = dict(zip(names, targets_for(names, out, suffix), strict=True))
    if out.suffix.lower() not in FORMATS:
        if out.suffix and not out.is_dir():
            raise ValueError(f"--out must be a folder, or end in one of {', '.join(FORMATS)}, unlike {out}")
        out.mkdir(exist_ok=True)
    originals = {path.resolve() for source in inputs.sources for path in source.paths}
    for target in targets.values():
        check_output(target, [target] if target.resolve() in originals else [], force)

    def export_one(audit: Audit) -> int:
        say(f"{audit.recording.name}:")
        return _export(on_the_takes_timeline(audit), policy, targets[audit.recording.name], force, originals)

    results = run(inputs, options, export_one)
    for line in unused_lines(results.unused):
        note(line)
    for failure in grouped(results.unreadable):
        note(f"Could not export {failure.name}: {failure.message}")
    whole = sum(one.kept == OK for one in results.recordings)
    say(f"Exported {whole} of {counted(len(names), 'recording')} in full.")
    return OK if whole == len(names) else FAILED if results.recordings else UNUSABLE


def _export(audit: Audit, policy: Policy, out: Path, force: bool, originals: Collection[Path] = ()) -> int:
    selection = select(audit, policy)
    content = selection.content
    _explain(selection)
    if not len(content.imu.t) and (audit.recording.signals.has_imu or not content.emg):
        note("Nothing is left to export, so no file was written.")
        return FAILED
    written = write(selection, out, force, originals)
    counts = [
        f"{len(one.t)} {name}"
        for name, one in (("IMU", content.imu), ("EMG", content.emg))
        if one and len(one.t)
    ]
    marks = ", ".join(dict.fromkeys(content.authenticity[selection.kept]))
    say(f"Exported {counted(len(selection.kept), 'window')} ({marks}): {' and '.join(counts)} samples.")
    for path in written:
        say(f"Wrote {path}")
    if audit.recording.verified is False and not policy.include_unverified:
        note("The recording failed verification as a whole, so only its verified windows were exported.")
        return FAILED
    return FAILED if "quarantined" in selection.reasons else OK


def _explain(selection: Selection) -> None:
    audited = selection.audit
    for omission in selection.left_out:
        say(f"Left out {counted(omission.count, omission.unit)}: {omission.reason}")
    if "unverified" in selection.reasons:
        note("--key HEX trusts a key; --include-unverified exports what failed, marked as such.")
    faulty = sum(bool(audited.windows[number].bad_emg) for number in selection.kept)
    if faulty and not selection.policy.min_tier:
        note(
            f"Warning: an EMG channel is bad in {counted(faulty, 'window')}, whatever the tier says. "
            "The metadata names it under bad_emg, and --min-tier leaves it empty."
        )
    for finding in audited.findings:
        if finding.state != "ready":
            note(f"Warning ({finding.state}): {finding.message}")
    if "quarantined" in selection.reasons and spoiling(audited.findings):
        note("--include-quarantined exports it all the same.")
