"""What checkpoints and Dask add to a study of about a minute."""

import functools
import time

from bench.contenders import peer
from bench.test_costs import record
from bench.workloads import synth
from fastlearn import bias_variance
from fastlearn.tree import DecisionTreeClassifier

REPLICATES = 1200


def seconds(data, n_replicates=REPLICATES, **options):
    test_set = {"X_test": data.X_test, "y_test": data.y_test}
    start = time.perf_counter()
    bias_variance(
        DecisionTreeClassifier(), data.X, data.y, **test_set, n_replicates=n_replicates, **options
    )
    return time.perf_counter() - start


@functools.cache
def plain_seconds():
    seconds(synth(2000, 500), 2)
    return seconds(synth())


def overhead(**options):
    return 100 * (seconds(synth(), **options) / plain_seconds() - 1)


def test_checkpoint(benchmark, tmp_path):
    plain_seconds()
    cost = f"Overhead of a checkpoint, tree study of synth, B={REPLICATES:,}"
    record(benchmark, cost, "%", 15, lambda: overhead(checkpoint=tmp_path / "study"))


def test_dask(benchmark):
    plain_seconds()
    distributed, cost = (
        peer("distributed"),
        f"Overhead of Dask, a worker process on each core, B={REPLICATES:,}",
    )
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        seconds(synth(2000, 500), 50, executor=client)  # the workers import and load the kernels
        record(benchmark, cost, "%", 15, lambda: overhead(executor=client))
