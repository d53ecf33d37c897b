import json
import shutil
import sys

import pytest

from s2s_host._cli import main
from s2s_host._trust.store import KeyStore
from support.dated_takes import record
from support.stream import PUBLIC_KEY


@pytest.fixture(scope="session")
def _recorded(tmp_path_factory):
    return record(tmp_path_factory.mktemp("take") / "take.s2s")


@pytest.fixture
def take(_recorded, tmp_path):
    """Six windows, signed by the enrolled key `arm`."""
    KeyStore().import_public_key("arm", PUBLIC_KEY)
    return shutil.copy(_recorded, tmp_path / "take.s2s")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, and returns its JSON or all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0):
        monkeypatch.setattr(sys, "argv", ["s2s-host", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, out + err
        return json.loads(out) if "--json" in args else out + err

    return run
