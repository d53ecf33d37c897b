"""`s2s-host check`."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from s2s_host._audit import mounting, pipeline
from s2s_host._audit.chain import Chain, Partner
from s2s_host._audit.contract import Contract, read_contract
from s2s_host._audit.result import Audit, overview, window_json
from s2s_host._audit.workers import Failure, audit_all
from s2s_host._cli.options import reading_options
from s2s_host._cli.output import FAILED, OK, UNUSABLE, json_option, note, progress, refusing, say
from s2s_host._core.files import digest
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.recording import STATES, Reading
from s2s_host._core.words import counted, listed
from s2s_host._io import Overrides, Source, discover
from s2s_host._laws.versions import CURRENT
from s2s_host._trust import certificate
from s2s_host._trust.store import Entry, KeyStore

_CERTIFIED = ("start_s", "stop_s", "tier", "physical_law_score", "domain", "laws_passed", "laws_failed")


@dataclass(frozen=True)
class _Checked:
    """What a worker sends back."""

    recording: dict[str, Any]
    digests: dict[Path, str]
    verdicts: dict[str, Any]  # for a certificate
    kept: pipeline.Kept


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
@click.option("--sign", is_flag=True, help="Write a certificate, signed by this host, beside each recording.")
@click.option("--sign-key", metavar="NAME", help="The key to sign with, if you have several. Implies --sign.")
@json_option
@reading_options
def check(
    paths: tuple[Path, ...],
    segment: str | None,
    domain: str | None,
    contract_path: Path | None,
    sign: bool,
    sign_key: str | None,
    as_json: bool,
    overrides: Overrides,
) -> int:
    """Audit recordings, ours or other tools', in files or whole folders.

    Each is ready, in need of review, or quarantined. The exit status is 1 if any is quarantined or
    unreadable, and 2 if none could be read.
    """
    with refusing(ValueError, OSError):
        contract = read_contract(contract_path) if contract_path else None
        key = certificate.signing_key(KeyStore(), sign_key) if sign or sign_key is not None else None
        sources = discover(paths, note, overrides.sensor)
    if not sources:
        raise click.ClickException(f"there are no recordings in {', '.join(map(str, paths))}")
    stamps = [_stamps(source) for source in sources] if key else []
    then = partial(_summarise, contract=contract, domain=domain, detailed=as_json, signing=key is not None)
    results = progress(audit_all(sources, overrides, segment, domain, then), len(sources))
    recordings, kept, failures, unsigned = [], [], [], []
    for number, result in enumerate(results):
        if isinstance(result, Failure):
            failures.append(result)
            continue
        recordings.append(result.recording)
        kept.append(result.kept)
        if key:
            try:
                path = _certify(sources[number], overrides, stamps[number], result, key)
                result.recording["certificate"] = str(path)
            except certificate.CertificateError as error:
                unsigned.append(str(error))
    # After signing: a certificate does not depend on which other takes were checked beside it.
    for recording, (state, findings) in zip(recordings, pipeline.compare(kept), strict=True):
        recording.update(state=state, findings=[asdict(finding) for finding in findings])
    _show(recordings, failures, as_json)
    for message in unsigned if recordings else [failure.message for failure in failures]:
        note(f"Error: {message}")
    if unsigned or not recordings:
        return UNUSABLE
    return FAILED if failures or any(one["state"] == "quarantined" for one in recordings) else OK


def _summarise(
    audit: Audit, contract: Contract | None, domain: str | None, detailed: bool, signing: bool
) -> _Checked:
    audit = contract.apply(audit) if contract else audit
    summary = overview(audit)
    windows = [window_json(window) for window in audit.windows] if detailed or signing else []
    recording = summary | {"certificate": None, "windows": windows if detailed else []}
    recording["mounting"] = mounting.as_json(audit.mounting)
    recording["chain"] = asdict(audit.chain) if audit.chain else None
    if not signing:
        return _Checked(recording, {}, {}, pipeline.kept(audit))
    verdicts = {
        "laws_version": CURRENT.version,
        "domain": domain or audit.loaded.domain,
        "contract": asdict(contract) if contract else None,
        "chain": recording["chain"],  # shows which sensors it was judged against, if any
        # The name depends on which folder was checked, and `files` has the names that count.
        **{name: value for name, value in summary.items() if name != "name"},
        "windows": [{name: window[name] for name in _CERTIFIED} for window in windows],
    }
    digests = {path: digest(path) for path in audit.loaded.paths}
    return _Checked(recording, digests, verdicts, pipeline.kept(audit))


def _stamps(source: Source) -> list[tuple[int, int]] | None:
    try:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, source.paths)]
    except OSError:
        return None


def _certify(
    source: Source, overrides: Overrides, stamps: list[tuple[int, int]] | None, checked: _Checked, key: Entry
) -> Path:
    if stamps != _stamps(source):  # the digests would be of other bytes than the verdicts
        raise certificate.CertificateError(f"{source.name} changed while it was checked, so it is not signed")
    path = certificate.path_beside(source.paths[0], source.sensor or overrides.sensor)
    certificate.issue(path, checked.digests, checked.verdicts, key)
    return path


def _show(recordings: list[dict[str, Any]], failures: list[Failure], as_json: bool) -> None:
    if as_json:
        # On one line: indenting an hour's windows takes longer than judging them.
        say(json.dumps({"recordings": recordings, "unreadable": [asdict(one) for one in failures]}))
    elif recordings:
        for line in lines(recordings, failures):
            say(line)


# What `check` prints for people.

Shown = dict[str, Any]  # as in the JSON

_MOST_SPANS = 6


def lines(recordings: list[Shown], failures: list[Failure]) -> Iterator[str]:
    """The gravest come last, where a long list leaves them in view."""
    advised: set[str] = set()
    read_as: dict[tuple[str, ...], str] = {}
    for number, recording in enumerate(sorted(recordings, key=lambda one: -STATES.index(one["state"]))):
        if number:
            yield ""
        usable = f"{recording['usable_minutes']:.2f} of {recording['minutes']:.2f} min usable"
        yield f"{recording['state'].upper()}: {recording['name']}, {usable}"
        for label, text in _rows(recording, advised, read_as):
            yield f"  {label:8} {text}"
    for failure in failures:
        yield ""
        yield f"UNREADABLE: {failure.name}"
        yield f"  {'Cause':8} {failure.message}"
    if len(recordings) + len(failures) > 1:
        yield ""
        yield _total(recordings, failures)


def _rows(
    recording: Shown, advised: set[str], read_as: dict[tuple[str, ...], str]
) -> Iterator[tuple[str, str]]:
    """Advice, and a way of reading, are spelled out only the first time."""
    for finding in recording["findings"]:
        yield "Note" if finding["state"] == "ready" else "Problem", finding["message"]
        if finding["advice"] not in advised:
            advised.add(finding["advice"])
            yield "", f"-> {finding['advice']}"
    if recording["record_again"]:
        yield "Redo", _spans(recording["record_again"]) if recording["usable_minutes"] else "all of it"
    yield "Windows", f"{listed(recording['tiers'])}, judged as {recording['segment']}"
    if recording["mounting"]:
        yield "Mounting", mounting.line(recording["mounting"])
    if chain := recording["chain"]:
        yield "Chain", Chain(chain["stride_hz"], [Partner(**one) for one in chain["partners"]]).line()
    reading = Reading(**recording["reading"])
    described = reading.lines()
    layout, rest = tuple(described[: len(reading.columns)]), described[len(reading.columns) :]
    if layout in read_as:
        described = [f"{rest[0]}; columns and units as {read_as[layout]}", *rest[1:]]
    read_as.setdefault(layout, recording["name"])
    for number, line in enumerate(described):
        yield "" if number else "Read as", line
    if recording["certificate"]:
        yield "Signed", f"{recording['certificate']}, by this host and not by a sensor"


def _spans(spans: list[dict[str, float]]) -> str:
    shown = ", ".join(f"{span['start_s']:.1f} to {span['stop_s']:.1f} s" for span in spans[:_MOST_SPANS])
    return shown + (f" and {len(spans) - _MOST_SPANS} more (see --json)" if spans[_MOST_SPANS:] else "")


def _total(recordings: list[Shown], failures: list[Failure]) -> str:
    states = Counter(recording["state"] for recording in recordings)
    counts = {state: states[state] for state in reversed(STATES)} | {"unreadable": len(failures)}
    usable, whole = (sum(one[key] for one in recordings) for key in ("usable_minutes", "minutes"))
    total = counted(len(recordings) + len(failures), "recording")
    return f"{total}: {listed(counts)}; {usable:.2f} of {whole:.2f} min usable"
