"""A Dask cluster of this computer's processes, on loopback alone."""

import logging

from distributed import LocalCluster


def local_cluster(workers=2):
    anywhere = "127.0.0.1:0"
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=anywhere,
        worker_dashboard_address=anywhere,
        silence_logs=logging.CRITICAL,
    )
