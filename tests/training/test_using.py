"""The import, the manual's code and the example, each run as a user would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from s2s_host._core.extras import REQUIREMENTS
from support.arm_files import arm, save

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/does_it_help.py"
# Enough of the peer to show that its answers decide its arm: it accepts a window by its first sample.
PEER = """
class PhysicsEngine:
    def certify(self, imu_raw, emg_raw, segment):
        return {"tier": "GOLD" if imu_raw["timestamps_ns"][0] < 5e9 else "REJECTED"}
"""


def python(*arguments, status=0, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user") / "data"
    for seed, name in enumerate(f"s{n}_{activity}" for n in (1, 2, 3) for activity in ("curl", "wave")):
        save(arm(10.5, seed=seed, emg_channels=0), folder, name)
    return folder


def test_without_torch_the_import_says_what_to_install():
    done = python("-c", "import sys; sys.modules['torch'] = None; import s2s_host.torch", status=1)
    error = done.stderr.splitlines()[-1]
    assert error.startswith("ImportError: s2s_host.torch needs") and REQUIREMENTS["torch"] in error


def test_nothing_else_imports_torch():
    code = """if True:
        import importlib, pkgutil, sys, s2s_host
        for module in pkgutil.walk_packages(s2s_host.__path__, "s2s_host."):
            if module.name.split(".")[1] not in ("torch", "_training", "__main__"):
                importlib.import_module(module.name)
        print("s2s_host._cli.check" in sys.modules, "torch" in sys.modules)
    """
    assert python("-c", code).stdout == "True False\n"


def test_the_manuals_code_runs_as_a_script(folder, tmp_path):
    models = """
import torch
model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(128 * 6, 2))
optimiser = torch.optim.SGD(model.parameters(), 1e-3)
generated, target = torch.randn(4, 128, 6, requires_grad=True), torch.randn(4, 128, 6)
"""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/datasets.md").read_text("utf-8"), re.DOTALL)
    script = tmp_path / "manual.py"
    script.write_text("\n".join([models, *blocks, "print(len(dataset), loss.requires_grad)"]), "utf-8")
    assert python(script, cwd=folder.parent).stdout == "24 True\n"


@pytest.mark.parametrize("peer", [PEER, "raise ImportError"], ids=["peer", "no peer"])
def test_the_example_compares_the_arms(folder, tmp_path, peer):
    (tmp_path / "s2s_standard_v1_3.py").write_text(peer)
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    out = python(EXAMPLE, folder, "--seeds", 2, "--steps", 2, "--faults", 0.5, env=env).stdout
    assert out.startswith("24 windows, 3 subjects, 2 activities, 2 seeds")
    assert ("s2s-certify is not installed" in out) == (peer != PEER)
    clean, faulted = (
        {
            arm: list(map(int, re.findall(r"(\d+) %", rest)))
            for arm, rest in re.findall(r"\n\| (.+?) \|(.*)", part)
        }
        for part in out.split("Faults in")[1:]
    )
    assert clean["no filter"] == clean["our weights"] == [100]
    assert (
        clean.get("peer's filter")
        == clean.get("random, as many as the peer's")
        == ([50] if peer == PEER else None)
    )
    assert faulted["our filter"][0] > 90 > 50 > faulted["our filter"][1]
    assert sum(faulted["random, as many as ours"]) == pytest.approx(sum(faulted["our filter"]), abs=1)


def test_the_example_says_what_a_folder_lacks(tmp_path):
    assert "needs SUBJECT_ACTIVITY.imu.csv" in python(EXAMPLE, tmp_path, status=2).stderr
