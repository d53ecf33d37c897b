"""Writing constants into the firmware's modules must change nothing that they compute."""

import sys
from types import ModuleType

import pytest

from s2s_host._device.constants import inlined

LIMITS = '''\
const = int
SIZE = const(64)
HALF = SIZE // 2
BELOW = -3
LARGE = 1 << 30
RATIO = SIZE / 3
CHANGING = 1
CHANGING += 1
lower_case = 5
class Tier:
    """An enumeration."""
    BRONZE = 2
    GOLD = 4
class Mixed:
    GOLD = 4
    def method(self): pass
BEST = (Tier.GOLD,)
'''


def run(sources, monkeypatch):
    for name, text in sources.items():
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
        exec(text, vars(module))
    return sys.modules["limits"], module


@pytest.mark.parametrize(
    ("names", "code", "expected", "still_imported"),
    [
        ("SIZE, HALF", "answer = 'µ', SIZE + HALF", ("µ", 96), ""),
        ("(\n    BELOW,\n    BEST,\n)", "answer = BELOW**2, BEST", (9, (4,)), "BEST"),
        ("Tier", "answer = Tier.GOLD - Tier.BRONZE", 2, ""),
        ("Tier", "answer = getattr(Tier, 'GOLD'), Tier.BRONZE", (4, 2), "Tier"),
        ("Mixed", "answer = Mixed.GOLD", 4, "Mixed"),
        ("LARGE, RATIO", "answer = LARGE, RATIO", (2**30, 64 / 3), "LARGE RATIO"),
        ("CHANGING, lower_case", "answer = CHANGING + lower_case", 7, "CHANGING lower_case"),
        ("SIZE", "answer = SIZE, (lambda SIZE: SIZE)(1)", (64, 1), "SIZE"),
        ("SIZE as HALF", "answer = HALF", 64, "HALF"),
        ("SIZE", "answer = f'{SIZE}', SIZE", ("64", 64), "SIZE"),
    ],
)
def test_a_module_means_the_same_and_keeps_its_lines(monkeypatch, names, code, expected, still_imported):
    sources = {"limits": LIMITS, "user": f"from limits import {names}\n{code}\n"}
    texts = inlined(sources)
    limits, user = run(texts, monkeypatch)
    assert user.answer == expected == run(sources, monkeypatch)[1].answer
    assert {name for name in vars(user) if name[0] != "_"} == {"answer", *still_imported.split()}
    assert hasattr(limits, "Tier") == (still_imported == "Tier")
    assert hasattr(limits, "SIZE") == ("SIZE" in names and bool(still_imported))
    assert [text.count("\n") for text in texts.values()] == [text.count("\n") for text in sources.values()]


def test_a_limit_that_loses_its_name_still_changes_its_module():
    before, after = (inlined({"limits": f"MOST = {value}"})["limits"] for value in (1, 2))
    assert before != after and "MOST" not in before
