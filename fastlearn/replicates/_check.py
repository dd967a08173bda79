"""Test that a learner keeps the law of replicates."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid
from sklearn.utils import get_tags

from fastlearn._compat.scikit_learn import take_rows
from fastlearn._compat.warnings import warn
from fastlearn._data.targets import check_pair, encode_together
from fastlearn._parallel.threads import Workers
from fastlearn.replicates._capabilities import capabilities_of
from fastlearn.replicates._degenerate import Fallback
from fastlearn.replicates._preparation import prepare_pool, takes_weights
from fastlearn.replicates._protocol import Bag, FittedModel, Pool, Query, Replicate, SharedFit
from fastlearn.replicates._refit import Refit, is_pairwise
from fastlearn_kernels.arrays import Array

# Sums in another order differ by this much, even where the labels that come of them are the same.
_ROUNDING = 1e-9


def check_learner(estimator: Any, X: Any = None, y: Any = None, *, param_grid: Any = None) -> None:
    """Raise an AssertionError if a learner's fast path breaks the law of replicates.

    Each shared fit is compared with plain fits of the same rows, under every kind of draw that a
    sampler makes: with and without repeats, of all sizes, and without one of the classes. That is done
    with and without weights, alone and in blocks, on several threads at once, and for whatever else
    the learner's `Capabilities` promise. A setting that is declined is refitted, and so passes;
    if all are, a warning says so.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor. It is not changed.
    X, y : array-like, default=None
        Data that suit it, of which a quarter is held out. By default a small table is made up.
    param_grid : dict or list of dict, default=None
        Settings to prepare together, as for `run_study`.

    Examples
    --------
    >>> from fastlearn.replicates import check_learner
    >>> from fastlearn.tree import DecisionTreeClassifier
    >>> check_learner(DecisionTreeClassifier(), param_grid={"max_depth": [2, None]})
    """
    if isinstance(estimator, type) or not hasattr(type(estimator), "predict"):
        raise TypeError(f"check_learner needs an instance with fit and predict, got {estimator!r}.")
    if (X is None) != (y is None):
        raise ValueError("X and y must be given together.")
    settings = [clone(estimator).set_params(**each) for each in ParameterGrid(param_grid or {})]
    rng = np.random.default_rng(0)
    plain = _pool_of(estimator, *(_made_up(estimator, rng) if X is None else (X, y)))
    weighted = plain._replace(sample_weight=rng.integers(1, 9, len(plain.y)) / 4)
    for pool in [plain, weighted] if all(map(takes_weights, settings)) else [plain]:
        replicates = dict(_replicates(estimator, pool, rng))
        shared_fits = prepare_pool([clone(each) for each in settings], pool)
        served = sorted(itertools.chain.from_iterable(each.positions for each in shared_fits))
        if served != sorted(set(served) & set(range(len(settings)))):
            raise AssertionError(f"Shared fits must serve each setting once at most, not {served}.")
        if not served and pool is plain:
            warn(
                f"{estimator!r} offers no shared fit for these data, so it is refitted and there was "
                "nothing to check. A fast path is declared as the class's own `replicate_capabilities`."
            )
        for shared_fit in shared_fits:
            _check(shared_fit, [settings[at] for at in shared_fit.positions], pool, replicates)


def _made_up(estimator: Any, rng: np.random.Generator) -> tuple[Array, Array]:
    X = rng.normal(size=(200, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2] / 2 + rng.normal(scale=0.5, size=len(X))
    tags = get_tags(estimator)
    if is_classifier(estimator):
        edges = [-0.6, 0.6] if tags.classifier_tags.multi_class else [0.0]
        y = np.array(["b", "c", "a"])[np.digitize(y, edges)]
    elif tags.target_tags.positive_only or getattr(estimator, "criterion", None) == "poisson":
        y = np.exp(y / 2)
    if is_pairwise(estimator):
        distances = cdist(X, X)
        return distances if hasattr(estimator, "metric") else np.exp(-(distances**2) / 4), y
    if tags.input_tags.positive_only:
        X = np.digitize(X, [-1, -0.3, 0.3, 1]).astype(np.float64)
    return X, y


def _pool_of(estimator: Any, X: Any, y: Any) -> Pool:
    X, y = check_pair(X, y, "X", "y", is_square=is_pairwise(estimator))
    kept, tested = np.flatnonzero(np.arange(len(y)) % 4), np.arange(0, len(y), 4)
    if is_pairwise(estimator):
        X = take_rows(X, kept, axis=1)
    X, X_test = take_rows(X, kept), take_rows(X, tested)
    classes = encode_together(y=y)[0] if is_classifier(estimator) else None
    return Pool(X, y[kept], None, {"test": X_test, "train": X}, classes)


def _replicates(
    estimator: Any, pool: Pool, rng: np.random.Generator
) -> Iterator[tuple[str, Replicate]]:
    """Yield a replicate of each kind, with its description."""
    n, labels = len(pool.y), pool.y.reshape(len(pool.y), -1)[:, 0]
    draws = {
        "the whole pool": np.arange(n),
        "a bootstrap sample": rng.integers(n, size=n),
        "a bootstrap sample of twice the size": rng.integers(n, size=2 * n),
        "four folds of five": rng.permutation(n)[n // 5 :],
        "half the pool": rng.permutation(n)[: n // 2],
        "a block of rows": np.arange(n // 4, n // 2),
    }
    if pool.classes is not None and len(pool.classes) > 2:
        draws["a sample that lacks a class"] = np.flatnonzero(labels != pool.classes[0])
    for name, rows in draws.items():
        counts = np.bincount(rows, minlength=n).astype(np.uint32)
        yield name, Replicate(counts, int(rng.integers(2**62)))

    capabilities, once = capabilities_of(estimator), Replicate(np.ones(n, np.uint32), 1)
    if capabilities.takes_targets:
        yield "its own targets", once._replace(targets=rng.permutation(pool.y) * 2.0)
    if capabilities.serves_ensembles and takes_weights(estimator) and pool.sample_weight is None:
        yield "boosting's weights", once._replace(weights=rng.integers(1, 9, n) / 4)
        weights = rng.integers(1, 4, n).astype(np.uint32)
        yield "bagging's weights", once._replace(bag=Bag(weights, once.counts))


def _check(
    shared_fit: SharedFit, settings: Sequence[Any], pool: Pool, replicates: dict[str, Replicate]
) -> None:
    fallback = Fallback(pool)
    plain_fits = {}
    for name, replicate in replicates.items():
        if fallback.for_one_class(replicate) is None:
            try:
                plain_fits[name] = [Refit(each, 0, pool).fit([replicate])[0] for each in settings]
            except ValueError as error:
                fallback.for_error(error, replicate)  # raises, unless a study would go on
    chosen = [replicates[name] for name in plain_fits]
    with Workers(3) as workers:
        alone = workers.map(lambda replicate: shared_fit.fit([replicate])[0], chosen)
    in_block = shared_fit.fit(chosen)
    if len(in_block) != len(chosen):
        raise AssertionError(f"{len(chosen)} replicates gave {len(in_block)} models.")

    methods = ["predict", "predict_proba"][: 1 + hasattr(settings[0], "predict_proba")]
    queries = [Query(), Query("train", np.arange(1, len(pool.y), 3))]
    tolerance = max(capabilities_of(each).tolerance for each in settings)
    weighing = "" if pool.sample_weight is None else " with sample_weight"
    for name, model, twin in zip(plain_fits, alone, in_block, strict=True):
        for method, query in itertools.product(methods, queries):
            where = f"{method} on the {query.name} rows, after a fit of {name}{weighing}"
            answers = _answers(model, method, query, len(settings))
            twins = _answers(twin, method, query, len(settings))
            for at, (setting, plain) in enumerate(zip(settings, plain_fits[name], strict=True)):
                if not np.array_equal(answers[at], twins[at]):
                    raise AssertionError(
                        f"{setting!r} depends on the other replicates of a block: {where}."
                    )
                expected = getattr(plain, method)(query)[0]
                allowed = tolerance if method == "predict" else max(tolerance, _ROUNDING)
                are_labels = method == "predict" and pool.classes is not None
                if difference := _difference(answers[at], expected, allowed, are_labels):
                    raise AssertionError(
                        f"{setting!r} breaks the law of replicates: {where}, {difference}."
                    )


def _answers(model: FittedModel, method: str, query: Query, n_settings: int) -> list[Array]:
    answers = [np.asarray(each) for each in getattr(model, method)(query)]
    if not len(answers) == len(model.sizes()) == n_settings:
        raise AssertionError(f"{method} and sizes must answer for each of {n_settings} settings.")
    return answers


def _difference(shared: Array, plain: Array, tolerance: float, are_labels: bool) -> str | None:
    """Say how the two differ. Of labels, the tolerance is the share that may."""
    if shared.shape != plain.shape:
        return f"has shape {shared.shape}, where a plain fit gives {plain.shape}"
    if are_labels:
        share = np.mean(shared != plain)
        return (
            f"differs from a plain fit in {share:.0%} of the labels" if share > tolerance else None
        )
    largest = np.abs(shared - plain).max()
    is_close = largest <= tolerance * np.abs(plain).max()
    return None if is_close else f"differs from a plain fit by {largest:.3g}"
