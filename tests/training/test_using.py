"""The import and the manual's code, each run as a user would."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from s2s_host._core.extras import REQUIREMENTS
from support.arm_files import arm, save

ROOT = Path(__file__).resolve().parents[2]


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
    blocks = re.findall(
        r"```python\n(.*?)```",
        (ROOT / "docs/datasets.md").read_text("utf-8").partition("## PyTorch")[2],
        re.DOTALL,
    )
    script = tmp_path / "manual.py"
    script.write_text("\n".join([models, *blocks, "print(len(dataset), loss.requires_grad)"]), "utf-8")
    assert python(script, cwd=folder.parent).stdout == "24 True\n"
