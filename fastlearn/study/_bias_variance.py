"""The study of one estimator."""

import numbers
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from fastlearn._random import as_seed
from fastlearn._refit import is_pairwise
from fastlearn._threads import Workers
from fastlearn.study._losses import check_loss, start_tally
from fastlearn.study._progress import check_progress, with_progress
from fastlearn.study._result import Decomposition, Run
from fastlearn.study._runner import Runner
from fastlearn.study._samplers import Bootstrap
from fastlearn.study._split import split_data

_DEFAULT_REPLICATES = 200
_DEFAULT_LOSSES = {"classifier": "zero_one", "regressor": "squared_error"}


def bias_variance(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    *,
    X_test: Any = None,
    y_test: Any = None,
    test_size: float | None = None,
    sampler: str = "bootstrap",
    n_replicates: int | None = None,
    loss: str = "auto",
    sample_weight: Any = None,
    keep_predictions: bool = False,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    random_state: Any = None,
    memory_limit: int | None = None,
) -> Decomposition:
    """Fit an estimator on many resamples of the data, and split its loss into bias and variance.

    fastlearn's learners prepare the data once for all replicates. Any other scikit-learn estimator
    or Pipeline is cloned and refitted. Neither the estimator nor the data is changed.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor. Its `random_state` is kept if set; None is seeded by replicate.
    X : array-like, sparse matrix or data frame of n rows
        The features. A frame reaches the estimator as a frame.
    y : array-like of shape (n,) or (n, n_outputs)
        The targets. The terms of several outputs are averaged.
    X_test, y_test : array-like, default=None
        The test set. Without one, random rows are held out, in proportion to the classes.
    test_size : float or int, default=None
        The fraction or number of rows to hold out; by default a quarter.
    sampler : {"bootstrap"}, default="bootstrap"
        How a replicate is drawn from the rows that are not held out.
    n_replicates : int, default=None
        The number of fits; by default 200. Too few overstate the 0/1 bias.
    loss : {"auto", "zero_one", "squared_error"}, default="auto"
        "auto" is 0/1 loss for a classifier and squared error for a regressor.
    sample_weight : array-like of shape (n,), default=None
        Weights for the fits, and for the held-out rows in the averages.
    keep_predictions : bool, default=False
        Keep every replicate's predictions in the result.
    n_jobs : int, default=None
        Replicates run at once. None uses every core that the process may use. The result does not
        depend on it.
    progress : "auto" or bool, default="auto"
        Show a progress bar. "auto" does so in a terminal or notebook, after two seconds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the hold-out and the replicates. The result records the seed.
    memory_limit : int, default=None
        Bytes for the kernel cache that an SVM's replicates share; by default half the free memory. A
        lower limit makes the study slower, and does not change its result.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlearn import bias_variance
    >>> from fastlearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> result = bias_variance(DecisionTreeClassifier(), X, y, random_state=0)
    >>> result.n_replicates, result.path
    (200, 'shared')
    """
    estimator = clone(estimator)
    loss = _choose_loss(estimator, loss)
    n_replicates = _check_replicates(n_replicates)
    if sampler != "bootstrap":
        raise ValueError(f"sampler must be 'bootstrap', got {sampler!r}.")
    check_progress(progress)
    if memory_limit is not None and not (
        isinstance(memory_limit, numbers.Real) and float(memory_limit) > 0
    ):
        raise ValueError(f"memory_limit must be a positive number of bytes, got {memory_limit!r}.")
    seed = as_seed(random_state)
    split = split_data(
        X,
        y,
        X_test,
        y_test,
        test_size=test_size,
        sample_weight=sample_weight,
        by_class=loss == "zero_one",
        pairwise=is_pairwise(estimator),
        seed=seed,
    )
    split = split._replace(pool=split.pool._replace(memory_limit=memory_limit))
    classes, truth = split.pool.classes, split.test_truth
    bootstrap = Bootstrap(len(split.pool_indices), seed)
    tally, n_degenerate = start_tally(truth, classes), 0
    kept = None
    if keep_predictions:
        kept = np.empty((n_replicates, *truth.shape), float if classes is None else classes.dtype)

    with Workers(n_jobs) as workers:
        runner = Runner(estimator, split, bootstrap, workers)
        outcomes = with_progress(runner.run(n_replicates), n_replicates, progress)
        for index, (predictions, is_degenerate) in enumerate(outcomes):
            tally.add(predictions)
            n_degenerate += is_degenerate
            if kept is not None:
                kept[index] = predictions if classes is None else classes[predictions]
    if n_degenerate:
        warnings.warn(
            f"{n_degenerate} of {n_replicates} replicates held only one class, and predict it.",
            stacklevel=2,
        )
    return Decomposition(
        loss_name=loss,
        tally=tally,
        truth=truth,
        classes=classes,
        n_replicates=n_replicates,
        weights=split.test_weights,
        predictions=kept,
        run=Run(
            estimator, bootstrap, split.pool_indices, split.test_indices, runner.path, n_degenerate
        ),
    )


def _choose_loss(estimator: Any, loss: Any) -> str:
    name = type(estimator).__name__
    if not hasattr(estimator, "fit") or not hasattr(type(estimator), "predict"):
        raise TypeError(f"A study needs an estimator with fit and predict, which {name} lacks.")
    kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if loss == "auto":
        if kind not in _DEFAULT_LOSSES:
            raise ValueError(f"{name} is neither a classifier nor a regressor, so name the loss.")
        return _DEFAULT_LOSSES[kind]
    if loss == "zero_one" and kind == "regressor":
        raise ValueError(
            f"loss='zero_one' is for classifiers, but {name} is a regressor. Use 'squared_error'."
        )
    return check_loss(loss)


def _check_replicates(n_replicates: Any) -> int:
    if n_replicates is None:
        return _DEFAULT_REPLICATES
    is_whole = isinstance(n_replicates, numbers.Integral) and not isinstance(n_replicates, bool)
    if not is_whole or n_replicates < 1:
        raise ValueError(f"n_replicates must be a positive integer, got {n_replicates!r}.")
    return int(n_replicates)
