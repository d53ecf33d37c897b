"""`s2s-host check`."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from s2s_host._audit import pipeline
from s2s_host._audit.contract import read_contract
from s2s_host._audit.result import Audit, window_json
from s2s_host._audit.sources import sources_of
from s2s_host._audit.workers import Memo, Workers
from s2s_host._cli.check_text import grouped, lines, total_lines
from s2s_host._cli.options import keypoint_options, laws_option, reading_options
from s2s_host._cli.output import FAILED, OK, UNUSABLE, json_option, note, progress, refusing, say
from s2s_host._cli.worker_options import worker_options
from s2s_host._core import files
from s2s_host._core.blocks import chunks
from s2s_host._core.files import digest
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.recording import State
from s2s_host._io import Overrides, Source
from s2s_host._io.archives import is_packed
from s2s_host._report.junit import write_junit
from s2s_host._trust import certificate
from s2s_host._trust.store import Entry, KeyStore

_CERTIFIED = ("start_s", "stop_s", "tier", "physical_law_score", "domain", "laws_passed", "laws_failed")
_WINDOWS_PER_PIECE = 64


Stamps = list[tuple[int, int]] | None  # each file's size and time of change


@dataclass(frozen=True)
class _Details:
    """What a worker sends back besides the summary."""

    windows_json: list[bytes]  # in compressed pieces, since a day's text runs to 170 MB
    certified: list[dict[str, Any]]  # what a certificate says of each window
    digests: dict[Path, str]
    domain: str | None  # that the file names


def _named(name_of: Callable[[str], str]) -> Callable[[click.Context, click.Parameter, Any], str | None]:
    def convert(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
        try:
            return None if text is None else name_of(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return convert


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--segment",
    metavar="S",
    callback=_named(segment_name),
    help="Where the sensor was worn. The default is what the file says, or else forearm.",
)
@click.option("--domain", metavar="D", callback=_named(domain_name), help="The activity it is labelled as.")
@click.option(
    "--contract",
    "contract_path",
    metavar="FILE.toml",
    type=click.Path(path_type=Path),
    help="Quarantine whatever falls short of this bar.",
)
@laws_option
@click.option("--sign", is_flag=True, help="Write a certificate, signed by this host, beside each recording.")
@click.option("--sign-key", metavar="NAME", help="The key to sign with, if you have several. Implies --sign.")
@click.option(
    "--fail-on",
    type=click.Choice(["quarantined", "review"], case_sensitive=False),
    default="quarantined",
    show_default=True,
    help="The mildest state that gives exit status 1.",
)
@click.option("--summary", is_flag=True, help="Print only the totals. With --json, leave out the windows.")
@click.option("--junit", metavar="FILE.xml", type=click.Path(path_type=Path), help="Also write JUnit XML.")
@json_option
@worker_options
@keypoint_options
@reading_options
def check(
    paths: tuple[Path, ...],
    segment: str | None,
    domain: str | None,
    contract_path: Path | None,
    laws_version: int | None,
    sign: bool,
    sign_key: str | None,
    fail_on: State,
    summary: bool,
    junit: Path | None,
    as_json: bool,
    workers: Workers,
    overrides: Overrides,
) -> int:
    """Audit recordings, ours or other tools', in files or whole folders, and a camera's keypoints.

    Each is ready, in need of review, or quarantined. The exit status is 1 if any is quarantined or
    unreadable, and 2 if none could be read.
    """
    with refusing(ValueError, OSError):
        contract = read_contract(contract_path) if contract_path else None
        options = pipeline.Options(overrides, segment, domain, contract, laws_version)
        key = certificate.signing_key(KeyStore(), sign_key) if sign or sign_key is not None else None
        inputs = sources_of(paths, overrides, keypoints=True)
        if junit:
            _check_junit(junit)
    stamps = {source.name: _stamps(source.paths) for source in inputs.sources} if key else {}
    keep = partial(_details, windows=as_json and not summary, sign=key is not None)
    # A certificate vouches for an audit that was made now.
    memo = None if key else Memo[_Details](f"check {keep.keywords}")
    results = pipeline.run(inputs, options, keep, workers=workers, memo=memo, progress=progress)
    certificates: dict[str, Path] = {}
    errors = [] if results.recordings else [failure.message for failure in grouped(results.unreadable)]
    for one in results.recordings:
        try:
            if key:
                certificates[one.alone.name] = _certify(one, options, stamps[one.alone.name], key)
        except certificate.CertificateError as error:
            errors.append(str(error))

    def details(one: pipeline.Audited[_Details]) -> dict[str, Any]:
        path = certificates.get(one.alone.name)
        return {"certificate": path and str(path)}

    if as_json:
        windows = None if summary else [one.kept.windows_json for one in results.recordings]
        for piece in _json(results.to_dict(details), windows):
            say(piece, end="")
        say("")  # it is all one line: indenting takes longer than judging
    elif results.recordings:
        for line in total_lines(results) if summary else lines(results, certificates):
            say(line)
    if junit:
        with refusing(ValueError):
            files.write_all({junit: partial(write_junit, results, fail_on)}, force=True)
    for message in errors:
        note(f"Error: {message}")
    return UNUSABLE if errors else FAILED if results.fails_on(fail_on) else OK


def _check_junit(path: Path) -> None:
    """It is replaced at every run, and its ending keeps that from hitting a recording."""
    if path.suffix.lower() != ".xml":
        raise ValueError(f"--junit writes XML, so its file must end in .xml, unlike {path}")
    files.check_targets([path], [], force=True)


def _json(result: dict[str, Any], windows: list[list[bytes]] | None) -> Iterator[str]:
    """The text of `json.dumps` in pieces, with "windows" as each recording's last key if they are given."""
    if windows is None:
        yield json.dumps(result)
        return
    yield '{"recordings": ['
    for place, (recording, pieces) in enumerate(zip(result["recordings"], windows, strict=True)):
        yield (", " if place else "") + json.dumps(recording).removesuffix("}") + ', "windows": ['
        for number, piece in enumerate(pieces):
            yield (", " if number else "") + zlib.decompress(piece).decode()
        yield "]}"
    rest = {key: value for key, value in result.items() if key != "recordings"}
    yield "], " + json.dumps(rest).removeprefix("{")


def _details(audit: Audit, windows: bool, sign: bool) -> _Details:
    pieces: list[bytes] = []
    certified: list[dict[str, Any]] = []
    for chunk in chunks(len(audit.windows) if windows or sign else 0, rows_each=_WINDOWS_PER_PIECE):
        described = [window_json(window) for window in audit.windows[chunk]]
        if windows:
            pieces.append(zlib.compress(json.dumps(described)[1:-1].encode(), level=1))
        if sign:
            certified += ({name: one[name] for name in _CERTIFIED} for one in described)
    return _Details(
        pieces,
        certified,
        {path: digest(path) for path in audit.recording.paths} if sign else {},
        audit.recording.domain,
    )


def _stamps(paths: Iterable[Path]) -> Stamps:
    try:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, paths)]
    except OSError:
        return None


def _certify(one: pipeline.Audited[_Details], options: pipeline.Options, stamps: Stamps, key: Entry) -> Path:
    summary, source = one.alone, one.source
    assert isinstance(source, Source)
    if any(map(is_packed, source.paths)):
        raise certificate.CertificateError(f"{source.name} is in an archive, so it is not signed: unpack it")
    if stamps != _stamps(source.paths):  # the digests would be of other bytes than the verdicts
        raise certificate.CertificateError(f"{source.name} changed while it was checked, so it is not signed")
    verdicts = {
        "laws_version": summary.laws_version,
        "domain": options.domain or one.kept.domain,
        "contract": options.contract.terms() if options.contract else None,
        "chain": asdict(summary.chain) if summary.chain else None,  # which sensors it was judged against
        # The name depends on which folder was checked, and `files` has the names that count.
        **{
            name: value
            for name, value in summary.to_dict().items()
            if name not in ("name", "verified", "metadata", "emg_channels")
        },
        "windows": one.kept.certified,
    }
    path = certificate.path_beside(source.paths[0], source.sensor or options.overrides.sensor)
    certificate.issue(path, one.kept.digests, verdicts, key)
    return path
