"""The firmware's limits are generated from the current LawSet, which knows their digest."""

import runpy
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from s2s_host._laws.versions import CURRENT, RELEASED
from s2s_host._sim.runtime import load


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(Path(__file__).parents[2] / "tools" / "make_limits.py"))


def test_the_generated_file_is_fresh(tool):
    assert tool["TARGET"].read_text(encoding="utf-8") == tool["source"](), "run tools/make_limits.py"


def test_the_laws_know_its_digest_and_that_of_the_first_release(tool):
    assert CURRENT.limits_digests[-1] == tool["digest"](tool["source"]())
    assert "ea45557c812319824282b7d9fd7aa3f8d93cfbbc270d9b35facda5bea91f941c" in RELEASED[1].limits_digests


def test_a_moved_limit_and_a_new_measurement_reach_the_firmware(tool, monkeypatch):
    checks = tuple(check._replace(limit=300) if check.code == "splice" else check for check in CURRENT.checks)
    changed = replace(CURRENT, checks=checks, measurements=("new_permille", *CURRENT.measurements))
    firmware = {}
    monkeypatch.setitem(sys.modules, "s2s.tables", tables := load("s2s.tables"))
    monkeypatch.setattr(tables, "check", check := Mock(wraps=tables.check))
    exec(tool["source"](changed), firmware)
    step = firmware["Measurement"].step_percent
    assert step == CURRENT.measurements.index("step_percent") + 1
    assert [call.kwargs["limit"] for call in check.call_args_list if call.args[1] == step] == [300]
