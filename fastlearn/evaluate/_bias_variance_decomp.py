"""mlxtend's function, with its arguments and its checks."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from fastlearn._compat.warnings import warn
from fastlearn._data.labels import label_mismatch
from fastlearn._data.targets import as_numbers, check_pair, check_test_set, encode_together
from fastlearn.evaluate._rounds import run_rounds
from fastlearn.evaluate._terms import SquaredTerms, VoteTerms
from fastlearn.replicates import Pool
from fastlearn.replicates._capabilities import shares_work
from fastlearn.replicates._refit import is_pairwise
from fastlearn.study._warnings import warn_of_degenerate
from fastlearn.study.design._options import is_count
from fastlearn.study.engine._collectors import Costs
from fastlearn_kernels.arrays import Array

_LOSSES = ("0-1_loss", "mse")


def bias_variance_decomp(
    estimator: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    loss: str = "0-1_loss",
    num_rounds: int = 200,
    random_seed: Any = None,
    **fit_params: Any,
) -> tuple[float, float, float]:
    """Return the loss, bias and variance of an estimator over bootstrap samples, as mlxtend does.

    The samples are mlxtend's, so a scikit-learn estimator gives mlxtend's numbers. fastlearn's
    learners prepare the data once, and run the rounds on their own `n_jobs` threads. For error bars,
    other samplers and other losses, use `fastlearn.bias_variance`.

    Parameters
    ----------
    estimator : object with `fit` and `predict`
        It is copied, and not changed.
    X_train, y_train : array-like, sparse matrix or data frame
        The rows that are resampled. Labels may be of any one type.
    X_test, y_test : array-like, sparse matrix or data frame
        The rows that the terms are averaged over.
    loss : {"0-1_loss", "mse"}, default="0-1_loss"
        The loss to split.
    num_rounds : int, default=200
        The number of bootstrap samples.
    random_seed : int, default=None
        Seeds the `numpy.random.RandomState` that draws them.
    **fit_params
        Passed to every `fit` as they are, without resampling. With any, every estimator is refitted.

    Returns
    -------
    loss : float
        The mean loss of the rounds' models.
    bias : float
        The loss of the main prediction, which is their commonest label or their mean. It includes
        the noise.
    variance : float
        Their mean loss against the main prediction. Under "mse", loss = bias + variance. Under 0/1
        loss the terms do not add up, since variance helps where the main prediction is wrong.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import train_test_split
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from fastlearn.evaluate import bias_variance_decomp
    >>> X, y = load_iris(return_X_y=True)
    >>> X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=123, stratify=y)
    >>> tree = DecisionTreeClassifier(random_state=123)
    >>> terms = bias_variance_decomp(tree, X, y, X_test, y_test, random_seed=123)
    >>> [round(term, 3) for term in terms]
    [0.062, 0.022, 0.04]
    """
    _check_options(estimator, loss, num_rounds)
    pool, truth = _read_data(estimator, X_train, y_train, X_test, y_test, loss)
    _warn_of_row_weights(fit_params)
    terms = (VoteTerms if loss == "0-1_loss" else SquaredTerms)(
        truth.ravel(), pool.classes, num_rounds
    )
    totals = run_rounds(estimator, pool, terms, num_rounds, random_seed, fit_params)
    n_degenerate = totals.sums[Costs.name]["totals"][0, Costs.FIELDS.index("n_degenerate")]
    warn_of_degenerate(int(n_degenerate), f"{num_rounds} rounds")
    return terms.finalise(totals.sums[terms.name])


def _check_options(estimator: Any, loss: Any, num_rounds: Any) -> None:
    if loss not in _LOSSES:
        # mlxtend's type of error, for code that catches it.
        raise NotImplementedError(f"loss must be one of {list(_LOSSES)}, got {loss!r}.")
    if not is_count(num_rounds):
        raise ValueError(f"num_rounds must be a positive integer, got {num_rounds!r}.")
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must be an instance with fit and predict, got {estimator!r}.")
    if loss == "0-1_loss" and hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise ValueError(
            f"loss='0-1_loss' is for classifiers, but {type(estimator).__name__} is a regressor. "
            "Use loss='mse'."
        )


def _read_data(
    estimator: Any, X_train: Any, y_train: Any, X_test: Any, y_test: Any, loss: str
) -> tuple[Pool, Array]:
    """Return the pool, and the test targets as numbers or as positions among its classes."""
    is_square = is_pairwise(estimator)
    X_train, y_train = check_pair(X_train, y_train, "X_train", "y_train", is_square=is_square)
    X_test, y_test = check_test_set(X_test, y_test, y_train, "y_train")
    truth: Array
    classes = None
    if loss == "0-1_loss":
        classes, (learnt, truth) = encode_together(y_train=y_train, y_test=y_test)
        if mismatch := label_mismatch(classes, learnt, truth, "y_train"):
            if classes.dtype.kind in "OSU":
                raise ValueError(mismatch)
            warn(mismatch)  # for integers, mlxtend gives a loss of 1
    else:
        as_numbers(y_train, "y_train")
        truth = as_numbers(y_test, "y_test")
        if shares_work(estimator) and is_classifier(estimator):
            classes, _ = encode_together(y_train=y_train)
    return Pool(X_train, y_train, None, {"test": X_test}, classes), truth


def _warn_of_row_weights(fit_params: dict[str, Any]) -> None:
    for name, value in fit_params.items():
        if name.rpartition("__")[2] == "sample_weight" and len(np.unique(value)) > 1:
            warn(
                f"As in mlxtend, {name} is not resampled, so the weights land on other rows in each "
                "round. fastlearn.bias_variance(sample_weight=...) keeps each with its row.",
            )
