"""`s2s-host witness`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from s2s_host._audit.witness import Trial, testify
from s2s_host._cli.options import keypoint_options, reading_options
from s2s_host._cli.output import FAILED, OK, json_option, refusing, say, say_json
from s2s_host._core.recording import Recording
from s2s_host._io import Overrides, discover, read, read_one
from s2s_host._laws.keypoints import SIDES

_MOST_SPANS = 6
_HEADLINES = {
    "confirmed": "CONFIRMED: {wrist} made the recorded motion",
    "refuted": "REFUTED: the recorded motion is not the one that the camera saw",
    "undecided": "UNDECIDED",
}
_OTHER_CAUSES = (
    "A faulty IMU, or poor tracking, is refuted too. Run `s2s-host check` on both files to rule that out."
)


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="KEYPOINTS RECORDING..."
)
@click.option("--side", type=click.Choice(SIDES), help="The arm that wore the IMU.  [default: either]")
@json_option
@keypoint_options
@reading_options
def witness(files: tuple[Path, ...], side: str | None, as_json: bool, overrides: Overrides) -> int:
    """Say whether the wrist in a camera's KEYPOINTS made the motion in an IMU's RECORDING, and when.

    It needs 10 s of movement. To join short trials of one arm, give several pairs of files. The exit status
    is 0 if the motion is confirmed, and 1 if it is refuted or undecided.
    """
    if len(files) % 2:
        raise click.UsageError("give the files in pairs: a camera's keypoints, and then an IMU's recording")
    with refusing(ValueError, OSError):
        trials = [_trial(*pair, overrides) for pair in zip(files[::2], files[1::2], strict=True)]
        result = testify(trials, side).to_dict(trials)
    if as_json:
        say_json(result)
    else:
        for line in _lines(result):
            say(line)
    return OK if result["outcome"] == "confirmed" else FAILED


def _trial(first: Path, second: Path, overrides: Overrides) -> Trial:
    """The two may come in either order."""
    for camera, worn in ((first, second), (second, first)):
        if seen := _keypoints_in(camera, overrides):
            return Trial(seen, read_one([worn], overrides, "forearm"))
    raise ValueError(f"neither {first} nor {second} holds keypoints, in columns such as left_elbow_x")


def _keypoints_in(path: Path, overrides: Overrides) -> Recording | None:
    sources = [one for one in discover([path], overrides, keypoints=True).sources if one.is_keypoints]
    if sources[1:]:
        raise ValueError(f"{path} holds {len(sources)} files of keypoints: name one")
    return read(sources[0], overrides) if sources else None


def _lines(result: dict[str, Any]) -> Iterator[str]:
    wrist = f"the {result['side']} wrist" if result["side"] else "one of the wrists, which moved alike,"
    yield _HEADLINES[result["outcome"]].format(wrist=wrist)
    yield f"{result['reason'][0].upper()}{result['reason'][1:]}."
    if result["outcome"] == "refuted":
        yield _OTHER_CAUSES
    for trial in result["trials"]:
        yield ""
        yield f"{trial['keypoints']} and {trial['recording']}"
        if (offset_s := trial["offset_s"]) is not None:
            when = f"{abs(offset_s):.2f} s {'before' if offset_s < 0 else 'after'}"
            doubt = "" if trial["offset_is_unique"] else ", though another offset fits about as well"
            yield f"  Offset     the first frame is {when} the IMU's first sample{doubt}"
        yield f"  Compared   {_spans(trial['compared']) or 'nothing'}"
        if trial["unrelated"]:
            yield f"  No match   {_spans(trial['unrelated'])}"
        if trial["verified"] is False:
            yield "  Warning    the recording does not verify. `s2s-host verify` says why"


def _spans(spans: list[dict[str, float]]) -> str:
    shown = ", ".join(f"{one['start_s']:.1f} to {one['stop_s']:.1f} s" for one in spans[:_MOST_SPANS])
    more = f" and {len(spans) - _MOST_SPANS} more" if spans[_MOST_SPANS:] else ""
    return shown and f"{shown}{more}, by the camera's clock"
