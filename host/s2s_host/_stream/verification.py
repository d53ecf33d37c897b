"""The result of verifying a recording, a take of several boards, a certificate, or several of these."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from s2s_host._core.provenance import Problem, Summary
from s2s_host._stream.events import StreamStarted
from s2s_host._stream.messages import Member
from s2s_host._stream.recording import RecordingError, read_events, read_member
from s2s_host._stream.timeline import BootClock
from s2s_host._stream.verifier import MAX_STREAMS, Verifier
from s2s_host._trust import certificate
from s2s_host._trust.keys import Trust


@dataclass(frozen=True)
class Board:
    member: Member
    path: Path | None
    summary: Summary
    streams: list[StreamStarted]
    clocks: list[BootClock]  # of each boot that sent a window

    @classmethod
    def of(cls, verifier: Verifier, path: Path | None, streams: list[StreamStarted]) -> "Board":
        assert verifier.timeline
        clocks = list(verifier.timeline.clocks().values())
        return cls(verifier.timeline.member, path, verifier.summary(), streams, clocks)

    @property
    def segment(self) -> str | None:
        return self.streams[0].header.setup.segment if self.streams else None

    def to_json(self) -> dict[str, Any]:
        """The offset and skew are those of the longest boot. The uncertainty is the worst of any."""
        longest = max(self.clocks, key=lambda clock: clock.seconds, default=None)
        bounds_s = [clock.uncertainty_s for clock in self.clocks]
        return {
            "number": self.member.number,
            "port": self.member.port,
            "file": self.path and str(self.path),
            "segment": self.segment,
            **self.summary.to_json(),
            "offset_s": longest and longest.offset_s,
            "skew_ppm": longest and longest.skew_ppm,
            "skew_uncertainty_ppm": longest and longest.skew_uncertainty_ppm,
            "uncertainty_s": None if None in bounds_s else max(filter(None, bounds_s), default=None),
        }


@dataclass(frozen=True)
class SharedTake:
    boards: list[Board]
    problems: list[Problem]  # with the set of recordings, not with any one

    @property
    def ok(self) -> bool:
        return not self.problems and all(board.summary.ok for board in self.boards)

    @property
    def windows(self) -> dict[str, int]:
        return _added([board.summary.windows for board in self.boards])

    def to_json(self) -> dict[str, Any]:
        own = [
            Problem(problem.code, f"board {board.member.number}: {problem.message}", problem.count)
            for board in self.boards
            for problem in board.summary.problems
        ]
        return {
            "ok": self.ok,
            "windows": self.windows,
            "tiers": _added([board.summary.tiers for board in self.boards]),
            "problems": [asdict(problem) for problem in self.problems + own],
            "boards": [board.to_json() for board in self.boards],
        }


def _added(counts: list[dict[str, int]]) -> dict[str, int]:
    return {name: sum(one[name] for one in counts) for name in counts[0]}


def members_in(folder: Path) -> dict[Path, Member | None]:
    """The files that say they are one of several, whatever their names, and any other `.s2s` file."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise RecordingError(f"cannot read {folder}: {error.strerror}") from None
    found = {path: read_member(path) for path in paths}
    return {path: member for path, member in found.items() if member or path.suffix.lower() == ".s2s"}


def refuse_folders(paths: Iterable[Path]) -> None:
    """For a command that works on one recording."""
    for folder in filter(Path.is_dir, paths):
        if member := next((path for path, member in members_in(folder).items() if member), None):
            raise RecordingError(f"{folder} is a take of several boards: name one of them, such as {member}")


def verify_folder(folder: Path, trust: Trust) -> SharedTake:
    """The folder's take is the one that most of its recordings name."""
    found = members_in(folder)
    takes = Counter((one.shared_id, one.boards, one.began) for one in found.values() if one)
    if not takes:
        raise RecordingError(f"{folder} is a directory with no take of several boards: name one recording")
    take = takes.most_common(1)[0][0]
    paths: dict[int, Path] = {}
    problems = []
    for path, member in found.items():
        if not member or (member.shared_id, member.boards, member.began) != take:
            problems.append(Problem("other-take", f"{path.name} is not a recording of this take", 1))
        elif (first := paths.setdefault(member.number, path)) != path:
            message = f"{first.name} and {path.name} are both board {member.number}"
            problems.append(Problem("board-repeated", message, 1))
    for number in sorted(set(range(1, take[1] + 1)) - set(paths)):
        problems.append(
            Problem("board-missing", f"the recording of board {number} of {take[1]} is absent", 1)
        )
    return SharedTake([_verify(paths[number], trust) for number in sorted(paths)], problems)


def _verify(path: Path, trust: Trust) -> Board:
    verifier = Verifier(trust)
    streams = [event for event in read_events(path, verifier) if isinstance(event, StreamStarted)]
    return Board.of(verifier, path, streams)


@dataclass(frozen=True)
class OneRecording:
    summary: Summary
    streams: list[StreamStarted]  # the first of each key

    @property
    def ok(self) -> bool:
        return self.summary.ok

    def to_json(self) -> dict[str, Any]:
        return self.summary.to_json()


@dataclass(frozen=True)
class OneCertificate:
    checked: certificate.Checked

    @property
    def ok(self) -> bool:
        return self.checked.summary.ok

    def to_json(self) -> dict[str, Any]:
        body = self.checked.body or {}
        claims = {name: body.get(name) for name in ("public_key", "issued_at", "state", "files")}
        versions = [body["laws_version"]] if "laws_version" in body else []
        return self.checked.summary.to_json() | {"laws_versions": versions, "signed_by": "host"} | claims


Verified = OneRecording | OneCertificate | SharedTake


@dataclass(frozen=True)
class Several:
    results: dict[Path, Verified]
    unreadable: dict[Path, str]

    @property
    def ok(self) -> bool:
        return not self.unreadable and all(result.ok for result in self.results.values())

    def to_json(self) -> dict[str, Any]:
        recordings: list[dict[str, Any]] = [
            {"name": str(path)} | result.to_json() for path, result in self.results.items()
        ]
        problems = [
            problem | {"message": f"{one['name']}: {problem['message']}"}
            for one in recordings
            for problem in one["problems"]
        ]
        return {
            "ok": self.ok,
            "windows": _added([one["windows"] for one in recordings]),
            "tiers": _added([one["tiers"] for one in recordings]),
            "problems": problems
            + [asdict(Problem("unreadable", cause, 1)) for cause in self.unreadable.values()],
            "recordings": recordings,
        }


def verify_paths(paths: Sequence[Path], trust: Trust) -> Verified | Several:
    """One file, or one take's folder, gives its own result. Raises ValueError if nothing can be read."""
    targets = list(dict.fromkeys(target for path in paths for target in _targets(path, set())))
    if not targets:
        raise RecordingError(f"there is no recording or certificate in {', '.join(map(str, paths))}")
    if len(paths) == 1 and targets == list(paths):
        return verify_one(targets[0], trust)
    found = Several({}, {})
    for target in targets:
        try:
            found.results[target] = verify_one(target, trust)
        except ValueError as error:
            found.unreadable[target] = str(error)
    if not found.results:
        raise RecordingError("; ".join(found.unreadable.values()))
    return found


def _targets(path: Path, visited: set[Path]) -> Iterator[Path]:
    """A file, or the takes, recordings and certificates in a folder and below it."""
    if not os.path.isdir(path) or any(members_in(path).values()):
        yield path
        return
    visited.add(path.resolve())
    for inside in sorted(one for one in path.iterdir() if not one.name.startswith(".")):
        if inside.is_dir():
            if inside.resolve() not in visited:  # links may go round in a circle
                yield from _targets(inside, visited)
        elif inside.suffix.lower() in (".s2s", ".cert"):
            yield inside


def verify_one(path: Path, trust: Trust) -> Verified:
    if os.path.isdir(path):
        return verify_folder(path, trust)
    if certificate.is_certificate(path):
        return OneCertificate(certificate.check(path, trust))
    verifier, streams = Verifier(trust), dict[bytes, StreamStarted]()
    for event in read_events(path, verifier):
        if isinstance(event, StreamStarted) and len(streams) < MAX_STREAMS:
            streams.setdefault(event.header.identity, event)
    return OneRecording(verifier.summary(), list(streams.values()))
