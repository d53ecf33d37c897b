"""How `check` grows with the number of recordings, on a Dask cluster of this computer's two processes.

    make scale ARGS="2000 20000"

Each recording is 8 s of a simulated arm's IMU, as a CSV file, and no two are alike. There are 40 for each
subject, with 8 labels. The memory and the CPU time are the command's own, and leave out the workers.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.speed.host import run_command
from s2s_host._core.signals import IMU_CHANNELS
from s2s_host._sim.body import simulate
from support.dask_cluster import local_cluster

SECONDS, PER_SUBJECT, LABELS = 8, 40, 8
_PATTERN = "S{subject}/{label}_{take}.csv"


def write_subject(folder, seed):
    folder.mkdir(parents=True)
    imu = simulate(SECONDS * PER_SUBJECT, seed, emg_channels=0).imu().round(4)
    for take, rows in enumerate(np.split(imu, PER_SUBJECT)):
        columns = {"t": np.arange(len(rows)) / 100, **dict(zip(IMU_CHANNELS, rows.T.copy(), strict=True))}
        pa.csv.write_csv(pa.table(columns), folder / f"move{take % LABELS}_{take}.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("counts", nargs="*", type=int, default=[2000, 20_000])
    print(f"{'recordings':>10} {'run':7}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'cache MB':>10}")
    with tempfile.TemporaryDirectory() as scratch, local_cluster() as cluster:
        data, made = Path(scratch, "data"), 0
        for count in sorted(parser.parse_args().counts):
            for subject in range(made, made := count // PER_SUBJECT):
                write_subject(data / f"S{subject}", subject)
            home, outputs = Path(scratch, f"home{count}"), []
            for run in ("first", "again"):
                flags = (
                    "--pattern",
                    _PATTERN,
                    "--summary",
                    "--json",
                    "--scheduler",
                    cluster.scheduler_address,
                )
                output, used = run_command(home, "check", data, *flags, status=None)
                outputs.append(output)
                cache_mb = sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6
                figures = f"{used['wall_s']:8.1f}{used['cpu_s']:8.1f}{used['peak_mb']:9.0f}{cache_mb:10.1f}"
                print(f"{json.loads(output)['summary']['recordings']:10} {run:7}{figures}", flush=True)
            if len(set(outputs)) > 1:
                raise RuntimeError("the cache changed the result")


if __name__ == "__main__":
    main()
