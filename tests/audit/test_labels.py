"""Spans that contradict their labels."""

import os
from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit.labels import likelier_labels
from s2s_host._audit.span_features import features_of
from s2s_host._core.recording import Annotation
from support import in_memory

GESTURES = {"fist": (4, 1, 1, 2), "open": (1, 4, 2, 1), "point": (1, 1, 4, 4)}
DONE = list(GESTURES) * 4
needs_datasets = pytest.mark.skipif(
    "S2S_DATASETS" not in os.environ, reason="S2S_DATASETS names no folder of public datasets"
)


def wearer(number, said=DONE, gestures=GESTURES, turn=0, **metadata):
    rng = np.random.default_rng(number)
    sizes = np.array([gestures[one] for one in DONE]) * rng.lognormal(0, 0.1, (12, 4)) * rng.lognormal(0, 0.2)
    rows = np.roll(np.repeat(sizes, 1000, axis=0) * rng.normal(size=(12_000, 4)), turn, axis=1)
    spans = [Annotation(2.0 * at, 2.0 * at + 2, label) for at, label in enumerate(said)]
    return in_memory.recording(f"s{number}", in_memory.emg(rows, 500), spans, subject=str(number), **metadata)


def suspects(*recordings):
    result = s2s_host.audit(*recordings).to_dict()
    assert not result["unreadable"]
    return [
        (one["name"], finding)
        for one in result["recordings"]
        for finding in one["findings"]
        if finding["code"] == "label-suspect"
    ]


WRONG = [*DONE[:4], "point", *DONE[5:]]


def test_a_wrong_label_is_named_with_its_span_and_the_likelier_one():
    [(name, finding)] = suspects(*map(wearer, range(3)), wearer(3, WRONG))
    assert (name, finding["state"], finding["spans"]) == ("s3", "review", [{"start_s": 8, "stop_s": 10}])
    assert finding["correction"] == {"label": "point", "likelier": "open"}
    assert 'labelled "point"' in finding["message"] and 'like "open"' in finding["message"]


def test_a_subject_s_own_spans_do_not_vouch_for_each_other():
    said = ["point" if one == "open" else one for one in DONE]
    [(_, finding)] = suspects(*map(wearer, range(4)), wearer(4, said))
    assert [span["start_s"] for span in finding["spans"]] == [2, 8, 14, 20]


def test_silent_with_too_few_others_or_other_sensors():
    assert not suspects(wearer(0), wearer(1), wearer(3, WRONG))
    assert not suspects(*map(wearer, range(3)), wearer(3, WRONG, sensor="left"))
    assert not suspects(*map(wearer, range(3)), replace(wearer(3, WRONG), metadata={}))


def test_silent_where_the_others_cannot_tell_the_labels_apart():
    alike = GESTURES | {"point": GESTURES["open"]}
    assert not suspects(*(wearer(number, WRONG if number else DONE, alike) for number in range(6)))


def test_silent_about_a_turned_band():
    assert not suspects(*map(wearer, range(5)), wearer(5, turn=1))


def test_events_and_spans_without_samples_are_not_described():
    one = wearer(0)
    one.signals.emg.channels[:900] = np.nan
    extra = Annotation(3, 3, "tap"), Annotation(100, 110, "fist")
    assert features_of(replace(one, annotations=one.annotations + extra)).spans == one.annotations[1:]


@needs_datasets
def test_hapt_with_a_tenth_relabelled():
    rows, truth, *groups = in_memory.span_table(in_memory.hapt())
    for seed in range(10, 13):
        labels = in_memory.relabelled(truth, seed)
        accused = likelier_labels(rows, labels, *groups) != labels
        assert accused[labels != truth].mean() >= 0.9 and accused[labels == truth].mean() <= 0.02


@needs_datasets
def test_turned_armbands_bring_no_flood_even_with_no_sessions_named():
    rows, labels, subjects, sessions = in_memory.span_table(in_memory.electrode_shift())
    for named in (sessions, 0 * sessions):
        assert (likelier_labels(rows, labels, subjects, named) != labels).mean() <= 0.01
