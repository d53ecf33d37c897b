"""`--scheduler`, on a cluster on loopback. Every result must equal a plain run's."""

import json
import os
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import Client

from s2s_host._audit import cluster as our_cluster
from s2s_host._cli import cli as command
from support.arm_files import arm, save
from support.cli import finish, wait_until
from support.dask_cluster import local_cluster
from support.long_take import firmware_frames, write_recording
from support.stream import ED25519, key

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as cluster:
        yield cluster


def test_a_worker_that_is_killed_partway_changes_nothing(study, cli, cluster):
    for number in range(16):
        save(arm(120, seed=100 + number, emg_channels=0), study / f"S{10 + number}", "wave")
    write_recording(study / "S1" / "wave.s2s", firmware_frames(), 3)
    (study / "s2s.toml").write_text(
        'version = 1\npattern = ["S{subject}/{label}.imu.csv", "S{subject}/{label}.s2s"]\n'
    )
    cli.run("keys", "import", key(algorithm=ED25519).identity.hex(), "--name", "band")
    plain = cli.json("check", "data", "--no-cache", status=1)
    codes = {finding["code"] for one in plain["recordings"] for finding in one["findings"]}
    assert codes >= {"duplicate", "gyro-axes-swapped"} and True in [
        one["verified"] for one in plain["recordings"]
    ]

    with Client(cluster, set_as_default=False) as client:
        (address, pid), _ = client.run(os.getpid).items()
    flags = ("check", "data", "--json", "--scheduler", cluster.scheduler_address)
    given = cluster.scheduler.n_tasks
    running, worker = cli.start(*flags, "--no-cache"), cluster.scheduler.workers[address]
    wait_until(lambda: cluster.scheduler.n_tasks > given + 8 and worker.processing)
    os.kill(pid, signal.SIGKILL)
    assert json.loads(finish(running, status=1).stdout) == plain
    assert address not in cluster.scheduler.workers
    for _ in ("fills the cache", "draws on it"):
        assert json.loads(cli.run(*flags, status=1).stdout) == plain


def test_fix_and_dataset_write_what_they_do_without_it(study, cli, cluster):
    for name, flags in (("a", ["--no-cache"]), ("b", ["--scheduler", cluster.scheduler_address])):
        fixed = cli.json("fix", "data", "--out", name, *flags)
        assert ["gyro-axes-swapped"] in [one["applied"] for one in fixed["recordings"]]
        cli.run("dataset", "data", "--fix", "--out", f"{name}.npz", *flags)
    copies = [path.relative_to("a") for path in Path("a").rglob("*.npz")]
    assert len(copies) == 8 and all(("a" / path).read_bytes() == ("b" / path).read_bytes() for path in copies)
    with np.load("a.npz") as plain, np.load("b.npz") as spread:
        assert len(plain["X"]) and all(
            np.array_equal(plain[name], spread[name]) for name in ("X", "y", "groups")
        )


def test_a_job_that_ends_every_worker_costs_only_itself(cluster):
    remote = our_cluster.Cluster(cluster.scheduler_address)
    try:
        assert dict(remote.run(signal.raise_signal, [signal.SIGKILL], lambda job: "died")) == {0: "died"}
        assert dict(remote.run(abs, range(-300, 0), abs)) == dict(enumerate(range(300, 0, -1)))
    finally:
        remote.close()


def refusal(address, path="data/S0"):
    done = CliRunner().invoke(command, ["check", path, "--scheduler", address])
    assert done.exit_code and "Traceback" not in done.output
    return done.output


def test_a_worker_with_other_code_or_other_keys_is_refused(study, cluster, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(our_cluster, "code_digest", lambda: "older")
        assert "another version of s2s-host" in refusal(cluster.scheduler_address)
    write_recording(Path("take.s2s"), firmware_frames(), 3)
    CliRunner().invoke(command, ["keys", "import", key(algorithm=ED25519).identity.hex(), "--name", "band"])
    monkeypatch.setattr(our_cluster, "home", lambda: Path("elsewhere"))
    assert "does not see your keys" in refusal(cluster.scheduler_address, "take.s2s")


def test_a_scheduler_that_is_absent_or_lost_is_named(study, cli, monkeypatch):
    monkeypatch.setattr(our_cluster, "_PATIENCE_S", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", " ", "pigeon://127.0.0.1:1"):
            assert "cannot reach the scheduler" in refusal(address)
    with local_cluster(workers=0) as empty:
        running = cli.start("check", "data", "--scheduler", empty.scheduler_address)
        wait_until(lambda: empty.scheduler.tasks)
    said = finish(running, status=2).stderr
    assert "no workers yet" in said and "Run this again to resume" in said
