"""The store's format, and that neither a second writer nor a crash loses anything."""

import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from s2s_host._device.flashes import FlashLog
from s2s_host._trust import quarantine
from s2s_host._trust.ledger import UnusableStore
from s2s_host._trust.quarantine import QuarantineStore
from s2s_host._trust.store import KeyStore
from support.cli import PATIENCE_S
from support.stream import PUBLIC_KEY

GOLDEN = Path(__file__).parents[1] / "golden" / "quarantine-v1.json"

WRITER = """
import sys
from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._trust.quarantine import QuarantineStore
from s2s_host._trust.store import KeyStore
names = [f"{sys.argv[1]}{n}" for n in range(15)]
for write in (
    lambda name: QuarantineStore().add(bytes(32), None, None, name),
    lambda name: KeyStore().create(name),
    lambda name: FlashLog().add(Flash(name, *[""] * 8, {})),
):
    print(flush=True)
    input()
    for name in names:
        write(name)
"""
# Dies holding the lock, with no clean-up, as a killed process does.
CRASHER = """
import os, sys
from s2s_host._trust.quarantine import QuarantineStore
replace = os.replace
def half_written(descriptor):
    os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
    os._exit(9)
if sys.argv[1] == "writing":
    os.fsync = half_written
elif sys.argv[1] == "written":
    os.replace = lambda *paths: os._exit(9)
else:
    os.replace = lambda *paths: (replace(*paths), os._exit(9))
QuarantineStore().add(bytes(32), None, None, "during")
"""


def test_the_golden_file_is_what_is_written_and_read(monkeypatch):
    monkeypatch.setattr(quarantine, "utc_now", lambda: "2026-03-05T09:00:00Z")
    store, since = QuarantineStore(), datetime.fromisoformat("2026-03-01T01:00+01:00")
    store.add(PUBLIC_KEY, since, None, "dropped on the floor")
    for _ in range(2):  # doing either again changes nothing
        second = store.add(
            PUBLIC_KEY, since, datetime.fromisoformat("2026-03-04T15:30:00.25Z"), "gyro bias doubled"
        )
        first = store.lift(1, "repaired")
    assert store.path.read_text() == GOLDEN.read_text()
    assert store.marks() == [first, second]


@pytest.mark.parametrize(
    ("old", "new"), [('"number": 2', '"number": 1'), ("03a1", "zz"), ('00Z"', '00"'), ('"repaired"', "7")]
)
def test_a_damaged_mark_is_refused(old, new):
    store = QuarantineStore()
    store.path.write_text(GOLDEN.read_text().replace(old, new))
    with pytest.raises(UnusableStore, match="damaged"):
        store.marks()


def test_two_writers_at_once_lose_nothing():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER, "a"], **pipes) as a,
        subprocess.Popen([sys.executable, "-c", WRITER, "b"], **pipes) as b,
    ):
        for _ in range(3):  # both start on each file together
            assert a.stdout.readline() and b.stdout.readline()
            a.stdin.write(b"\n")
            b.stdin.write(b"\n")
        assert (a.wait(PATIENCE_S), b.wait(PATIENCE_S)) == (0, 0)
    names = sorted(f"{writer}{n}" for writer in "ab" for n in range(15))
    assert sorted(mark.reason for mark in QuarantineStore().marks()) == names
    assert sorted(entry.name for entry in KeyStore().entries()) == names
    assert sorted(flash.flash_id for flash in FlashLog().entries()) == names


@pytest.mark.parametrize(("moment", "landed"), [("writing", []), ("written", []), ("renamed", ["during"])])
def test_a_crash_in_mid_write_loses_nothing(moment, landed):
    store = QuarantineStore()
    store.add(PUBLIC_KEY, None, None, "before")
    assert subprocess.run([sys.executable, "-c", CRASHER, moment], timeout=PATIENCE_S).returncode == 9
    store.add(PUBLIC_KEY, None, None, "after")
    assert [mark.reason for mark in store.marks()] == ["before", *landed, "after"]
    assert not list(store.path.parent.glob("*.new"))
