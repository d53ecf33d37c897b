import pytest

from support.cli import Cli
from support.pty_board import PtyBoard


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
