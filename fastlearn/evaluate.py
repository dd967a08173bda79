"""A drop-in replacement for `mlxtend.evaluate.bias_variance_decomp`."""

import contextlib
import copy
import itertools
import numbers
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from fastlearn._blas import one_blas_thread
from fastlearn._degenerate import Fallback, warn_of_degenerate
from fastlearn._random import as_seed, stream_key
from fastlearn._refit import Constant, copy_rows, encoded_predictions, is_pairwise
from fastlearn._replicates import Family, Pool, Replicate, Rows, prepare_pool, shares_work
from fastlearn._sklearn import take_rows
from fastlearn._targets import as_numbers, check_pair, check_test_set, encode_together
from fastlearn._threads import Workers
from fastlearn._warnings import warn
from fastlearn_kernels.arrays import Array, Floats, Ints

__all__ = ["bias_variance_decomp"]

_Item = TypeVar("_Item")

_LOSSES = ("0-1_loss", "mse")
# Squared errors are summed over this many predictions at a time, which bounds the memory.
_BLOCK_PREDICTIONS = 2**22
_KERAS_MODELS = ("Sequential", "Functional")


class _Round(NamedTuple):
    predictions: Array  # encoded by the pool
    is_degenerate: bool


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
    n_rows = len(pool.y)
    _warn_of_row_weights(fit_params)
    rng = np.random.RandomState(random_seed)
    draws = (rng.randint(0, n_rows, n_rows) for _ in range(num_rounds))

    may_share = shares_work(estimator) and not fit_params
    with contextlib.ExitStack() as stack:
        workers = stack.enter_context(
            Workers(getattr(estimator, "n_jobs", None) if may_share else 1)
        )
        families = prepare_pool([clone(estimator)], pool, workers) if may_share else []
        if families:
            stack.enter_context(one_blas_thread())
            # From a generator of its own, since `rng` must give the draws and nothing else.
            seed = as_seed(np.random.RandomState(random_seed))
            rounds = _shared_rounds(families[0], pool, draws, seed, workers)
        else:
            rounds = _refitted_rounds(estimator, pool, draws, fit_params)
        predictions = _predictions_of(rounds, num_rounds)
        if loss == "0-1_loss":
            assert pool.classes is not None
            return _zero_one(predictions, truth.ravel(), len(pool.classes))
        if pool.classes is not None:
            values = as_numbers(pool.classes, "y_train")
            predictions = (values[each] for each in predictions)
        return _squared_error(predictions, truth.ravel())


def _check_options(estimator: Any, loss: Any, num_rounds: Any) -> None:
    if loss not in _LOSSES:
        # mlxtend's type of error, for code that catches it.
        raise NotImplementedError(f"loss must be one of {list(_LOSSES)}, got {loss!r}.")
    is_whole = isinstance(num_rounds, numbers.Integral) and not isinstance(num_rounds, bool)
    if not is_whole or num_rounds < 1:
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
        classes, (_, truth) = encode_together(y_train=y_train, y_test=y_test)
    else:
        as_numbers(y_train, "y_train")
        truth = as_numbers(y_test, "y_test")
        if shares_work(estimator) and is_classifier(estimator):
            classes, _ = encode_together(y_train=y_train)
    return Pool(X_train, y_train, None, [X_test], classes), truth


def _warn_of_row_weights(fit_params: dict[str, Any]) -> None:
    for name, value in fit_params.items():
        if name.rpartition("__")[2] == "sample_weight" and len(np.unique(value)) > 1:
            warn(
                f"As in mlxtend, {name} is not resampled, so the weights land on other rows in each "
                "round. fastlearn.bias_variance(sample_weight=...) keeps each with its row.",
            )


def _shared_rounds(
    family: Family, pool: Pool, draws: Iterable[Ints], seed: int, workers: Workers
) -> Iterator[_Round]:
    """Fit the prepared pool. Only the draws are made in turn."""
    fallback = Fallback(pool)

    def run(block: list[tuple[int, Replicate]]) -> list[_Round]:
        indices, replicates = zip(*block, strict=True)
        models = fallback.fit(family, replicates, lambda at: _naming(indices[at]))
        return [_Round(each.predict(Rows())[0], isinstance(each, Constant)) for each in models]

    numbered = (
        (index, _as_replicate(rows, int(stream_key(seed, "round", index))))
        for index, rows in enumerate(draws)
    )
    for rounds in workers.stream(run, _batches(numbered, family.block_size)):
        yield from rounds


def _refitted_rounds(
    estimator: Any, pool: Pool, draws: Iterable[Ints], fit_params: dict[str, Any]
) -> Iterator[_Round]:
    """Fit one copy again and again, on the rows as drawn.

    That is mlxtend's way, and it shows: a `RandomState` or a warm start carries over between rounds.
    """
    model, fallback = copy.deepcopy(estimator), Fallback(pool)
    # Their `fit` would go on from the last round's weights.
    is_keras = type(estimator).__name__ in _KERAS_MODELS
    for index, rows in enumerate(draws):
        model = copy.deepcopy(estimator) if is_keras else model
        X, queries = take_rows(pool.X, rows), copy_rows(pool.queries[0])
        if is_pairwise(model):
            X, queries = take_rows(X, rows, axis=1), take_rows(queries, rows, axis=1)
        with _naming(index):
            try:
                model.fit(X, pool.y[rows], **fit_params)
            except Exception as error:
                constant = fallback.excuse(error, _as_replicate(rows, 0))
                result = _Round(constant.predict(Rows())[0], True)
            else:
                result = _Round(encoded_predictions(model, queries, pool), False)
        yield result


def _as_replicate(rows: Ints, seed: int) -> Replicate:
    return Replicate(np.bincount(rows, minlength=len(rows)).astype(np.uint32), seed)


@contextlib.contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This happened in round {index} of bias_variance_decomp.")
        raise


def _predictions_of(rounds: Iterable[_Round], num_rounds: int) -> Iterator[Array]:
    n_degenerate = 0
    for predictions, is_degenerate in rounds:
        n_degenerate += is_degenerate
        yield predictions.ravel()
    warn_of_degenerate(n_degenerate, f"{num_rounds} rounds")


def _zero_one(rounds: Iterable[Array], truth: Array, n_classes: int) -> tuple[float, float, float]:
    votes = np.zeros((len(truth), n_classes), np.uint32)
    cases, losses = np.arange(len(truth)), []
    for predictions in rounds:
        votes[cases, predictions] += 1
        losses.append(np.mean(predictions != truth))
    dissent = (len(losses) - votes.max(axis=1)) / len(losses)
    bias = np.mean(votes.argmax(axis=1) != truth)
    return float(np.mean(losses)), float(bias), float(dissent.mean())


def _squared_error(rounds: Iterable[Array], truth: Floats) -> tuple[float, float, float]:
    """Within a block the sums are in mlxtend's order, so one block gives its bits."""
    losses: list[float] = []
    main, spread = np.zeros(len(truth)), 0.0
    for batch in _batches(rounds, max(_BLOCK_PREDICTIONS // len(truth), 1)):
        block = np.array(batch)
        if not np.isfinite(block).all():
            raise ValueError("The estimator predicted NaN or infinity.")
        n_before = len(losses)
        losses += [np.mean((each - truth) ** 2) for each in block]
        # Chan's rule joins this block's mean and spread to those of the earlier ones.
        centre, share = block.mean(axis=0), len(block) / len(losses)
        spread += np.sum((block - centre) ** 2) + n_before * share * np.sum((centre - main) ** 2)
        main += share * (centre - main)
    bias, variance = np.mean((main - truth) ** 2), spread / (len(losses) * len(truth))
    return float(np.mean(losses)), float(bias), float(variance)


def _batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
