"""A stream is judged by the laws that its header names. A later version, for these tests alone, shows it."""

from array import array
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from s2s_host._core.signals import BoardSetup, BoardVerdict
from s2s_host._laws import grading, versions
from s2s_host._laws.agreement import as_signed
from s2s_host._laws.lawset import Check
from s2s_host._sim import runtime
from s2s_host._stream.judging import reference_checker
from support import golden_windows
from support.stream import TRUST, Session, codes, counts, verify_file, wearable

NEWEST = versions.CURRENT
[ARM] = [run for run in golden_windows.load_runs() if run.name == "arm"]


def measure_with_peak(window, earlier, signed):
    measured, trace = NEWEST.measure(window, earlier, signed)
    measured.values["peak_mm_s2"] = 1000 * float(abs(window.imu[:3]).max())
    return measured, trace


# It has a further measurement, with a check so strict that gravity alone fails it.
LATER = replace(
    NEWEST,
    version=max(versions.RELEASED) + 1,
    measurements=("peak_mm_s2", *NEWEST.measurements),
    checks=(*NEWEST.checks, Check("spike", "signal_integrity", "peak_mm_s2", ideal=0, limit=5000)),
    measure=measure_with_peak,
)


class LaterOnBoard:
    """The firmware's measurements and the new one, graded by the later version's tables."""

    def __init__(self, setup: BoardSetup):
        self._setup = setup
        self._newest = runtime.load("s2s.laws").Laws(runtime.load("s2s.window").Setup(**asdict(setup)))
        self.forget = self._newest.forget

    def judge(self, window, pause):
        newest = self._newest.judge(window, pause)
        peak = max(abs(count) for axis in range(3) for count in window.imu[axis::6])
        measurements = [peak * self._setup.accel_scale // 1_000_000, *newest.measurements]
        values = dict(zip(LATER.measurements, measurements, strict=True))
        tier, score, domain, outcomes = as_signed(grading.judge(LATER, values, self._setup.segment))
        return BoardVerdict(tier, score, domain, newest.memory, bytes(outcomes), array("i", measurements))


@pytest.fixture
def later_is_current(monkeypatch):
    monkeypatch.setitem(versions.RELEASED, LATER.version, LATER)
    monkeypatch.setattr(versions, "CURRENT", LATER)


def take(tmp_path, on_board, named):
    """The summary and the windows of a take, by a board that runs one version and names one."""
    laws = LaterOnBoard(ARM.setup) if on_board is LATER else None
    board = wearable(ARM.windows[:2], setup=ARM.setup, laws=laws, laws_version=named.version)
    session = Session(tmp_path / f"{on_board.version}-{named.version}.s2s", checker=reference_checker)
    return session.run(board), session.windows


@pytest.mark.usefixtures("later_is_current")
def test_each_stream_is_judged_by_the_version_that_it_names(tmp_path):
    for laws, tier in ((NEWEST, "GOLD"), (LATER, "REJECTED")):
        summary, windows = take(tmp_path, laws, laws)
        assert counts(summary) == {"verified": 2}
        assert [window.verdict.tier for window in windows] == [tier, tier]


@pytest.mark.usefixtures("later_is_current")
@pytest.mark.parametrize(("on_board", "named"), [(NEWEST, LATER), (LATER, NEWEST)])
def test_a_stream_that_names_another_version_than_it_ran_disagrees(tmp_path, on_board, named):
    assert counts(take(tmp_path, on_board, named)[0]) == {"disagreeing": 2}


def test_a_version_that_is_not_registered_is_unknown_until_it_is(tmp_path, request):
    summary, windows = take(tmp_path, LATER, LATER)
    assert [window.status for window in windows] == ["unknown-laws"] * 2
    assert (codes(summary), summary.ok) == ({"unknown-laws"}, False)
    assert all(window.verdict is None and "update s2s-host" in window.reason for window in windows)
    request.getfixturevalue("later_is_current")
    [path] = tmp_path.glob("*.s2s")
    assert counts(verify_file(path, TRUST)) == {"verified": 2}


@pytest.mark.usefixtures("later_is_current")
def test_recordings_of_version_1_verify_under_a_later_host():
    paths = sorted((Path(__file__).parents[1] / "golden").glob("**/*.s2s"))
    paths = [path for path in paths if "laws1" in path.name + path.parent.name]
    assert len(paths) >= 4
    for path in paths:
        summary = verify_file(path, TRUST)
        assert summary.ok, (path.name, summary.problems)
        assert list(counts(summary)) == ["verified"]
