"""Every way in takes a version of the laws, and every result says which one judged."""

import json
from pathlib import Path

import pytest

import s2s_host
from s2s_host._audit.contract import read_contract
from s2s_host._audit.recording import audit
from s2s_host._laws import versions
from s2s_host._laws.sequence import Sequence
from support.auditing import arm, loaded, save
from support.cli import Cli
from support.stream import PUBLIC_KEY

OLD_TAKE = Path(__file__).parents[1] / "golden" / "recording-v1-laws1-ed25519.s2s"
NEWEST = 2


def pinned(tmp_path, version, more=""):
    path = tmp_path / "bar.toml"
    path.write_text(f"version = 1\nlaws_version = {version}\n{more}")
    return path


def audited(*paths, **options):
    [recording] = s2s_host.audit(*paths, **options).to_dict()["recordings"]
    return recording


@pytest.mark.parametrize("version", [1, 2, None])
def test_certify_and_the_engine_judge_by_the_version_named(version):
    signals = arm(2.56)
    imu = loaded(signals).imu_raw
    expected = Sequence(versions.RELEASED[version or NEWEST]).judge(signals, "forearm").to_dict()
    for result in (
        s2s_host.certify(imu, laws_version=version),
        s2s_host.PhysicsEngine(laws_version=version).certify(imu),
        s2s_host.PhysicsEngine().certify(imu, laws_version=version),
    ):
        assert result == expected
    assert s2s_host.PhysicsEngine(laws_version=version).laws_version == (version or NEWEST)


@pytest.mark.parametrize("version", [0, 3, -1, "1", 1.0, True, [1]])
def test_an_unknown_version_is_refused(version, tmp_path):
    recording = loaded(arm(2.56))
    for call in (
        lambda: s2s_host.certify(recording.imu_raw, laws_version=version),
        lambda: s2s_host.PhysicsEngine().certify(recording.imu_raw, laws_version=version),
        lambda: s2s_host.audit(recording, laws_version=version),
        lambda: s2s_host.dataset(recording, laws_version=version),
        lambda: s2s_host.fix(recording, out=tmp_path, laws_version=version),
        lambda: read_contract(pinned(tmp_path, json.dumps(version))),
    ):
        with pytest.raises(ValueError, match=r"laws_version|of the laws is unknown"):
            call()


def test_a_contract_pins_the_version_and_a_call_may_not_name_another(tmp_path):
    recording, contract = loaded(arm(7.68)), pinned(tmp_path, 1)
    assert audited(recording)["laws_version"] == NEWEST
    assert audited(recording, contract=contract) == audited(recording, laws_version=1)
    assert audited(recording, contract=contract, laws_version=1)["laws_version"] == 1
    with pytest.raises(ValueError, match="pins version 1"):
        audited(recording, contract=contract, laws_version=2)


def test_a_take_verifies_under_its_own_version_and_is_judged_by_the_pinned_one(tmp_path):
    keys = [PUBLIC_KEY.hex()]
    assert s2s_host.verify(OLD_TAKE, keys).to_dict()["laws_versions"] == [1]
    own = audited(OLD_TAKE, keys=keys)
    again = audited(OLD_TAKE, keys=keys, contract=pinned(tmp_path, 2, "signed = true"))
    assert (own["laws_version"], again["laws_version"], again["verified"]) == (1, 2, True)
    assert "contract-signed" not in {finding["code"] for finding in again["findings"]}
    assert {window["authenticity"] for window in again["windows"]} == {"verified"}
    windows = audit(s2s_host.load(OLD_TAKE, keys=keys), laws_version=2).windows
    assert {(one.header.laws_version, one.verdict.laws_version) for one in windows} == {(1, 2)}


def test_what_the_commands_write_names_the_version(tmp_path):
    cli, old = Cli(tmp_path), ("arm.csv", "--laws-version", 1)
    save(tmp_path / "arm.csv", arm(7.68))
    cli.run("keys", "new", "auditor")
    assert "by version 1 of the laws" in cli.run("check", *old, "--sign").stdout
    assert cli.json("verify", "arm.csv.cert")["laws_versions"] == [1]
    cli.run("report", *old, "--out", "arm.html")
    assert "by version 1 of the laws" in (tmp_path / "arm.html").read_text(encoding="utf-8")
    cli.run("export", *old, "--out", "out.csv")
    [meta] = tmp_path.glob("out*.meta.json")
    assert json.loads(meta.read_text())["host"]["laws_version"] == 1
    assert cli.json("dataset", *old, "--out", "set.npz")["laws_version"] == 1
    assert cli.json("fix", *old, "--out", "mended")["recordings"][0]["laws_version"] == 1
    assert "known: 1, 2" in cli.run("check", "arm.csv", "--laws-version", 9, status=2).stderr
