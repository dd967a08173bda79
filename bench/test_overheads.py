"""What checkpoints and Dask add to a study of about a minute."""

import functools
import pickle
import time

import pytest

from bench.contenders import peer
from bench.report import CORES
from bench.test_costs import record
from bench.workloads import synth
from fastlearn import bias_variance
from fastlearn.tree import DecisionTreeClassifier

REPLICATES = 1200


def seconds(data, n_replicates=REPLICATES, **options):
    options |= {"X_test": data.X_test, "y_test": data.y_test, "sampler": "bootstrap"}
    start = time.perf_counter()
    bias_variance(DecisionTreeClassifier(), data.X, data.y, n_replicates=n_replicates, **options)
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


@pytest.fixture(scope="module")
def client():
    distributed = peer("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        seconds(synth(2000, 500), 50, executor=client)  # the workers import and load the kernels
        yield client


@pytest.mark.parametrize("n_replicates", [50, 1000])
def test_bytes_from_dask(benchmark, client, monkeypatch, n_replicates):
    """Every result that the client takes from the cluster is counted, as a pickle."""
    future, sizes = peer("distributed").Future, []

    def measured(*arguments, result=future.result):
        sizes.append(len(pickle.dumps(value := result(*arguments))))
        return value

    def megabytes():
        monkeypatch.setattr(future, "result", measured)
        seconds(synth(2000, 20_000), n_replicates, executor=client)
        return sum(sizes) / 1e6

    cost = f"Sent back to a Dask client, 20,000 test rows, B={n_replicates:,}"
    record(benchmark, cost, "MB", None, megabytes, CORES)


def test_dask(benchmark, client):
    plain_seconds()
    cost = f"Overhead of Dask, a worker process on each core, tree, B={REPLICATES:,}"
    record(benchmark, cost, "%", 12, lambda: overhead(executor=client), CORES)
