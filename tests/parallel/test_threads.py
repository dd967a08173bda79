import os
import threading
import time

import pytest

from fastlearn._parallel.threads import Workers, stop_if_abandoned, thread_count
from tests.processes import interrupt, run_python


def test_none_means_the_cores_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, -99, 3)] == [8, 8, 7, 1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
    assert [thread_count(n_jobs) for n_jobs in (None, 3)] == [2, 3]


def test_a_local_cluster_limits_its_workers_but_only_the_user_limits_the_caller(monkeypatch):
    pytest.importorskip("distributed")
    for name in ("MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    code = """
        import os
        from distributed import Client

        def count():
            from unittest import mock
            from fastlearn._parallel.threads import thread_count
            with mock.patch("joblib.cpu_count", return_value=8):
                return thread_count(None)

        def print_counts():
            with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
                print(count(), client.submit(count).result())

        print_counts()
        os.environ["OMP_NUM_THREADS"] = "3"
        print(count())
        del os.environ["MALLOC_TRIM_THRESHOLD_"]
        os.environ["OMP_NUM_THREADS"] = "1"
        print_counts()"""
    assert run_python(code).splitlines() == ["8 1", "3", "1 1"]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(n_jobs)


def test_nested_work_is_serial():
    with Workers(3) as workers:
        assert workers.map(thread_count, [4, None]) == [1, 1]


def test_a_stream_is_ordered_and_does_not_run_far_ahead():
    started = []
    with Workers(2) as workers:
        for position, item in enumerate(
            workers.stream(lambda i: started.append(i) or i, range(50))
        ):
            assert item == position
            assert len(started) <= position + 6


def test_an_error_ends_the_other_tasks():
    running = threading.Event()

    def task(fails):
        if fails:
            running.wait()
            raise KeyError("first")
        running.set()
        for _ in range(10_000):
            stop_if_abandoned()
            time.sleep(0.001)
        survivors.append(task)

    survivors = []
    with pytest.raises(KeyError, match="first"), Workers(2) as workers:
        workers.map(task, [True, False])
    assert not survivors


WARM = """
    import numpy as np
    from fastlearn import bias_variance
    from fastlearn.tree import DecisionTreeRegressor
    X = np.random.default_rng(0).normal(size=(300_000, 40))
    tree = DecisionTreeRegressor(criterion="absolute_error", n_jobs={n_jobs})
    bias_variance(tree, X[:50], X[:50, 0], n_replicates=1)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    ("n_jobs", "work"),
    [
        (1, "tree.fit(X, X[:, 0])"),
        (2, "tree.fit(X, X[:, 0])"),
        (2, "bias_variance(tree, X, X[:, 0])"),
    ],
)
def test_ctrl_c_ends_minutes_of_work(n_jobs, work):
    assert "KeyboardInterrupt" in interrupt(WARM.format(n_jobs=n_jobs), work)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_use_threads_after_its_parent():
    code = """
        import os
        from sklearn.datasets import load_iris
        from fastlearn import bias_variance
        from fastlearn.tree import DecisionTreeClassifier

        def study():
            X, y = load_iris(return_X_y=True)
            return bias_variance(DecisionTreeClassifier(), X, y, n_jobs=2, random_state=0).loss

        before = study()
        if os.fork() == 0:
            os._exit(int(study() != before))
        print(os.wait()[1])
    """
    assert run_python(code) == "0"
