"""Gives each subject one split, so that a model is never tested on a person whom it was trained on."""

import hashlib
from collections.abc import Sequence

from s2s_host._core.words import natural_order
from s2s_host._training.takes import Take

_MOST_NAMED = 12


def named(subjects: Sequence[str]) -> str:
    more = len(subjects) - _MOST_NAMED
    return ", ".join(subjects[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def subjects_of(takes: Sequence[Take]) -> list[str]:
    return sorted({take.subject for take in takes}, key=lambda name: (natural_order(name), name))


def stated_splits(takes: Sequence[Take]) -> tuple[dict[str, str], list[str]]:
    """Each subject's split as the recordings state it, and warnings. There is none if a subject has two."""
    splits: dict[str, set[str]] = {subject: set() for subject in subjects_of(takes)}
    for take in takes:
        splits[take.subject] |= {sensor.kept.metadata.get("split", "") for sensor in take.sensors} - {""}
    if twice := [subject for subject, own in splits.items() if len(own) > 1]:
        return {}, [
            f"The stated splits were not used, since these subjects are in more than one: {named(twice)}. "
            "Split by subject with --test-subjects or --test-share."
        ]
    chosen = {subject: own.pop() for subject, own in splits.items() if own}
    without = [subject for subject in splits if subject not in chosen]
    return chosen, [f"These subjects are in no split: {named(without)}."] if chosen and without else []


def chosen_splits(
    takes: Sequence[Take], test_subjects: Sequence[str], test_share: float | None, seed: int
) -> dict[str, str]:
    """`takes` are those with windows. The same subjects and seed give the same share on any machine."""
    if unknown := [take.name for take in takes if not take.metadata.get("subject")]:
        raise ValueError(
            f"a split by subject needs every recording's subject, and none is known for {named(unknown)}: "
            "name it with {subject} in --pattern, or in s2s.toml"
        )
    subjects = subjects_of(takes)
    if test_share is None:
        test = {_matching(name, subjects) for name in test_subjects}
    else:
        shuffled = sorted(subjects, key=lambda name: hashlib.sha256(f"{seed}:{name!a}".encode()).digest())
        test = set(shuffled[: max(1, min(round(test_share * len(subjects)), len(subjects) - 1))])
    if len(test) == len(subjects):
        raise ValueError(
            f"the test split would leave no subject to train on: there is only {named(subjects)}"
        )
    return {subject: "test" if subject in test else "train" for subject in subjects}


def _matching(name: str, subjects: list[str]) -> str:
    """People type 2 for the subject that a file calls 02."""
    alike = [one for one in subjects if natural_order(one) == natural_order(name)]
    if name not in subjects and len(alike) != 1:
        raise ValueError(f"the test subject {name!r} has no windows; those who do are {named(subjects)}")
    return name if name in subjects else alike[0]
