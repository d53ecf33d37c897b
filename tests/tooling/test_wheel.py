"""The wheel is built from the sdist, as pip does, so this checks both."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from s2s_host._sim.runtime import source_dir

CHECKOUT = Path(__file__).resolve().parents[2]


def build(target, project, out):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", out]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    (file,) = out.iterdir()
    return file


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    with tarfile.open(build("sdist", CHECKOUT, folder / "sdist")) as sdist:
        sdist.extractall(folder / "source", filter="data")
    (project,) = (folder / "source").iterdir()
    with zipfile.ZipFile(build("wheel", project, folder / "wheel")) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def python(site, *arguments):
    env = {**os.environ, "PYTHONPATH": str(site)}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=site.parent, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_carries_the_firmware_and_the_boards(site):
    def shipped(root):
        return {path.relative_to(root) for path in (*root.glob("firmware/**/*.py"), *root.glob("boards/*"))}

    assert Path("firmware/s2s/window.py") in shipped(CHECKOUT)
    assert shipped(site / "s2s_host/_bundled") == shipped(CHECKOUT)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["s2s_host"]


def test_the_installed_package_loads_its_own_firmware(site):
    code = "from s2s_host._sim.runtime import load; print(load('s2s.crypto.ed25519').__file__)"
    assert Path(python(site, "-c", code).strip()).is_relative_to(site.resolve())


def test_the_installed_demo_runs_outside_the_checkout(site):
    summary = json.loads(python(site, "-m", "s2s_host", "demo", "--fast", "--seconds", "5", "--json"))
    assert summary["ok"]
    assert summary["windows"]["verified"] == 2


def test_the_installed_package_writes_the_site_with_its_libraries(site, tmp_path):
    python(site, "-m", "s2s_host", "web", "--out", tmp_path)
    assert (tmp_path / "lib/micropython.wasm").read_bytes().startswith(b"\0asm")


def test_the_wheel_carries_the_twin_if_it_can_be_compiled(site):
    code = "from s2s_host._laws.v2.measure import TWIN; print(TWIN is not None)"
    assert python(site, "-c", code).strip() == str(bool(shutil.which(os.environ.get("CC", "cc"))))


def test_the_installed_package_carries_the_scope(site):
    python(site, "-m", "s2s_host", "demo", "--fast", "--seconds", "1", "--web-port", "0")
    assert (site / "s2s_host/_bundled/host/web/scope/index.html").is_file()


def test_an_editable_install_uses_the_live_source():
    assert source_dir() == CHECKOUT / "firmware"
