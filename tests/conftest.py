import signal

import pytest
from hypothesis import settings

from support.browser import browser  # noqa: F401
from support.cli import Cli
from support.corpus import corpus  # noqa: F401
from support.micropython import micropython  # noqa: F401
from support.pty_board import PtyBoard

pytest_plugins = ["support.skips"]

# `make test` must take under five minutes on two cores. It leaves out these folders, files and tests, those
# that ask for one of these fixtures, and those marked `slow` where they stand.
SLOW_FIXTURES = {"browser", "corpus", "micropython", "uf2"}
SLOW = (
    "tests/accuracy/",
    "tests/audit/test_certificate.py::test_sign_then_verify",
    "tests/audit/test_check.py::test_a_folder_with_a_bad_file",
    "tests/audit/test_duplicates.py::test_public_datasets_hold_no_copy",
    "tests/audit/test_duplicates.py::test_the_corpus_with_its_walkers_and_machines_holds_no_copy",
    "tests/audit/test_labels.py::test_hapt_with_a_tenth_relabelled",
    "tests/audit/test_labels.py::test_turned_armbands_bring_no_flood",
    "tests/audit/test_pipeline.py::test_a_signal",
    "tests/audit/test_pipeline.py::test_sigterm",
    "tests/board/",
    "tests/calibration/test_calibrate_command.py",
    "tests/calibration/test_calibration_flash.py",
    "tests/chain/test_chain_laws.py::test_a_slice_of_the_corpus_figures",
    "tests/chain/test_check_chain.py",
    "tests/cli/test_boards_command.py",
    "tests/cli/test_demo.py::test_replays",
    "tests/cli/test_flash.py",
    "tests/cli/test_listen.py",
    "tests/cli/test_live_view.py",
    "tests/cli/test_several.py",
    "tests/crypto/test_arithmetic.py",
    "tests/crypto/test_constant_time.py",
    "tests/crypto/test_sha512.py",
    "tests/drift/test_drift_commands.py",
    "tests/export/test_lsl.py",
    "tests/fix/test_copies.py::test_what_cannot_be_trusted_gets_no_copy",
    "tests/fix/test_copies.py",
    "tests/laws/test_differential.py",
    "tests/machine_code/",
    "tests/memory/",
    "tests/mounting/test_check_mounting.py",
    "tests/pico/",
    "tests/preflight/",
    "tests/reading/test_formats_damage.py",
    "tests/released/test_released.py::test_every_call",
    "tests/released/test_released.py::test_the_corpus_keeps_its_verdicts",
    "tests/stream/test_timeline.py",
    "tests/tooling/test_speed_benchmark.py",
    "tests/training/",
)

# Seeded and untimed, so that a result depends on the code alone.
settings.register_profile("repeatable", derandomize=True, deadline=None)
settings.load_profile("repeatable")

# A shell makes its background jobs ignore Ctrl-C, and the commands that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW) or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def cli(tmp_path):
    cli = Cli(tmp_path)
    yield cli
    cli.end_all()


@pytest.fixture
def board(tmp_path):
    board = PtyBoard(tmp_path / "port")
    yield board
    board.unplug()


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch):
    """No test may touch the key store of whoever runs it."""
    monkeypatch.setenv("S2S_HOME", str(tmp_path_factory.mktemp("home")))
