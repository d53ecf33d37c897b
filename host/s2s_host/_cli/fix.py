"""`s2s-host fix`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from s2s_host._audit.pipeline import Options
from s2s_host._audit.sources import sources_of
from s2s_host._audit.workers import Workers
from s2s_host._cli.check_text import grouped, unused_lines
from s2s_host._cli.options import domain_option, laws_option, reading_options, segment_option
from s2s_host._cli.output import FAILED, OK, json_option, note, progress, refusing, say, say_json
from s2s_host._cli.worker_options import worker_options
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.recording import STATES
from s2s_host._core.words import counted, duration, listed
from s2s_host._fix import output
from s2s_host._fix.mending import Mended
from s2s_host._fix.reference import Reference
from s2s_host._fix.repeat import repeat
from s2s_host._io import Overrides

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_PATH)
@click.option("--out", required=True, metavar="DIR", type=_PATH, help="The folder for the copies.")
@click.option(
    "--like",
    multiple=True,
    type=_PATH,
    help="A sound recording or session of the same wearer, to line an armband up with. May be repeated.",
)
@click.option(
    "--repeat",
    "copy",
    metavar="COPY",
    type=_PATH,
    help="Make this mended copy again from its original in PATH, and say whether the bytes are the same.",
)
@click.option("--force", is_flag=True, help="Replace existing copies. An input is never replaced.")
@segment_option
@domain_option
@laws_option
@json_option
@worker_options
@reading_options
def fix(
    paths: tuple[Path, ...],
    out: Path,
    like: tuple[Path, ...],
    copy: Path | None,
    force: bool,
    segment: str | None,
    domain: str | None,
    laws_version: int | None,
    as_json: bool,
    workers: Workers,
    overrides: Overrides,
) -> int:
    """Write mended copies of recordings, audit them, and say what could not be mended.

    The exit status is 1 if a recording is unreadable, gets no copy, or is still quarantined.
    """
    if copy:
        if like or segment or domain or laws_version or overrides != Overrides(keys=overrides.keys):
            raise click.UsageError("--repeat does what the copy's record says, so it takes no reading flags")
        return _repeat(copy, paths, out, overrides.keys, force, as_json)
    with refusing(ValueError, OSError):
        options = Options(
            overrides, segment and segment_name(segment), domain and domain_name(domain), None, laws_version
        )
        inputs, reference = sources_of(paths, overrides), Reference(like, overrides) if like else None
        fixed = output.fix(inputs, options, out, reference, force, workers=workers, progress=progress)
    if as_json:
        say_json(fixed.to_dict())
    else:
        for line in _lines(fixed):
            say(line)
    return FAILED if fixed.mending.failed else OK


def _repeat(
    copy: Path, paths: tuple[Path, ...], out: Path, keys: tuple[bytes, ...], force: bool, as_json: bool
) -> int:
    with refusing(ValueError, OSError):
        repeated = repeat(copy, paths, out, keys, force)
    if as_json:
        say_json(repeated.to_dict())
    elif repeated.is_identical:
        say(f"SAME: {copy} is {repeated.name} with the steps that it records. Wrote {repeated.file}")
    else:
        say(f"DIFFERENT: {copy} is not what its record makes of {repeated.name}. That is in {repeated.file}")
    if repeated.verified is False:
        note(f"Warning: {repeated.name} does not verify; `s2s-host verify` says why.")
    return OK if repeated.is_identical else FAILED


def _lines(fixed: output.Fixed) -> Iterator[str]:
    """The gravest come last, where a long list leaves them in view."""
    mending = fixed.mending
    for one in sorted(mending.recordings, key=lambda one: -STATES.index(one.after.state)):
        before, after = one.before, one.after
        yield (
            f"{before.state.upper()} -> {after.state.upper()}: {before.name}, "
            f"usable {duration(before.usable_s)} -> {duration(after.usable_s)} of {duration(before.seconds)}"
        )
        yield from (f"  {label:10} {text}" for label, text in _rows(one, fixed.files(one)))
        yield ""
    for failure in grouped(mending.unreadable):
        yield from (f"UNREADABLE: {failure.name}", f"  {'Cause':10} {failure.message}", "")
    if mending.unused:
        yield from (*unused_lines(mending.unused), "")
    yield from (f"Warning: {warning}" for warning in mending.warnings)
    for title, summaries in (
        ("Before", [one.before for one in mending.recordings]),
        ("After", [one.after for one in mending.recordings]),
    ):
        states = Counter(one.state for one in summaries)
        usable = duration(sum(one.usable_s for one in summaries))
        yield f"{title}: {listed({state: states[state] for state in reversed(STATES)})}; {usable} usable"
    written = [one for one in mending.recordings if one.copy]
    changed = sum(bool(one.rounds) for one in written)
    yield f"Wrote {counted(len(written), 'file')} in {fixed.out}, {changed} changed. No copy is signed."


def _rows(one: Mended, files: list[Path]) -> Iterator[tuple[str, str]]:
    yield from (("Mended", own.message) for own in one.applied)
    yield from (("Masked", own.message) for own in one.masked)
    yield from (("Taken back", f"mending this made it worse: {own.message}") for own in one.taken_back)
    masked = {(own.code, own.channels) for own in one.masked}
    for own in one.after.findings:
        if own.state != "ready" and (own.code, own.channels) not in masked:
            yield from (("Not mended", own.message), ("", own.advice))
    if one.refusal:
        yield "No copy", one.refusal
    yield from (("Wrote", f"{path}{'' if one.rounds else ', with its samples unchanged'}") for path in files)
