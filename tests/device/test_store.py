import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from s2s_host._sim.runtime import load
from s2s_host._trust import ledger, store
from s2s_host._trust.keys import HMAC_SHA256, UnusableKey, parse_public_key, public_key_of
from s2s_host._trust.ledger import UnusableStore
from s2s_host._trust.store import KeyStore

GOLDEN = Path(__file__).parents[1] / "golden" / "keys-v1.json"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def secret(label):
    return hashlib.sha256(label.encode()).digest()


PUBLIC = public_key_of(secret("colleague"))


@pytest.fixture
def keys(tmp_path):
    return KeyStore(tmp_path / "home")


def fill(keys, monkeypatch):
    monkeypatch.setattr(store, "utc_now", lambda: "2026-01-02T03:04:05Z")
    monkeypatch.setattr(store.secrets, "token_bytes", lambda count: secret("left-arm"))
    keys.create("left-arm")
    keys.import_hmac_secret("bench", secret("bench"))
    keys.import_public_key("colleague", PUBLIC)
    keys.revoke("colleague")


def test_writes_the_golden_file(keys, monkeypatch):
    fill(keys, monkeypatch)
    assert keys.path.read_bytes() == GOLDEN.read_bytes()


def test_reads_the_golden_file(tmp_path):
    shutil.copy(GOLDEN, tmp_path / "keys.json")
    trust = KeyStore(tmp_path).trust()
    arm = trust(public_key_of(secret("left-arm")))
    assert (arm.name, arm.algorithm, arm.revoked) == ("left-arm", "ed25519", False)
    bench = trust(load("s2s.crypto.hmac").HmacSha256(secret("bench")).identity)
    assert (bench.algorithm, bench.material) == (HMAC_SHA256, secret("bench"))
    assert trust(PUBLIC).revoked
    assert trust(public_key_of(secret("stranger"))) is None


def test_reading_creates_nothing(keys):
    assert keys.entries() == []
    assert keys.trust([PUBLIC])(PUBLIC).material == PUBLIC
    assert not keys.path.parent.exists()


def test_home_is_the_platforms_unless_chosen(monkeypatch, tmp_path):
    monkeypatch.setenv("S2S_HOME", "")
    assert ledger.home().name == "s2s-host"
    monkeypatch.setenv("S2S_HOME", str(tmp_path))
    assert ledger.home() == tmp_path


@posix
def test_only_the_owner_can_read_whatever_the_umask(keys):
    umask = os.umask(0)
    try:
        keys.create("a")
    finally:
        os.umask(umask)
    assert keys.path.stat().st_mode & 0o777 == 0o600
    assert keys.path.parent.stat().st_mode & 0o777 == 0o700


def test_a_secret_is_not_in_a_repr(keys):
    entry = keys.create("a", HMAC_SHA256)
    assert repr(entry.secret) not in repr(entry) + repr(entry.trusted())


@pytest.mark.parametrize(
    "text",
    [
        "",
        PUBLIC.hex()[:-2],
        PUBLIC.hex() * 2,
        "zz" * 32,
        "01" + "00" * 31,  # order 1
        "ec" + "ff" * 30 + "7f",  # order 2
        "00" * 32,  # order 4
        "ee" + "ff" * 30 + "7f",  # order 1, with y not reduced
        "02" + "00" * 31,  # off the curve
    ],
)
def test_refuses_a_bad_public_key(text):
    with pytest.raises(UnusableKey):
        parse_public_key(text)


def test_reads_a_public_key_as_people_paste_it():
    assert parse_public_key(f" 0x{PUBLIC.hex().upper()}\r\n") == PUBLIC


def test_naming_keys_trusts_only_those(keys):
    enrolled = keys.create("a").identity
    assert keys.trust()(enrolled)
    assert keys.trust([PUBLIC])(enrolled) is None
    assert keys.trust([enrolled])(enrolled).name == "a"


@pytest.mark.parametrize("enrolled", [True, False])
def test_a_revoked_key_stays_revoked(keys, enrolled):
    if enrolled:
        keys.import_public_key("a", PUBLIC)
    keys.revoke(PUBLIC.hex())
    with pytest.raises(UnusableKey, match="stays revoked"):
        keys.import_public_key("b", PUBLIC)
    assert keys.trust()(PUBLIC).revoked
    assert keys.trust([PUBLIC])(PUBLIC).revoked


def test_a_name_or_a_key_is_never_taken_over(keys):
    first = keys.import_public_key("a", PUBLIC)
    with pytest.raises(UnusableKey, match="already a key named"):
        keys.create("a")
    with pytest.raises(UnusableKey, match="already enrolled as 'a'"):
        keys.import_public_key("b", PUBLIC)
    assert keys.import_public_key("a", PUBLIC) == first
    assert keys.entries() == [first]


def test_secrets_and_public_keys_cannot_swap_places(keys):
    keys.import_public_key("a", PUBLIC)
    with pytest.raises(UnusableKey, match="anyone could sign"):
        keys.import_hmac_secret("b", PUBLIC)
    also_a_point = public_key_of(secret("other"))
    keys.import_hmac_secret("c", also_a_point)
    with pytest.raises(UnusableKey, match="secret of the key 'c'"):
        keys.trust([also_a_point])


def edited(change):
    document = json.loads(GOLDEN.read_text())
    change(document)
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (b"\xff[]", "damaged"),
        (b"[]", "damaged"),
        (b'{"version": 2}', "version 2"),
        (edited(lambda d: d["keys"][0].update(secret="11" * 32)), "damaged"),
        (edited(lambda d: d["keys"][1].update(secret=None)), "damaged"),
        (edited(lambda d: d["keys"][2].update(identity="00" * 32)), "damaged"),
        (edited(lambda d: d["keys"][2].update(name="\x1b[2J")), "damaged"),
        (edited(lambda d: d["keys"].append({**d["keys"][2], "revoked_at": None})), "damaged"),
    ],
    ids=range(9),
)
def test_an_unreadable_store_is_neither_trusted_nor_overwritten(tmp_path, content, message):
    keys = KeyStore(tmp_path)
    keys.path.write_bytes(content)
    for use in (lambda: keys.trust([PUBLIC]), lambda: keys.create("a")):
        with pytest.raises(UnusableStore, match=message):
            use()
    assert keys.path.read_bytes() == content


def in_process(keys, code):
    prelude = "import os; from s2s_host._trust.store import KeyStore\n"
    return subprocess.Popen(
        [sys.executable, "-c", prelude + code], env={**os.environ, "S2S_HOME": str(keys.path.parent)}
    )


def test_writers_at_once_lose_nothing(keys):
    writers = [in_process(keys, "for _ in range(20): KeyStore().create(None)") for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(keys.entries()) == 60


@posix
@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_crash_in_mid_write_loses_nothing(keys, call):
    first = keys.create("a")
    crash = in_process(keys, f"os.{call} = lambda *_: os.kill(os.getpid(), 9); KeyStore().create('b')")
    assert crash.wait() == -signal.SIGKILL
    assert keys.entries() == [first]
    second = keys.create("b")
    assert keys.entries() == [first, second]
