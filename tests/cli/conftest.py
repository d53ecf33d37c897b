import pytest

from support.pty_board import PtyBoard


@pytest.fixture
def board(tmp_path):
    board = PtyBoard(tmp_path / "port")
    yield board
    board.unplug()
