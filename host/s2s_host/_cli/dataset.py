"""`s2s-host dataset`."""

from pathlib import Path
from typing import Any

import click

from s2s_host._audit.pipeline import Options
from s2s_host._audit.policy import Policy
from s2s_host._audit.sources import sources_of
from s2s_host._audit.workers import Workers
from s2s_host._cli.options import domain_option, laws_option, reading_options, segment_option
from s2s_host._cli.output import FAILED, OK, json_option, note, progress, refusing, say, say_json
from s2s_host._cli.worker_options import worker_options
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.verdict import USABLE_TIERS
from s2s_host._io import Overrides
from s2s_host._training import output
from s2s_host._training.card import card_of, lines
from s2s_host._training.plan import Settings, plan

_MOST_LISTED = 12  # the card's file lists all


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="Where to write: FILE.npz, FILE.parquet, or a folder for --format.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice([*output.FILES, *output.FOLDERS], case_sensitive=False),
    help="[default: as --out ends]",
)
@click.option("--window", "window_s", type=float, metavar="S", help="[default: 2.56 s; 0.2 s for EMG alone]")
@click.option("--stride", "stride_s", type=float, metavar="S", help="[default: half a window]")
@click.option("--resample", "resample_hz", type=float, metavar="HZ", help="X's rate.  [default: the data's]")
@click.option("--emg-resample", "emg_resample_hz", type=float, metavar="HZ", help="The same for the EMG.")
@click.option("--test-subjects", metavar="A,B,...", default="", help="Put these in the test split.")
@click.option("--test-share", type=float, metavar="SHARE", help="Or this share of subjects, such as 0.2.")
@click.option("--seed", type=int, default=0, help="Picks that share.")
@click.option("--fix", is_flag=True, help="First mend what `s2s-host fix` can. The card lists it.")
@click.option("--drop-suspect", is_flag=True, help="Leave out spans whose label the data contradicts.")
@click.option(
    "--min-tier",
    type=click.Choice([*USABLE_TIERS, "NONE"], case_sensitive=False),
    default="BRONZE",
    help="Leave out what is below this tier.  [default: bronze]",
)
@click.option("--include-unverified", is_flag=True, help="Also use windows that failed verification.")
@click.option("--include-quarantined", is_flag=True, help="Also use what `check` quarantines.")
@click.option("--force", is_flag=True, help="Replace an existing dataset. An input is never replaced.")
@segment_option
@domain_option
@laws_option
@json_option
@worker_options
@reading_options
def dataset(
    paths: tuple[Path, ...],
    out: Path,
    form: str | None,
    test_subjects: str,
    min_tier: str,
    include_unverified: bool,
    include_quarantined: bool,
    force: bool,
    segment: str | None,
    domain: str | None,
    laws_version: int | None,
    as_json: bool,
    workers: Workers,
    overrides: Overrides,
    **asked: Any,
) -> int:
    """Cut usable, labelled windows into X, y and groups, with a card that says what was left out.

    The exit status is 1 if no window is left, or if a recording was left out as unreadable, unverified,
    quarantined or of other channels. The rest is still written.
    """
    with refusing(ValueError, OSError):
        form = output.format_of(out, form)
        settings = Settings(
            test_subjects=tuple(filter(None, map(str.strip, test_subjects.split(",")))),
            policy=Policy(None if min_tier == "NONE" else min_tier, include_unverified, include_quarantined),
            continuous=form in output.FOLDERS,
            whole_frames=form == "lerobot",
            **asked,
        )
        options = Options(
            overrides, segment and segment_name(segment), domain and domain_name(domain), None, laws_version
        )
        output.check_output(out, form, paths, force)
        inputs = sources_of(paths, overrides)
        output.check_output(out, form, [path for source in inputs.sources for path in source.paths], force)
        with output.scratch_beside(out) as scratch:
            planned = plan(inputs, options, settings, scratch, workers=workers, progress=progress)
            card = card_of(planned)
            written = output.write(planned, card, out, form, scratch, force) if planned.count else []
    if as_json:
        say_json(card | {"files": list(map(str, written))})
    else:
        for line in (*lines(card, _MOST_LISTED), *(f"Wrote {path}" for path in written)):
            say(line)
    if not written:
        note("No window is left, so nothing was written.")
    return FAILED if planned.failed else OK
