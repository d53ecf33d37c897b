"""A run says what it could not do, and in CI only a missing outside input excuses a skip."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import micropython
from support.folders import cases_dir, datasets_dir

RUNTIME = "needs chromium on PATH"
IMAGE = "needs an image: set S2S_UF2"


def run(folder, source, *options, **variables):
    (folder / "test_one.py").write_text(f"import pytest\n{source}\n")
    (folder / "test_two.py").write_text("def test_passes(): pass\n")
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1]), "S2S_UF2": "", **variables}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-p", "support.skips", *options]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def skipping(reason):
    return f"def test_skips(): pytest.skip({reason!r})"


def test_the_run_ends_with_what_it_left_out(tmp_path):
    done = run(tmp_path, skipping(RUNTIME), "-m", "not slow")
    assert done.returncode == 0
    ending = done.stdout.split("Not run")[1]
    assert f"1 skipped: {RUNTIME}" in ending and "make test-slow" in ending


@pytest.mark.parametrize(
    ("source", "options", "variables", "status"),
    [
        (skipping(RUNTIME), [], {}, 1),
        (skipping(RUNTIME), ["-p", "xdist.plugin", "-n", "1"], {}, 1),
        ("pytest.importorskip('an_absent_module')", [], {}, 1),
        (skipping(IMAGE), [], {}, 0),
        (skipping(IMAGE), [], {"S2S_UF2": "pico.uf2"}, 1),
    ],
    ids=["runtime", "in a worker", "whole file", "no image", "image given"],
)
def test_a_strict_run_excuses_only_an_absent_outside_input(tmp_path, source, options, variables, status):
    done = run(tmp_path, source, "--strict-skips", *options, **variables)
    assert (done.returncode, "FAILS THIS RUN" in done.stdout) == (status, status == 1), done.stdout


def test_a_missing_micropython_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(micropython, "BUILD", tmp_path)
    with pytest.raises(pytest.skip.Exception, match="make micropython"):
        micropython.runtime("i386")


@pytest.mark.parametrize(("find", "variable"), [(cases_dir, "S2S_CASES"), (datasets_dir, "S2S_DATASETS")])
def test_an_unset_folder_skips_and_a_wrong_one_fails(monkeypatch, tmp_path, find, variable):
    monkeypatch.setenv(variable, str(tmp_path))
    assert find() == tmp_path
    monkeypatch.setenv(variable, str(tmp_path / "absent"))
    with pytest.raises(pytest.fail.Exception, match="not a folder"):
        find()
    monkeypatch.delenv(variable)
    with pytest.raises(pytest.skip.Exception, match=f"set {variable}"):
        find()
