"""Studies on a real cluster of worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fastlearn import bias_variance, run_study
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.study._tally import Tally
from fastlearn.tree import DecisionTreeClassifier
from tests.study.test_saving import assert_same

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


def plugins(client):
    return client.run(
        lambda dask_worker: [each for each in dask_worker.plugins if "fastlearn" in each]
    )


def test_a_cluster_gives_the_bits_of_a_local_run_also_if_a_worker_dies(client, monkeypatch):
    local = run_study(LEARNERS, X, y, n_replicates=60, **OPTIONS)
    victim, add, added = min(client.run(os.getpid).values()), Tally.add, []

    def add_and_kill(tally, *arguments):
        add(tally, *arguments)
        added.append(1)
        if len(added) == 9:
            os.kill(victim, signal.SIGKILL)

    monkeypatch.setattr(Tally, "add", add_and_kill)
    assert_same(run_study(LEARNERS, X, y, n_replicates=60, executor=client, **OPTIONS), local)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    assert not any(plugins(client).values())


def test_each_worker_prepares_once(client, tmp_path):
    class Noted(DecisionTreeClassifier):
        @classmethod
        def _prepare_pool(cls, settings, pool, workers):
            with open(tmp_path / "preparations", "a") as file:
                print(os.getpid(), file=file)
            return DecisionTreeClassifier._prepare_pool(settings, pool, workers)

    bias_variance(Noted(), X, y, executor=client)
    processes = np.loadtxt(tmp_path / "preparations", int, ndmin=1).tolist()
    assert len(processes) == len(set(processes))
    assert os.getpid() not in processes


def test_a_checkpoint_moves_between_a_machine_and_a_cluster(client, tmp_path):
    run_study(LEARNERS, X, y, n_replicates=5, checkpoint=tmp_path / "study", **OPTIONS)
    moved = run_study(
        LEARNERS, X, y, n_replicates=12, checkpoint=tmp_path / "study", executor=client, **OPTIONS
    )
    assert_same(moved, run_study(LEARNERS, X, y, n_replicates=12, **OPTIONS))


def test_errors(client):
    with pytest.raises(ValueError, match="replicate 0 of the study of KNeighborsClassifier"):
        bias_variance(KNeighborsClassifier(50), X, y, train_size=20, executor=client)
    assert not any(plugins(client).values())
    with pytest.raises(TypeError, match=r"dask\.distributed\.Client"):
        bias_variance(GaussianNB(), X, y, executor="tcp://127.0.0.1:1")
