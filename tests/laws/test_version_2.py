"""Version 2 of the laws must stay as it is: recordings that name it are judged by it for good.

Never change a value here to make a test pass. A change to a limit or a formula belongs in a new version.
"""

import json
from dataclasses import fields

import pytest

from s2s_host._laws import v2
from s2s_host._laws.versions import laws_of
from support import golden_windows

LAWS = laws_of(2)
GOLDEN = [json.loads(line) for line in golden_windows.measurements_file(LAWS).read_text("utf-8").splitlines()]


def test_the_tables_have_not_moved():
    tables = {field.name: getattr(LAWS, field.name) for field in fields(LAWS)}
    del tables["limits_digests"]  # which may grow
    assert (
        golden_windows.digest({name: one for name, one in tables.items() if not callable(one)})
        == "5f5e304965b7f53f"
    )


def test_the_constants_have_not_moved():
    constants = [
        sorted(repr(value) for name, value in vars(part).items() if name.isupper() and _is_plain(value))
        for part in v2.PARTS
    ]
    assert golden_windows.digest(constants) == "70297c7864958386"


def _is_plain(value):
    return all(map(_is_plain, value)) if isinstance(value, tuple) else type(value) in (int, float, str)


def test_the_tolerances_have_not_moved():
    assert golden_windows.digest(golden_windows.allowances(LAWS)) == "e3bf5380ccfd918b"


@pytest.mark.parametrize("run", golden_windows.load_runs(), ids=lambda run: run.name)
def test_the_formulas_have_not_moved(run):
    golden_windows.assert_as_pinned(LAWS, run, GOLDEN)
