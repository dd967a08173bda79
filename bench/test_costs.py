"""Costs that show only in a new process: memory, compilation, start-up and growth with the rows."""

import functools
import math
import timeit

import numpy as np
import pandas as pd
import pytest

from bench.report import LARGE
from bench.workloads import synth
from fastlearn.neighbors import NearestNeighbors
from tests.processes import run_python

STUDY = """
    import resource, time
    from bench.workloads import synth
    from fastlearn import bias_variance
    from fastlearn.{module} import {learner}

    def study(data, n_replicates, sampler="bootstrap"):
        start = time.perf_counter()
        bias_variance(
            {learner}(), data.X, data.y, X_test=data.X_test, y_test=data.y_test,
            sampler=sampler, n_replicates=n_replicates, random_state=0,
        )
        return time.perf_counter() - start

    print({figure})
"""
MEASURES = {"s": "Time", "GB": "Peak memory"}
FIRST_FIT = """
    import time
    start = time.perf_counter()
    from sklearn.datasets import load_iris
    from {package}.tree import DecisionTreeClassifier
    DecisionTreeClassifier().fit(*load_iris(return_X_y=True))
    print(time.perf_counter() - start)
"""
COMMAND = """
    import time
    import fastlearn.cli._running  # so that the imports are not timed
    from fastlearn.cli import main
    start = time.process_time()
    main({arguments}, standalone_mode=False)
    print(time.process_time() - start)
"""


def tree_study(figure, **environment):
    code = STUDY.format(module="tree", learner="DecisionTreeClassifier", figure=figure)
    return float(run_python(code, **environment))


def record(benchmark, cost, unit, limit, measure, topic="Costs"):
    figure = benchmark.pedantic(measure, rounds=1)
    benchmark.group = topic
    benchmark.extra_info.update(topic=topic, cost=cost, figure=figure, unit=unit, limit=limit)
    assert math.isfinite(figure)


def test_compilation(benchmark, tmp_path):
    figure = "study(data := synth(2000, 500), 2) - study(data, 2)"
    cost = "Compilation, first tree study"
    record(benchmark, cost, "s", 10, lambda: tree_study(figure, NUMBA_CACHE_DIR=tmp_path))


def test_start_up(benchmark):
    def seconds(package):
        return min(float(run_python(FIRST_FIT.format(package=package))) for _ in range(4))

    cost = "Import and first fit, beyond scikit-learn's"
    record(benchmark, cost, "s", 1, lambda: seconds("fastlearn") - seconds("sklearn"))


@functools.cache
def large_study(module, learner, n_rows, n_replicates, sampler="bootstrap"):
    # The whole process, with the data and its generation. Linux counts in KiB.
    peak = "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9"
    timed = f"study(synth({n_rows}, {n_rows // 4}), {n_replicates}, {sampler!r})"
    figure = f"study(synth(4000, 4000), 2) and {timed}, {peak}"
    output = run_python(STUDY.format(module=module, learner=learner, figure=figure))
    return dict(zip(["s", "GB"], map(float, output.split()), strict=True))


@pytest.mark.parametrize("unit", ["s", "GB"])
@pytest.mark.parametrize(
    ("module", "learner", "n_rows", "n_replicates"),
    [
        ("tree", "DecisionTreeClassifier", 100_000, 200),
        ("tree", "DecisionTreeClassifier", 1_000_000, 10),
        ("tree", "DecisionTreeClassifier", 1_000_000, 100),
        ("neighbors", "KNeighborsClassifier", 100_000, 200),
        ("neighbors", "KNeighborsClassifier", 1_000_000, 200),
        ("naive_bayes", "GaussianNB", 100_000, 200),
        ("naive_bayes", "GaussianNB", 1_000_000, 200),
    ],
)
def test_large_studies(benchmark, module, learner, n_rows, n_replicates, unit):
    cost = f"{MEASURES[unit]}, {learner} study, {n_rows:,} rows, B={n_replicates}"
    limit = 1.5 if (module, n_rows, unit) == ("tree", 1_000_000, "GB") else None
    record(
        benchmark,
        cost,
        unit,
        limit,
        lambda: large_study(module, learner, n_rows, n_replicates)[unit],
    )


@pytest.mark.parametrize("unit", ["s", "GB"])
@pytest.mark.parametrize("n_replicates", [30, 200])
def test_large_default_study(benchmark, n_replicates, unit):
    record(
        benchmark,
        f"{MEASURES[unit]}, tree, B={n_replicates}",
        unit,
        1.5 if unit == "GB" else None,
        lambda: large_study("tree", "DecisionTreeClassifier", 10**6, n_replicates, "auto")[unit],
        LARGE,
    )


def test_ten_times_the_rows(benchmark):
    small = "min(study(synth(), 40) for _ in range(2))"
    figure = f"1 / {small} * study(synth(1_000_000, 200_000), 40)"
    record(benchmark, "Ten times the rows, tree study, B=40", "×", 15, lambda: tree_study(figure))


@pytest.mark.parametrize("what", ["configurations", "columns"])
def test_ten_times_the_work_of_the_command(benchmark, tmp_path, what):
    def seconds(size):
        n_rows, n_columns, model = 40, 2000 * size, "naive-bayes"
        if what == "configurations":
            alphas = ",".join(map(str, range(1, 200 * size + 1)))
            n_rows, n_columns, model = 150, 4, f"naive-bayes:alpha={alphas}"
        cells = np.random.default_rng(0).normal(size=(n_rows, n_columns))
        frame = pd.DataFrame(cells).add_prefix("x").assign(label=["a", "b"] * (n_rows // 2))
        frame.to_csv(path := tmp_path / "table.csv", index=False, float_format="%.4f")
        arguments = ["study", str(path), "--model", model, "--seed", "0", "--replicates", "30"]
        return float(run_python(COMMAND.format(arguments=arguments)).splitlines()[-1])

    def growth():
        small = min(seconds(1) for _ in range(2))  # the first may compile
        return seconds(10) / small

    record(benchmark, f"Ten times the {what}, the command", "×", 12, growth)


@pytest.mark.parametrize(
    ("module", "learner"),
    [
        ("neighbors", "KNeighborsClassifier"),
        ("svm", "SVC"),
        ("naive_bayes", "GaussianNB"),
        ("linear_model", "Ridge"),
        ("linear_model", "LogisticRegression"),
        ("ensemble", "AdaBoostClassifier"),
        ("ensemble", "GradientBoostingClassifier"),
        ("tree", "MultiwayTreeClassifier"),
    ],
)
def test_compilation_of_others(benchmark, tmp_path, module, learner):
    figure = "study(data := synth(4000, 4000), 2) - study(data, 2)"
    code = STUDY.format(module=module, learner=learner, figure=figure)
    cost = f"Compilation, first {learner} study"
    record(benchmark, cost, "s", 15, lambda: float(run_python(code, NUMBA_CACHE_DIR=tmp_path)))


@pytest.mark.parametrize("unit", ["s", "GB"])
def test_svc_on_all_rows(benchmark, unit):
    record(
        benchmark,
        f"{MEASURES[unit]}, one SVC fit, all 100,000 rows of synth",
        unit,
        None,
        lambda: large_svc_fit()[unit],
    )


@functools.cache
def large_svc_fit():
    code = """
        import resource, timeit
        from bench.workloads import synth
        from fastlearn.svm import SVC
        data = synth()
        SVC().fit(data.X[:900], data.y[:900])
        print(timeit.timeit(lambda: SVC().fit(data.X, data.y), number=1))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
    """
    return dict(zip(["s", "GB"], map(float, run_python(code).split()), strict=True))


@pytest.mark.parametrize(
    ("module", "learner", "shape"),
    [
        ("linear_model", "LinearRegression(n_jobs=1)", (6000, 5000)),
        ("tree", "DecisionTreeRegressor(criterion='absolute_error', max_depth=2)", (400_000, 20)),
    ],
)
def test_ctrl_c(benchmark, module, learner, shape):
    """Python handles a signal where it would notice Ctrl-C, so the longest gap between two tells."""
    code = f"""
        import signal, time
        import numpy as np
        from fastlearn.{module} import *
        X, times = np.random.default_rng(0).normal(size={shape}), []
        {learner}.fit(X[:500], X[:500, 0])
        signal.signal(signal.SIGALRM, lambda *_: times.append(time.perf_counter()))
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        {learner}.fit(X, X[:, 0])
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(np.diff(times).max())
    """
    cost = f"Longest wait for Ctrl-C, {learner}, {shape[0]:,} × {shape[1]:,}"
    record(benchmark, cost, "s", 2, lambda: float(run_python(code)))


def test_knn_share_of_sgemm(benchmark):
    data, square = synth(), np.ones((4000, 4000), np.float32)
    model = NearestNeighbors(algorithm="brute").fit(data.X)

    def share():
        search = min(timeit.repeat(lambda: model.kneighbors(data.X_test), number=1, repeat=5))
        product = min(timeit.repeat(lambda: square @ square, number=1, repeat=5))
        return 100 * (data.X.size * len(data.X_test) / search) / (len(square) ** 3 / product)

    record(
        benchmark, "Multiply-adds of brute-force 5-NN on synth, against sgemm's", "%", None, share
    )
