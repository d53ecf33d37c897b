"""`s2s-host report`."""

from collections import Counter
from functools import partial
from pathlib import Path

import click

from s2s_host._audit import pipeline
from s2s_host._audit.sources import sources_of
from s2s_host._audit.workers import ALL_CORES
from s2s_host._cli.check_text import grouped, unused_lines
from s2s_host._cli.options import domain_option, laws_option, reading_options, segment_option
from s2s_host._cli.output import FAILED, OK, note, progress, refusing, say
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.words import counted, listed
from s2s_host._io import Overrides
from s2s_host._report import check_target, render, samples, scripts, write
from s2s_host._report.section import fitted, section, with_previews


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE.html",
    help="Where to write. Only an earlier report is ever replaced.",
)
@click.option(
    "--samples",
    "samples_mb",
    type=click.IntRange(0, samples.MOST_MB),
    metavar="MB",
    help=f"Room in the page for samples to zoom into.  [default: {samples.USUAL_MB}, and less among many]",
)
@segment_option
@domain_option
@laws_option
@reading_options
def report(
    paths: tuple[Path, ...],
    out: Path,
    samples_mb: int | None,
    segment: str | None,
    domain: str | None,
    laws_version: int | None,
    overrides: Overrides,
) -> int:
    """Audit files or folders as `check` does, and write one HTML page that works offline."""
    with refusing(ValueError, OSError):
        segment = None if segment is None else segment_name(segment)
        domain = None if domain is None else domain_name(domain)
        check_target(out, paths)
        inputs = sources_of(paths, overrides)
    options = pipeline.Options(overrides, segment, domain, laws_version=laws_version)
    room = samples.room_for(len(inputs.sources), samples_mb)
    if lack := scripts.missing_library():
        room = 0
        note(f"Warning: the report will have no zoom, since {lack}.")
    keep = partial(section, among=len(inputs.sources), sample_bytes=room)
    results = pipeline.run(inputs, options, keep, workers=ALL_CORES, progress=progress)
    sections = with_previews(results, overrides, partial(progress, label="Drawing the cures"))
    failures = results.unreadable
    for failure in grouped(failures):
        note(f"Could not read {failure.name}: {failure.message}")
    for line in unused_lines(results.unused):
        note(line)
    if not sections:
        raise click.ClickException("no recording could be read, so no report was written")
    sections = fitted(sections, room)
    if room and (cut := sum(not one.samples.is_whole for one in sections)):
        needed = samples.option_for([one.samples for one in sections])
        note(f"To keep the page small, zoom reaches only a part of {counted(cut, 'recording')}. {needed}")
    with refusing(ValueError, OSError):
        write(out, render(sections, failures, results.unused, results.totals()))
    states = Counter[str](one.state for one in sections)
    tally = listed({**states, "unreadable": len(failures)})
    say(f"Wrote {out}: {counted(len(inputs.sources), 'recording')}, {tally}")
    return FAILED if results.failed else OK
