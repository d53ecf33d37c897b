"""Finds an armband that was turned between one subject's sessions in a dataset."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from s2s_host._audit.emg.rotation import Profile, turn_between
from s2s_host._core.recording import Finding
from s2s_host._core.words import natural_order

Metadata = Mapping[str, str]


def turned_sessions(
    metadata: Sequence[Metadata], profiles: Sequence[Profile | None]
) -> Iterator[tuple[int, Finding]]:
    """The place of each recording of a turned session, with the finding."""
    bands: dict[tuple[str, str | None], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, (own, profile) in enumerate(zip(metadata, profiles, strict=True)):
        if profile is not None and "subject" in own and "session" in own:
            bands[own["subject"], own.get("sensor")][own["session"]].append(place)
    for sessions in bands.values():
        reference, why = _reference({name: metadata[places[0]] for name, places in sessions.items()})
        like = [profiles[place] for place in sessions.pop(reference)]
        for places in sessions.values():
            found = turn_between([profiles[place] for place in places], like, f'session "{reference}", {why}')
            yield from ((place, finding) for finding in found for place in places)


def _reference(sessions: Mapping[str, Metadata]) -> tuple[str, str]:
    """The session that the others are lined up with, and why that one."""
    names = sorted(sessions, key=natural_order)
    for name in names:
        if any(mark.lower().startswith("train") for mark in (name, sessions[name].get("split", ""))):
            return name, "which is for training"
    return names[0], "the subject's first"
