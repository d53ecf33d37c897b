"""The answer that `demo`, `listen` and `verify` end with."""

from s2s_host._cli.output import FAILED, OK, say, say_json
from s2s_host._core.provenance import Summary
from s2s_host._core.words import counted, listed
from s2s_host._laws.wording import FAILURES
from s2s_host._stream.events import StreamStarted
from s2s_host._stream.verification import SharedTake
from s2s_host._trust.keys import ED25519

_MOST_KEYS_SHOWN = 4


class Signers:
    """The keys that a take's streams name."""

    def __init__(self) -> None:
        self.streams: dict[bytes, StreamStarted] = {}

    def add(self, news: object) -> None:
        if isinstance(news, StreamStarted) and len(self.streams) < _MOST_KEYS_SHOWN:
            self.streams.setdefault(news.header.identity, news)


def conclude(summary: Summary, signers: Signers, as_json: bool, **extra: object) -> int:
    """Print the result, with `extra` keys if as JSON, and return the exit status."""
    if as_json:
        say_json(summary.to_json() | extra)
    else:
        say(headline(summary))
        for label, text in _rows(summary, signers):
            say(f"  {label:8} {text}")
    return OK if summary.ok else FAILED


def conclude_several(take: SharedTake, as_json: bool, **extra: object) -> int:
    if as_json:
        say_json(take.to_json() | extra)
        return OK if take.ok else FAILED
    boards, good = counted(len(take.boards), "board"), sum(board.summary.ok for board in take.boards)
    if take.ok:
        say(f"OK: {boards} and {counted(sum(take.windows.values()), 'window')}, all authentic and complete")
    else:
        but = ", but the take as a whole did not" if good == len(take.boards) else ""
        say(f"FAILED: {good} of {boards} verified{but}")
    for problem in take.problems:
        say(f"  {'Problem':8} {problem.code}: {problem.message}")
    for board in take.boards:
        signers = Signers()
        for stream in board.streams:
            signers.add(stream)
        names = ((board.segment or "")[:20], board.member.port, board.path.name if board.path else "")
        say(f"Board {board.member.number}: {', '.join(filter(None, names))}")
        say(f"  {headline(board.summary)}")
        clocks = [("Clock", one.describe()) for one in board.clocks]
        for label, text in clocks + _rows(board.summary, signers):
            say(f"  {label:8} {text}")
    return OK if take.ok else FAILED


def describe_key(stream: StreamStarted) -> str:
    header = stream.header
    if stream.trusted:
        return f"{stream.key_name} ({header.algorithm})"
    if stream.key_name:
        return f"claims {stream.key_name}, not trusted"
    return f"{'' if header.algorithm == ED25519 else 'HMAC key id '}{header.identity.hex()}, not trusted"


def headline(summary: Summary) -> str:
    total, verified = sum(summary.windows.values()), summary.windows["verified"]
    verified += summary.windows["logged"]
    if not total:
        return "FAILED: there are no windows"
    if not summary.ok:
        but = ", but the take as a whole did not" if verified == total else ""
        return f"FAILED: {verified} of {counted(total, 'window')} verified{but}"
    if summary.logged:
        return f"LOGGED: {counted(total, 'window')}, authentic, unbroken and in agreement with the reference"
    return f"OK: {counted(total, 'window')}, authentic, complete and in agreement with the reference"


def _rows(summary: Summary, signers: Signers) -> list[tuple[str, str]]:
    rows = [("Key", describe_key(stream)) for stream in signers.streams.values()]
    rows += [("Windows", listed(summary.windows)), ("Tiers", listed(summary.tiers))]
    if summary.laws_versions:
        rows.append(("Laws", f"version {' and '.join(map(str, summary.laws_versions))}"))
    if summary.causes:
        code, count = next(iter(summary.causes.items()))
        (what, advice), rejected = FAILURES[code], counted(summary.tiers["REJECTED"], "rejected window")
        rows += [("Cause", f"{what}: {count} of {rejected}"), ("", f"-> {advice}")]
    for name, statuses in summary.bad_channels.items():
        spells = (f"{status} in {counted(count, 'window')}" for status, count in statuses.items())
        rows.append(("Channel", f"{name}: {', '.join(spells)}"))
    if summary.windows["unchecked"]:
        rows.append(("Note", "an unchecked window agrees, except for a law that used windows not received"))
    if summary.fetched:
        rows.append(("Card", f"{counted(summary.fetched, 'window')} fetched after a dropout"))
    if summary.logged:
        rows.append(("Note", "a card's log answers no challenge: it is undated, and its end may be cut"))
    elif summary.windows["logged"]:
        rows.append(("Note", "a logged window was made after a restart, before the board heard a challenge"))
    if summary.ok and summary.tiers["REJECTED"]:
        rows.append(("Note", "REJECTED windows are authentic, but their samples break the physics"))
    if summary.streams > 1:
        rows.append(("Streams", f"{summary.streams}, one for each boot"))
    if summary.skipped_bytes:
        damaged = counted(summary.damaged_frames, "damaged or partial frame")
        skipped = f"{counted(summary.skipped_bytes, 'byte')} skipped"
        rows.append(("Line", f"{skipped}, with {damaged}" if summary.damaged_frames else skipped))
    # A stream and its windows can fail for one reason, which is worth saying once.
    for problem in {problem.message: problem for problem in summary.problems}.values():
        more = f" ({problem.count} in all)" if problem.count > 1 else ""
        rows.append(("Problem", f"{problem.code}: {problem.message}{more}"))
    if any(not stream.key_name for stream in signers.streams.values()):
        rows.append(("Next", "if you know that key to be the board's, use `--key` or `s2s-host keys import`"))
    return rows
