"""Studies on a real cluster of worker processes, on loopback."""

import gc
import importlib
import os
import pickle
import signal
import time

import dask
import numpy as np
import pytest
from distributed import Client, Future, LocalCluster, get_task_stream
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fastlearn import bias_variance, run_study
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.replicates import Capabilities, prepare_pool
from fastlearn.tree import DecisionTreeClassifier
from tests.study.engine.learners import Sharing
from tests.study.storage.test_saving import assert_same

X, y = load_wine(return_X_y=True)
LEARNERS = {
    "tree": DecisionTreeClassifier(),
    "bayes": GaussianNB(),
    "logistic": LogisticRegression(solver="saga", tol=0.05),
}
OPTIONS = {
    "param_grid": {"tree": {"max_depth": [2, None]}},
    "preprocess": StandardScaler(),
    "loss": "brier",
    "keep_predictions": True,
    "random_state": 0,
}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def assert_as_it_was(client):
    """The scheduler forgets a study's tasks a moment after their futures are released."""
    gc.collect()
    for _ in range(300):
        if not client.cluster.scheduler.tasks:
            break
        time.sleep(0.1)
    assert not client.cluster.scheduler.tasks
    assert not any("fastlearn" in name for name in client.cluster.scheduler.worker_plugins)


@pytest.mark.parametrize("checkpoint", [None, "study"])
def test_a_cluster_gives_the_bits_of_a_local_run_also_if_a_worker_dies(
    client, monkeypatch, tmp_path, checkpoint
):
    local = run_study(LEARNERS, X, y, n_replicates=60, **OPTIONS)
    client.wait_for_workers(2)
    victim, counts = min(client.run(os.getpid).values()), []

    def count_and_kill(_, count):
        counts.append(count)
        if len(counts) == 9:
            os.kill(victim, signal.SIGKILL)

    monkeypatch.setattr("tqdm.tqdm.update", count_and_kill)
    monkeypatch.setattr("fastlearn.study._run_study.SECONDS_BETWEEN_WRITES", 0.1)
    options = {
        "executor": client,
        "progress": True,
        "checkpoint": checkpoint and tmp_path / checkpoint,
    }
    assert_same(run_study(LEARNERS, X, y, n_replicates=60, **options, **OPTIONS), local)
    assert sum(counts) == 4 * 60
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    assert_as_it_was(client)


def test_each_worker_prepares_once_and_only_sums_come_back(client, tmp_path, monkeypatch):
    slow = min(client.run(os.getpid).values())

    def prepare(settings, pool):
        time.sleep(3 * (os.getpid() == slow))  # the other falls idle, and later takes its tasks
        with open(tmp_path / "preparations", "a") as file:
            print(os.getpid(), file=file)
        return prepare_pool([DecisionTreeClassifier()], pool)

    class Noted(DecisionTreeClassifier):
        replicate_capabilities = Capabilities(prepare)

    def measured(*arguments, **options):
        sizes.append(len(pickle.dumps(gathered := gather(*arguments, **options))))
        return gathered

    sizes, gather = [], Future.result
    monkeypatch.setattr(Future, "result", measured)
    test_set = {"X_test": np.tile(X, (20, 1)), "y_test": np.tile(y, 20)}
    bias_variance(Noted(), X, y, executor=client, sampler="bootstrap", n_replicates=600, **test_set)
    assert 0 < sum(sizes) < 600 * len(test_set["y_test"]) / 4
    processes = np.loadtxt(tmp_path / "preparations", int, ndmin=1).tolist()
    assert len(processes) == len(set(processes))
    assert os.getpid() not in processes


def test_an_estimator_that_the_workers_cannot_import_harms_no_worker(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB): pass"
    )
    monkeypatch.syspath_prepend(tmp_path)
    before = client.run(os.getpid)
    with pytest.raises(ModuleNotFoundError, match="only_here"):
        bias_variance(importlib.import_module("only_here").Mine(), X, y, executor=client)
    assert client.run(os.getpid) == before
    assert_as_it_was(client)


def test_an_adaptive_cluster_grows_from_no_worker():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(
            n_workers=0, threads_per_worker=1, processes=False, protocol="tcp", **options
        ) as cluster,
        Client(cluster) as client,
    ):
        cluster.adapt(
            minimum=0, maximum=4, interval="100ms", target_duration="200ms", wait_count=100
        )
        sleeper = Sharing(lambda _: time.sleep(0.03))
        bias_variance(sleeper, X, y, sampler="bootstrap", n_replicates=64, executor=client)
        assert len(cluster.workers) == 4


def test_a_checkpoint_moves_between_a_machine_and_a_cluster(client, tmp_path):
    run_study(LEARNERS, X, y, n_replicates=5, checkpoint=tmp_path / "study", **OPTIONS)
    moved = run_study(
        LEARNERS, X, y, n_replicates=12, checkpoint=tmp_path / "study", executor=client, **OPTIONS
    )
    assert_same(moved, run_study(LEARNERS, X, y, n_replicates=12, **OPTIONS))


def test_errors(client):
    with pytest.raises(ValueError, match=r"replicate \d+ of the study of KNeighborsClassifier"):
        bias_variance(KNeighborsClassifier(50), X, y, train_size=20, executor=client)
    assert_as_it_was(client)
    with pytest.raises(TypeError, match=r"dask\.distributed\.Client"):
        bias_variance(GaussianNB(), X, y, executor="tcp://127.0.0.1:1")


def test_few_tasks_are_spread_over_the_workers_without_stealing():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(
            n_workers=3, threads_per_worker=1, processes=False, protocol="tcp", **options
        ) as cluster,
        Client(cluster) as client,
        get_task_stream(client) as stream,
    ):
        bias_variance(Sharing(), X, y, sampler="bootstrap", n_replicates=3, executor=client)
    assert len({each["worker"] for each in stream.data if "map" in each["key"]}) == 3
