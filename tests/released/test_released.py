"""A program written against a release keeps working: answers may gain flags and keys, but lose none."""

import json
from pathlib import Path

import pytest

from released import answers
from support.corpus import corpus_dir

RELEASED = json.loads((Path(__file__).parent / "c9090b4.json").read_text())


def test_every_command_keeps_its_flags():
    flags = answers.flags()
    for command, options in RELEASED["flags"].items():
        assert set(options.split()) <= set(flags[command]), command


def test_every_call_keeps_its_exit_status_and_json_keys(tmp_path):
    for then, now in zip(RELEASED["calls"], answers.calls(tmp_path), strict=True):
        assert (now["call"], now["status"]) == (then["call"], then["status"])
        assert set(then["keys"].split()) <= set(now["keys"].split()), then["call"]


@pytest.mark.parametrize("kind", ["names", "recording", "result"])
def test_python_keeps_its_names(kind):
    assert set(RELEASED["python"][kind]) <= set(answers.python_names()[kind])


@pytest.mark.parametrize("function", ["certify", "engine", "load"])
def test_functions_keep_their_parameters_in_order(function):
    then, now = RELEASED["python"][function], answers.python_names()[function]
    assert [parameter for parameter in now if parameter in then] == then
    assert all("=" in parameter for parameter in now if parameter not in then)


def test_the_corpus_keeps_its_verdicts_under_version_1_of_the_laws():
    """A score may move by a point, since a measurement can lie on the edge between two whole numbers."""
    for name, verdicts in RELEASED["corpus"].items():
        now = answers.corpus_verdicts(corpus_dir() / name, laws_version=1).split()
        for before, after in zip(verdicts.split(), now, strict=True):
            assert after[0] == before[0] and abs(int(after[1:]) - int(before[1:])) <= 1, name
