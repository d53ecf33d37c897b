import hashlib
import json
import shutil
from pathlib import Path

import pytest
from nacl.signing import VerifyKey

from s2s_host._trust import certificate
from s2s_host._trust.keys import UnusableKey, public_key_of
from s2s_host._trust.store import KeyStore
from support.auditing import arm, save
from support.cli import codes, counts
from support.stream import ED25519, HMAC, OTHER_SECRET, SECRET, key, trusting

GOLDEN = Path(__file__).parents[1] / "golden" / "certificate-v1.imu.csv.cert"
TRUST = trusting(key(algorithm=ED25519))


@pytest.fixture
def golden(tmp_path):
    shutil.copy(GOLDEN.with_suffix(""), tmp_path)
    return Path(shutil.copy(GOLDEN, tmp_path))


def problems(path, trust=TRUST):
    return [problem.code for problem in certificate.check(path, trust).summary.problems]


def test_the_golden_certificate_follows_the_documented_format():
    first, *body, last = GOLDEN.read_bytes().splitlines(keepends=True)
    signature = bytes.fromhex(last.removeprefix(b"signature ").decode())
    VerifyKey(public_key_of(SECRET)).verify(b"s2s/1 host certificate\0" + first + b"".join(body), signature)
    claims = json.loads(b"".join(body))
    assert claims["files"][0]["sha256"] == hashlib.sha256(GOLDEN.with_suffix("").read_bytes()).hexdigest()
    assert certificate.encode(claims, SECRET, claims["issued_at"]) == GOLDEN.read_bytes()
    assert problems(GOLDEN) == []


def test_no_byte_can_change(golden):
    content = golden.read_bytes()
    for at in [*range(18, len(content), 5), len(content) - 1]:
        golden.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        assert problems(golden) == ["altered"], at
    for edited in (content + b"\n", content[:-40], content[:18]):
        golden.write_bytes(edited)
        assert problems(golden) == ["altered"]


def test_the_key_must_be_trusted(golden):
    assert problems(golden, trusting(key(OTHER_SECRET, ED25519))) == ["untrusted"]
    assert problems(golden, trusting(key(algorithm=ED25519, revoked=True))) == ["revoked"]


def test_the_files_must_be_there(golden):
    golden.with_suffix("").unlink()
    assert problems(golden) == ["missing"]


def test_an_unknown_version_is_refused(golden):
    golden.write_bytes(golden.read_bytes().replace(b"certificate 1", b"certificate 2"))
    with pytest.raises(certificate.CertificateError, match="version 2"):
        problems(golden)


def test_choosing_the_key():
    store = KeyStore()
    store.create("shared", HMAC)
    store.import_public_key("theirs", public_key_of(SECRET))
    store.revoke(store.create("old").name)
    with pytest.raises(UnusableKey, match="keys new"):
        certificate.signing_key(store, None)
    for name in ("shared", "theirs", "old"):
        with pytest.raises(UnusableKey, match="cannot sign"):
            certificate.signing_key(store, name)
    lab = store.create("lab")
    assert certificate.signing_key(store, None) == lab
    store.create("desk")
    with pytest.raises(UnusableKey, match=r"lab, desk.*--sign-key"):
        certificate.signing_key(store, None)
    assert certificate.signing_key(store, "lab") == lab


def test_sign_then_verify(cli):
    data, signed = save(cli.folder / "data" / "arm.imu.csv", arm(5.12)), cli.folder / "data/arm.imu.csv.cert"
    lab = KeyStore(cli.home).create("lab")
    cli.run("check", "--sign", data)
    content = signed.read_bytes()
    assert json.loads(content[18:-139]).keys() == json.loads(GOLDEN.read_bytes()[18:-139]).keys()
    assert "a host, not a sensor" in cli.run("verify", signed).stdout

    cli.run("check", "data", "--sign")
    assert "already exists" in cli.run("check", data, "--sign", "--segment", "hand", status=2).stderr
    assert signed.read_bytes() == content

    elsewhere = {"env": {"S2S_HOME": str(cli.folder / "elsewhere")}}
    assert counts(cli.json("verify", signed, status=1, **elsewhere)) == {"untrusted": 2}
    result = cli.json("verify", signed, "--key", lab.identity.hex(), **elsewhere)
    assert (result["ok"], counts(result), sum(result["tiers"].values())) == (True, {"verified": 2}, 2)

    data.write_text(data.read_text() + "\n")
    result = cli.json("verify", signed, status=1)
    assert (result["ok"], counts(result), codes(result)) == (False, {"altered": 2}, {"altered"})
