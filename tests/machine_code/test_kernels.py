"""Every leaf kernel, and every Thumb twin, gives on its processor what the checked stand-in gave."""

from collections import defaultdict
from functools import cache

import pytest

from machine_code import budget, kernels, machines, workloads
from machine_code.kernels import THUMB
from s2s_host._sim.runtime import source_dir

VIPER_CALLS = 12  # of each kernel in each varied workload. A twin is written by hand, and gets them all


@cache
def compiled(target):
    machines.require(target)
    return kernels.compiled(source_dir(), target)


@pytest.fixture(scope="module")
def standard():
    return workloads.record(source_dir(), workloads.standard)


@pytest.fixture(scope="module", params=workloads.VARIED)
def varied(request):
    return list(dict.fromkeys(workloads.record(source_dir(), workloads.VARIED[request.param])))


def spread(calls, most):
    by_kernel = defaultdict(list)
    for call in calls:
        by_kernel[call.kernel].append(call)
    return [call for group in by_kernel.values() for call in group[:: -(-len(group) // most)]]


@pytest.mark.parametrize("find", [kernels.leaves, kernels.twins])
def test_the_standard_workload_reaches_every_kernel(standard, find):
    found = find(source_dir())
    assert found
    missed = sorted(found - {call.kernel for call in standard})
    assert not missed, f"workloads.standard never calls {', '.join(missed)}"


def test_each_twin_names_its_viper_function_and_the_register_of_each_argument():
    headers = kernels.twin_headers(source_dir())
    assert headers
    for name, (header, parameters) in headers.items():
        registers = ", ".join(f"r{number} {parameter}" for number, parameter in enumerate(parameters))
        assert header.startswith(f"Twin: {name} Does: "), name
        assert f"In: {registers} Uses: " in header, name


@pytest.mark.parametrize("target", machines.TARGETS)
def test_standard_calls_match_within_the_budget(standard, target):
    counts = machines.run(target, compiled(target), standard, count=True)
    over = budget.excesses(counts, budget.read()[target])
    assert not over, "\n".join([*over, "If that is meant, run `make budget`."])


@pytest.mark.parametrize("target", machines.TARGETS)
def test_varied_calls_match(varied, target):
    assert varied
    machines.run(target, compiled(target), varied if target == THUMB else spread(varied, VIPER_CALLS))
