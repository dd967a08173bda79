import functools
import inspect
import threading
import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastlearn._data.seeds import stream_key
from fastlearn.stats import bootstrap
from fastlearn.stats._resampling import Resampling
from fastlearn.stats._statistics import recognise
from tests.reference.bootstrap import resampled_rows, rows_by_unit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X = np.random.default_rng(0).exponential(size=60)
Y = X + np.random.default_rng(1).normal(size=60)
METHODS = ["percentile", "basic", "BCa", "studentized"]
ONE_SAMPLE = [
    np.mean,
    np.var,
    functools.partial(np.std, ddof=1),
    np.median,
    functools.partial(np.quantile, q=[0.9, 0, 0.25, 1]),
    functools.partial(np.percentile, q=30),
]


def correlation(x, y):
    return np.corrcoef(x, y)[0, 1]


def hidden(function):
    """The same statistic, in a form that gets no kernel."""
    return lambda x, axis: function(x, axis=axis)


def test_scipys_arguments_and_defaults():
    ours = inspect.signature(bootstrap).parameters
    for name, theirs in inspect.signature(stats.bootstrap).parameters.items():
        assert (ours[name].kind, ours[name].default) == (theirs.kind, theirs.default)


@given(st.integers(0, 2**32), st.sampled_from([*ONE_SAMPLE, np.corrcoef]))
def test_kernels_equal_numpy_on_the_same_rows(seed, function):
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([40, 2100])
    data = rng.normal(3, 2, (1 + (function is np.corrcoef), n_rows)).round(rng.choice([0, 9]))
    groups = rng.integers(n_rows * 2 // 3, size=n_rows) if rng.random() < 0.5 else None
    strata = (np.arange(n_rows) if groups is None else groups) % 3 if rng.random() < 0.5 else None
    resampling, plain = (
        Resampling(n_rows, groups, strata),
        correlation if len(data) == 2 else function,
    )
    # With a second axis, quantiles too are found from counts.
    evaluator = recognise(function).evaluator(list(data[:, None]), [resampling], seed)

    def of(resamples):
        return np.stack([plain(*data[:, rows]) for rows in resamples], axis=-1)

    drawn = resampled_rows(stream_key(seed, "counts"), resampling, 5)[2:]
    np.testing.assert_allclose(evaluator.resample(slice(2, 5))[..., 0, :], of(drawn), atol=1e-12)
    np.testing.assert_allclose(evaluator.estimate[..., 0], plain(*data), atol=1e-12)
    expected = of(np.delete(np.arange(n_rows), rows) for rows in rows_by_unit(resampling)[:40])
    jackknife = evaluator.jackknife()[0][..., 0, :40]
    np.testing.assert_allclose(*(shape_of(each) for each in (jackknife, expected)), atol=1e-8)


def shape_of(values):
    values = values - values[..., :1]
    return values / np.abs(values).max(axis=-1, keepdims=True).clip(min=1e-300)


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(
    ("data", "statistic", "options"),
    [
        ((X,), np.mean, {}),
        ((X,), np.std, {}),
        ((X[:31],), np.median, {}),
        ((X.reshape(2, 10, 3),), np.var, {"axis": 1}),
        ((X.reshape(20, 3),), functools.partial(np.quantile, q=[0.3, 0.6]), {}),
        ((X.reshape(20, 3),), lambda x: np.array([x.mean(), x.std()]), {}),
        ((X, Y), np.corrcoef, {"paired": True}),
        ((X, Y[:25]), lambda x, y, axis: x.mean(axis) - y.var(axis), {}),
        (
            (X.reshape(3, 20), Y[:20]),
            lambda x, y, axis: (x * y).mean(axis),
            {"paired": True, "axis": -1},
        ),
    ],
)
def test_scipy_gives_the_same_interval_from_our_resamples(
    data, statistic, options, method, alternative
):
    options = options | {"method": method, "alternative": alternative, "confidence_level": 0.9}
    ours = bootstrap(data, statistic, n_resamples=199, rng=0, **options)
    plain = correlation if statistic is np.corrcoef else statistic
    theirs = stats.bootstrap(data, plain, n_resamples=0, bootstrap_result=ours, **options)
    np.testing.assert_allclose(ours.confidence_interval, theirs.confidence_interval, strict=True)
    np.testing.assert_allclose(ours.standard_error, theirs.standard_error, strict=True)
    np.testing.assert_allclose(ours.variance, ours.bootstrap_distribution.var(axis=-1, ddof=1))
    np.testing.assert_allclose(ours.bias + ours.estimate, ours.bootstrap_distribution.mean(axis=-1))


@pytest.mark.parametrize("statistic", ["mean", hidden(np.mean)])
@pytest.mark.parametrize("n_rows", [12, 3000])
def test_the_known_standard_error_of_a_mean(statistic, n_rows):
    x = np.sort(np.random.default_rng(0).exponential(size=n_rows))
    result = bootstrap(x, statistic, n_resamples=10_000, method="percentile", rng=0)
    assert result.standard_error == pytest.approx(x.std() / np.sqrt(n_rows), rel=0.025)
    assert abs(result.bias) < 0.04 * result.standard_error


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("statistic", "truth"), [("mean", 0), ("std", 1), ("median", 0), ("corr", 0.6)]
)
def test_coverage(method, statistic, truth):
    x, noise = np.random.default_rng(0).normal(size=(2, 300, 200))
    n_covered = 0
    for seed, pair in enumerate(zip(x, 0.6 * x + 0.8 * noise, strict=True)):
        options = {"n_resamples": 299, "confidence_level": 0.8, "method": method, "rng": seed}
        data = pair if statistic == "corr" else pair[0]
        low, high = bootstrap(data, statistic, paired=True, n_jobs=1, **options).confidence_interval
        n_covered += low <= truth <= high
    # The basic interval of a median is known to cover too seldom.
    expected = 0.74 if (method, statistic) == ("basic", "median") else 0.8
    assert n_covered / len(x) == pytest.approx(expected, abs=0.07)


def test_the_studentized_mean_is_the_textbooks():
    resamples = X[np.array(resampled_rows(stream_key(5, "counts"), Resampling(60), 500))]
    pivots = (resamples.mean(axis=1) - X.mean()) / stats.sem(resamples, axis=1)
    result = bootstrap(X, "mean", n_resamples=500, method="studentised", rng=5)
    expected = X.mean() - np.quantile(pivots, [0.975, 0.025]) * stats.sem(X)
    np.testing.assert_allclose(result.confidence_interval, expected)


@pytest.mark.parametrize("function", [np.mean, np.std])
@pytest.mark.parametrize(
    "resampling", [{}, {"groups": np.arange(200) // 2, "strata": np.arange(200) // 100}]
)
def test_nested_resamples_agree_with_the_delta_method(function, resampling):
    x = np.random.default_rng(0).gamma(9, size=200) + np.arange(200) // 100 * 3
    fast, nested = (
        bootstrap(
            x,
            each,
            n_resamples=1500,
            confidence_level=0.8,
            method="studentized",
            rng=0,
            **resampling,
        )
        for each in (function, hidden(function))
    )
    np.testing.assert_allclose(
        *(each.confidence_interval for each in (fast, nested)), atol=0.35 * fast.standard_error
    )
    assert fast._errors.mean() == pytest.approx(nested._errors.mean(), rel=0.03)


@pytest.mark.parametrize("statistic", [np.mean, np.median, hidden(np.mean), lambda x: x.mean()])
def test_groups_are_drawn_whole_and_strata_keep_their_sizes(statistic):
    options = {"n_resamples": 4000, "rng": 0}
    copies = np.random.default_rng(0).permutation(np.arange(60).repeat(5))
    grouped = bootstrap(X[copies], statistic, groups=pd.Series(copies).astype(str), **options)
    assert grouped.standard_error == pytest.approx(
        bootstrap(X, statistic, **options).standard_error, rel=0.06
    )
    labels = np.arange(60) % 3
    assert bootstrap(labels, statistic, strata=labels, **options).confidence_interval == (1, 1)


def test_each_unpaired_sample_has_its_own_labels():
    def sizes(x, y):
        return [len(x), len(y), (y < 2).sum()]

    options = {"groups": (list("aabbbbc"), None), "strata": (None, [0, 0, 1, 1, 1]), "rng": 0}
    drawn = bootstrap(
        (X[:7], np.arange(5)), sizes, n_resamples=500, **options
    ).bootstrap_distribution
    assert [set(each) for each in drawn] == [{3, 4, 5, 6, 7, 8, 9, 10, 12}, {5}, {2}]


@pytest.mark.parametrize("options", [{}, {"groups": np.arange(60) % 7, "method": "studentized"}])
def test_compiled_plain_and_vectorized_functions_agree(options):
    def gap(x, counts):
        return x.sum() / counts.sum()

    def gaps(x, counts, axis):
        return x.sum(axis) / counts.sum(axis)

    data = (np.column_stack([X, Y]), np.arange(1, 61)[:, None])
    first, *others = (
        bootstrap(data, each, paired=True, n_resamples=20, batch=batch, rng=0, **options)
        for each, batch in [(gap, None), (gaps, 7), (numba.njit(gap), 3)]
    )
    for other in others:
        np.testing.assert_allclose(other.bootstrap_distribution, first.bootstrap_distribution)
        np.testing.assert_allclose(other.confidence_interval, first.confidence_interval)


def test_a_plain_function_gets_bounded_copies_in_the_calling_thread():
    calls, data = set(), X.copy()

    def careless(x, axis):
        calls.add((x.size, threading.get_ident()))
        x.sort(axis)
        return x[..., 20]

    bootstrap(data, careless, n_resamples=50, batch=8, rng=0)
    assert max(calls) == (8 * 60, threading.get_ident())
    assert len({thread for _, thread in calls}) == 1
    np.testing.assert_array_equal(data, X)


@pytest.mark.parametrize("method", ["BCa", "studentized"])
@pytest.mark.parametrize("statistic", ["var", "median"])
def test_threads_and_extending_change_no_bit(statistic, method):
    run = functools.partial(
        bootstrap, np.tile(X, 400) + np.arange(24_000) / 1e4, statistic, method=method
    )
    whole = run(n_resamples=400, rng=3, n_jobs=1)
    extended = run(
        n_resamples=370, random_state=3, n_jobs=3, bootstrap_result=run(n_resamples=30, rng=3)
    )
    np.testing.assert_array_equal(whole.bootstrap_distribution, extended.bootstrap_distribution)
    assert whole.confidence_interval == extended.confidence_interval
    assert whole.confidence_interval != run(n_resamples=400, rng=4).confidence_interval


def test_forms_of_data_and_seeds():
    forms = [
        X,
        (X,),
        [X],
        list(X),
        pd.Series(X, dtype="Float64"),
        X.astype(object),
        X.astype(">f8"),
    ]
    assert len({bootstrap(each, "mean", rng=0).confidence_interval for each in forms}) == 1
    for source in (np.random.default_rng, np.random.RandomState, np.random.SeedSequence):
        assert len({bootstrap(X, "mean", rng=source(1)).bias for _ in range(2)}) == 1
    assert bootstrap(X, "mean").bias != bootstrap(X, "mean").bias
    assert (
        bootstrap(list("aab"), lambda x: (x == "a").mean(), n_resamples=50, rng=0).estimate == 2 / 3
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("statistic", [*ONE_SAMPLE, hidden(np.mean)])
def test_a_constant_sample_gives_zero_width(statistic, method):
    result = bootstrap(np.full(30, 100.1), statistic, n_resamples=50, method=method, rng=0)
    np.testing.assert_array_equal(result.confidence_interval, [result.estimate] * 2)
    assert not np.any([result.bias, result.variance, result.standard_error])


@pytest.mark.parametrize("method", METHODS)
def test_offsets_and_scales_cost_no_precision(method):
    def interval(data, statistic):
        result = bootstrap(data, statistic, paired=True, n_resamples=200, method=method, rng=0)
        return np.array([*result.confidence_interval, result.standard_error])

    x, y = (X + 1e12) - 1e12, (Y + 1e12) - 1e12
    np.testing.assert_allclose(interval(x + 1e12, "var"), interval(x, "var"), rtol=1e-12)
    np.testing.assert_allclose(interval((x + 1e12, y * 1e200), "corr"), interval((x, y), "corr"))
    for scale in (1e-200, 1e200):
        np.testing.assert_allclose(interval(x * scale, "std"), interval(x, "std") * scale)


@pytest.mark.parametrize("method", ["BCa", "studentized"])
@pytest.mark.parametrize(
    ("statistic", "whole"),
    [
        ("mean", [1, 5, 4, 2, 1, 4, 2, 5]),
        (hidden(np.mean), [1, 5, 4, 2, 1, 4, 2, 5]),
        (hidden(np.mean), [-2, 2, 1, -1, -2, 1, -1, 3, -1]),  # whose mean is 0
        ("std", [1, 1, 1, 1, 2, 2, 2, 2, 2, 7]),  # of which some resamples have an error of 0
        (hidden(np.mean), [1, 2, 2, 2, 2, 3]),  # of which some resamples are the mean alone
        ("std", [1, 5, 4, 2, 1, 4, 2, 5, 3, 3]),
        ("median", [1, 2, 4, 5, 3, 0, 6, 7, 1, -1, 2, 9]),
        (hidden(np.std), [1, 3] * 6),  # whose jackknife values are all equal
    ],
)
def test_rounding_decides_no_tie(statistic, whole, method):
    def interval(data):
        options = {"n_resamples": 999 if method == "BCa" else 99, "method": method, "rng": 0}
        return np.array(bootstrap(data, statistic, **options).confidence_interval)

    expected = interval(np.array(whole, float))
    for divisor in (10, 7, 0.3, 1e9):
        found = interval(np.array(whole) / divisor) * divisor
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    if method == "BCa":
        found = interval(np.float32(whole) / np.float32(10)) * 10
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_the_jackknife_survives_an_outlier():
    x = np.append(X, 1e12)
    evaluator = recognise(np.corrcoef).evaluator([x, np.append(Y, 0)], [Resampling(61)], 0)
    assert evaluator.jackknife()[0][-1] == pytest.approx(correlation(X, Y))


@pytest.mark.parametrize("statistic", ["mean", "median", "std"])
def test_memory_is_linear_in_the_rows(statistic):
    x = np.random.default_rng(0).normal(size=500_000)
    bootstrap(X, statistic)
    tracemalloc.start()
    bootstrap(x, statistic, n_resamples=100, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * x.nbytes


def test_an_undefined_interval_warns_with_the_cause():
    with pytest.warns(stats.DegenerateDataWarning, match=r"NaN in \d+ of 9999 resamples"):
        result = bootstrap((X[:3], Y[:3]), "corr", paired=True, rng=0)
    assert np.isnan(result.confidence_interval).all()
    with pytest.warns(stats.DegenerateDataWarning, match="degenerate"):
        bootstrap(X, lambda x: len(set(x)), n_resamples=50, rng=0)


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        ([], "mean", {}, "empty"),
        ((X, []), max, {}, "empty"),
        (3.0, "mean", {}, "sequence of samples"),
        ([1], "mean", {}, "two or more observations"),
        ([1, np.nan], np.nanmean, {}, "NaN"),
        (pd.Series([1, None], dtype="Int64"), "median", {}, "missing"),
        (np.ma.masked_equal([1, 2, 3], 2), "mean", {}, "missing"),
        ([1, np.inf], "mean", {}, "infinity"),
        (["1", "2"], "mean", {}, "real numbers"),
        (X, "mode", {}, "callable or one of"),
        (X, "quantile", {}, "needs its level"),
        (X, "quantile", {"q": 90}, "from 0 to 1"),
        (X, "mean", {"q": 0.5}, "only for"),
        (X, lambda x: None, {}, "must return real numbers"),
        (X, lambda x, axis: x.mean(), {}, "ignores `axis`"),
        (X, np.unique, {"vectorized": False}, "same shape"),
        ((X, Y), "mean", {}, "takes one sample"),
        ((X, Y), "corr", {}, "paired=True"),
        ((X, Y * 0), "corr", {"paired": True}, "constant"),
        ((X, Y[1:]), "corr", {"paired": True}, "same length"),
        (X, "mean", {"axis": 1}, "out of bounds"),
        (X, "mean", {"n_resamples": 2.5}, "non-negative integer"),
        (X, "mean", {"n_resamples": 0}, "must be positive"),
        (X, "mean", {"batch": 0}, "positive integer"),
        (X, "mean", {"confidence_level": 95}, "between 0 and 1"),
        (X, "mean", {"method": "abc"}, "`method` must be"),
        (X, "mean", {"rng": 0, "random_state": 0}, "not both"),
        (X, "mean", {"bootstrap_result": 1}, "must have attribute"),
        (X, "mean", {"groups": [1, 2]}, "one label for each"),
        (X, "mean", {"groups": np.zeros(60)}, "two or more groups"),
        (X, "mean", {"strata": np.arange(60)}, "nothing to resample"),
        (X[:3], "mean", {"strata": ["a", "a", np.nan]}, "missing labels"),
        (X[:4], "mean", {"groups": [0, 0, 1, 2], "strata": [0, 1, 1, 1]}, "within one"),
        ((X, Y), correlation, {"groups": np.arange(60)}, "must be a tuple"),
    ],
)
def test_bad_input(data, statistic, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bootstrap(data, statistic, **options)


def test_a_studentized_interval_needs_the_earlier_errors():
    with pytest.raises(ValueError, match="extend only a studentized"):
        bootstrap(X, "mean", method="studentized", bootstrap_result=bootstrap(X, "mean"))
