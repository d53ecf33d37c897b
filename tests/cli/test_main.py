import os
import re
from importlib.metadata import version

import pytest


def test_version(cli):
    assert cli.run("--version").stdout == f"s2s-host {version('s2s-host')}\n"


def test_help_lists_the_commands_without_importing_them(cli):
    done = cli.run("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    commands = re.findall(r"^  (\w+)  ", done.stdout, re.MULTILINE)
    assert commands[:7] == ["demo", "boards", "flash", "listen", "pull", "verify", "keys"]
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "click" in imported and not imported & {"numpy", "rich", "nacl", "serial"}


@pytest.mark.parametrize("args", [(), ("record",), ("verify",), ("keys", "list", "\x1b[2J")])
def test_an_unusable_call_exits_2(cli, args):
    done = cli.run(*args, status=2)
    assert "--help" in done.stderr and "\x1b" not in done.stderr and not done.stdout


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_result_that_cannot_be_written_is_an_error(cli):
    with open("/dev/full", "w") as full:
        assert "cannot write the result" in cli.run("keys", "list", "--json", stdout=full, status=2).stderr
