import pytest

from support.stream import Session


@pytest.fixture
def session(tmp_path):
    session = Session(tmp_path / "take.s2s")
    yield session
    session.writer.close()
