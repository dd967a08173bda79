"""The queue of tasks on one machine."""

import importlib
import os
import threading
import time
import warnings

import numpy as np
import psutil
import pytest
import sklearn
from sklearn.datasets import load_diabetes, load_wine

from fastlearn import run_study
from fastlearn._parallel.threads import current_workers, stop_if_abandoned
from fastlearn.ensemble import RandomForestClassifier
from fastlearn.replicates import Capabilities, prepare_pool
from fastlearn.study.design._resampling import learner_seed
from fastlearn.study.storage._format import read_state
from fastlearn.svm import SVC
from tests.processes import start_python
from tests.study.engine.learners import Refitted, Sharing

X, y = (each[:60] for each in load_diabetes(return_X_y=True))


def study(estimators, X=X, y=y, **options):
    usual = {"sampler": "bootstrap", "n_replicates": 8, "keep_predictions": True, "random_state": 0}
    return run_study(estimators, X, y, **(usual | options))


def test_all_configurations_are_in_one_queue():
    barrier = threading.Barrier(12, timeout=60)  # passed only if all are being fitted at once

    class Other(Sharing):
        replicate_capabilities = Sharing.replicate_capabilities

    learners = {"one": Sharing(lambda _: barrier.wait()), "other": Other(lambda _: barrier.wait())}
    assert len(study(learners, param_grid={"variant": [0, 1, 2]}, n_replicates=2, n_jobs=12)) == 6


def test_the_queue_runs_only_so_far_ahead_of_a_slow_task(monkeypatch):
    monkeypatch.setattr("fastlearn.study.engine._local._TASKS_AHEAD", 3)
    fitted, window_is_full = [], threading.Event()

    def fit(replicate):
        if replicate.seed == learner_seed(0, 0):
            assert window_is_full.wait(60)
            time.sleep(0.1)
        fitted.append(replicate.seed)
        if len(fitted) == 5:
            window_is_full.set()

    study(Sharing(fit), n_replicates=20, n_jobs=2)
    assert fitted.index(learner_seed(0, 0)) == 5


def test_the_order_in_which_tasks_end_changes_no_bit():
    shuffling = Sharing(lambda replicate: time.sleep(replicate.seed % 7 / 500))
    alone, shuffled = (study(shuffling, n_replicates=40, n_jobs=each)[0] for each in (1, 9))
    assert alone.per_example().equals(shuffled.per_example())
    assert alone.interval("variance") == shuffled.interval("variance")


@pytest.mark.parametrize(
    ("n_copies", "n_jobs", "is_here"),
    [(1, None, True), (1, 2, False), (50, None, False), (50, 1, True)],
)
def test_sizes_and_n_jobs_decide_on_threads(monkeypatch, n_copies, n_jobs, is_here):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads = set()
    learner = Sharing(lambda _: threads.add(threading.current_thread()))
    study(learner, np.tile(X, (n_copies, 1)), np.tile(y, n_copies), n_jobs=n_jobs)
    assert (threads == {threading.current_thread()}) == is_here


@pytest.mark.parametrize(
    ("options", "max_iter", "is_here"),
    [({}, -1, True), ({"n_jobs": 2}, -1, False), ({"n_replicates": 200}, 500, False)],
)
def test_sizes_parameters_and_n_jobs_decide_on_processes(monkeypatch, options, max_iter, is_here):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (result,) = study(Refitted(max_iter=max_iter), **options)
    assert (os.getpid() in result.predictions) == is_here


def test_a_process_has_the_callers_configuration_and_gives_back_its_warnings():
    def tell():
        warnings.warn(
            f"memory {sklearn.get_config()['working_memory']}", FutureWarning, stacklevel=1
        )

    with sklearn.config_context(working_memory=7), pytest.warns(FutureWarning, match="memory 7"):
        study(Refitted(tell), n_jobs=2)


def test_an_error_that_cannot_be_pickled_keeps_its_words():
    class Odd(Exception):
        def __init__(self, one, other):
            super().__init__(f"{one} and {other}")

    def fail():
        raise Odd("this", "that")

    with pytest.raises(RuntimeError, match=r"(?s)Odd: this and that.*replicate \d"):
        study(Refitted(fail), n_jobs=2)


def test_an_estimator_that_cannot_be_pickled_is_fitted_here():
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="one at a time.*lock"):
        (result,) = study(Refitted(lambda: lock.locked()), n_jobs=2)
    assert (result.predictions == os.getpid()).all()


def test_kept_processes_never_run_stale_code(tmp_path, monkeypatch):
    source = "from sklearn.dummy import DummyRegressor\nclass Mine(DummyRegressor):\n"
    source += "    def predict(self, X): return super().predict(X) * 0 + {}\n"
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 200):
        (tmp_path / "edited.py").write_text(source.format(value))
        module = importlib.reload(importlib.import_module("edited"))
        assert (study(module.Mine(), n_jobs=2)[0].predictions == value).all()


def test_processes_are_kept_for_the_next_study():
    study(Refitted(), n_jobs=2)
    kept = {each.pid for each in psutil.Process().children()}
    assert set(study(Refitted(), n_jobs=2)[0].predictions.flat) <= kept


def test_a_killed_study_leaves_no_process_and_no_copy_of_the_data(tmp_path):
    code = """
        import time, numpy as np
        from fastlearn import bias_variance
        from tests.study.engine.learners import Refitted
        slow = Refitted(lambda: (print("fitting", flush=True), time.sleep(600)))
        bias_variance(slow, np.eye(40), np.arange(40.0), n_jobs=2)
    """
    with start_python(code, TMPDIR=tmp_path) as process:
        assert process.stdout.readline().startswith("fitting"), process.stderr.read()
        children = psutil.Process(process.pid).children()
        assert list(tmp_path.glob("fastlearn-*"))
        process.kill()
        process.communicate(timeout=120)  # the pipes close when the last of its children ends
    assert len(children) >= 2
    assert not list(tmp_path.glob("fastlearn-*"))


def test_a_process_that_dies_is_an_error_and_harms_no_later_study():
    with pytest.raises(
        RuntimeError, match=r"(?s)process died.*replicate \d of the study of Refitted"
    ):
        study(Refitted(lambda: os._exit(1)), n_jobs=2)
    assert study(Refitted(), n_jobs=2)[0].n_replicates == 8


@pytest.mark.parametrize(("n_replicates", "expected"), [(1, [8]), (2, [4, 4]), (9, [1] * 8 + [8])])
def test_few_replicates_are_lent_the_idle_threads(n_replicates, expected):
    lent = []
    study(
        Sharing(lambda _: lent.append(current_workers().n_threads)),
        n_replicates=n_replicates,
        n_jobs=8,
    )
    assert sorted(lent) == expected


@pytest.mark.parametrize("estimator", [RandomForestClassifier(7), SVC()])
def test_lent_threads_change_no_bit(estimator):
    rows, labels = load_wine(return_X_y=True)
    rows = np.tile(rows, (9, 1)) + np.random.default_rng(0).normal(size=(9 * len(rows), 13))
    alone, lent = (
        study(estimator, rows, np.tile(labels, 9), n_replicates=1, n_jobs=n)[0] for n in (1, 4)
    )
    np.testing.assert_array_equal(alone.predictions, lent.predictions)
    assert alone.model_size == lent.model_size


def test_an_error_ends_the_other_tasks_and_leaves_the_checkpoint_whole(tmp_path):
    outlasted, is_broken = [], threading.Event()

    def fit(replicate):
        if is_broken.is_set() and replicate.seed == learner_seed(0, 5):
            raise ZeroDivisionError("broken")
        if is_broken.is_set() and replicate.seed == learner_seed(
            0, 3
        ):  # which the caller waits for
            for _ in range(6000):
                stop_if_abandoned()
                time.sleep(0.01)
            outlasted.append(replicate)

    class Breaking(Sharing):
        replicate_capabilities = Capabilities(
            lambda settings, pool: prepare_pool([Sharing(fit)], pool)
        )

    learners = {"sound": Sharing(), "breaking": Breaking()}
    options = {"n_jobs": 3, "checkpoint": tmp_path / "study"}
    is_broken.set()
    with pytest.raises(ZeroDivisionError, match="replicate 5 of the study of breaking"):
        study(learners, **options)
    assert not outlasted
    assert 0 < read_state(tmp_path / "study").n_missing < 16
    is_broken.clear()
    for resumed, unbroken in zip(study(learners, **options), study(learners), strict=True):
        assert resumed.per_example().equals(unbroken.per_example())
