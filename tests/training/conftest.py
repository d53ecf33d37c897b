"""Every file here imports PyTorch, which the quick tests do not install."""

from importlib.util import find_spec

import pytest


class _NeedsTorch(pytest.Module):
    def collect(self):
        # A skip here comes before -m selects, and would count against a run that wants none of these.
        if self.config.getoption("markexpr") == "not slow":
            return []
        if find_spec("torch") is None:
            pytest.skip("needs PyTorch, which `make test-slow` installs")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return _NeedsTorch.from_parent(parent, path=module_path)
