"""A pytest plugin that ends a run by saying what was not run, and why."""

import os
import re
from collections import Counter

import pytest

# These name a Pico image and other people's data, which nothing can install.
_OUTSIDE_INPUT = re.compile(r"S2S_(?:UF2|CORPUS|CASES|DATASETS)")


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips",
        action="store_true",
        help="fail the run if a test skips, unless it needs an outside input whose variable is unset",
    )


def _reasons(config) -> Counter[str]:
    skipped = config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])
    return Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)


def _is_forbidden(config, reason: str) -> bool:
    variable = _OUTSIDE_INPUT.search(reason)
    return config.getoption("strict_skips") and not (variable and not os.environ.get(variable[0]))


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # xdist's workers report to their controller
        return
    if any(_is_forbidden(session.config, reason) for reason in _reasons(session.config)):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    lines = [
        f"{count} skipped{', WHICH FAILS THIS RUN' if _is_forbidden(config, reason) else ''}: {reason}"
        for reason, count in _reasons(config).most_common()
    ]
    if config.getoption("markexpr") == "not slow":
        lines.append("The slow tests, PyTorch's among them, were left out: `make test-slow` runs them.")
    if lines:
        terminalreporter.section("Not run")
        terminalreporter.line("\n".join(lines))
