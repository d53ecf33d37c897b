import json
import secrets

import pytest

from s2s_host._trust.keys import public_key_of

PUBLIC = public_key_of(bytes(range(32))).hex()


def test_a_key_from_new_to_revoked_without_its_secret_showing(cli):
    runs = [
        cli.run("keys", "new", "left-arm"),
        cli.run("keys", "new", "bench", "--algorithm", "hmac-sha256", "--json"),
        cli.run("keys", "export", "bench", status=2),
        exported := cli.run("keys", "export", "left-arm"),
        cli.run("keys", "revoke", exported.stdout[:8]),
        listed := cli.run("keys", "list", "--json"),
        table := cli.run("keys"),
    ]
    arm, bench = json.loads(listed.stdout)["keys"]
    assert arm["public_key"] == exported.stdout.strip()
    assert arm["revoked_at"] and not bench["revoked_at"] and bench["public_key"] is None
    assert [line.split()[2] for line in table.stdout.splitlines()] == ["revoked", "trusted"]
    for stored in json.loads((cli.home / "keys.json").read_text())["keys"]:
        assert not any(stored["secret"] in run.stdout + run.stderr for run in runs)


def test_listing_creates_no_store(cli):
    assert cli.json("keys", "list") == cli.json("keys") == {"keys": []}
    assert not cli.home.exists()


def test_imports_a_public_key_from_an_argument_a_file_or_a_pipe(cli):
    (cli.folder / "arm.pub").write_text(PUBLIC + "\r\n", encoding="utf-16")
    for source in (PUBLIC, "arm.pub", "-"):
        assert cli.json("keys", "import", source, "--name", "arm", input=PUBLIC)["public_key"] == PUBLIC
    assert len(cli.json("keys", "list")["keys"]) == 1


def test_an_hmac_secret_comes_from_a_pipe_and_never_an_argument(cli):
    secret = secrets.token_hex(32)
    refused = cli.run("keys", "import", secret, "--algorithm", "hmac-sha256", status=2)
    assert secret not in refused.stderr and not cli.home.exists()
    cli.run("keys", "import", "-", "--algorithm", "hmac-sha256", input="00" * 32, status=2)
    assert cli.json("keys", "import", "-", "--algorithm", "hmac-sha256", input=secret)["id"] != secret


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("import", "00" * 32), "small order"),
        (("import", "absent.pub"), "no file absent.pub"),
        (("export", "absent"), "no key named 'absent'"),
        (("revoke", "absent"), "no key named 'absent'"),
        (("new", "../\x1b[2J"), "a key's name is"),
    ],
)
def test_refusals_name_their_cause(cli, args, message):
    assert message in cli.run("keys", *args, status=2).stderr


def test_a_home_that_cannot_be_written_is_named(cli):
    cli.home.write_text("a file")
    assert str(cli.home) in cli.run("keys", "new", status=2).stderr
