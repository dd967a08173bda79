"""The stages of gradient boosting, for plain fits and replicates alike."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastlearn._parallel.threads import blocks, current_workers
from fastlearn.ensemble.gradient._losses import Descent, Loss
from fastlearn.replicates import Bag, Replicate
from fastlearn.tree.cart._builder import TreeBuilder
from fastlearn.tree.cart._queries import RecurringQueries
from fastlearn.tree.cart._ranking import rank_features
from fastlearn.tree.cart._structure import Tree
from fastlearn.tree.cart._training import Training
from fastlearn_kernels.arrays import Array, Floats
from fastlearn_kernels.ensemble.bags import select_rows
from fastlearn_kernels.tree.layout import LEAF

_CELLS_PER_BLOCK = 2**14
_LEAST_BLOCK_ROWS = 2**8
# A block is so quick that threads mostly hand the GIL back and forth, unless there are many.
_THREADED_BLOCKS = 32


class Rows(NamedTuple):
    """Checked data. Labels are positions among the classes, and a sparse X is CSR."""

    X: Any
    y: Floats
    weights: Floats | None

    def take(self, rows: Array) -> "Rows":
        return Rows(
            self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows]
        )


class Scored:
    """Rows, with their scores after the stages so far."""

    def __init__(self, rows: Rows, scores: Floats) -> None:
        self.rows, self.scores, self.queries = rows, scores, RecurringQueries(rows.X)

    def slopes(self, loss: Loss) -> Floats:
        return _in_blocks(loss.slopes, self.rows.y, self.scores)

    def mean_loss(self, loss: Loss, chosen: Array | slice = slice(None)) -> float:
        """Return the mean loss of some of the rows, or NaN if they have no weight."""
        _, y, weights = self.rows
        weights = None if weights is None else weights[chosen]
        if not (len(y[chosen]) if weights is None else weights.any()):
            return math.nan
        with np.errstate(over="ignore"):
            losses = _in_blocks(loss.by_row, y[chosen], self.scores[:, chosen])
            return float(np.average(losses, weights=weights))


def _in_blocks(function: Callable[[Floats, Floats], Array], y: Floats, scores: Floats) -> Floats:
    """Apply a function of single rows to blocks that fit the cache, on the current workers."""
    parts = blocks(len(y), max(_CELLS_PER_BLOCK // len(scores), _LEAST_BLOCK_ROWS))
    if len(parts) == 1:
        return function(y, scores)

    def apply(part: slice) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):  # each thread has its own state
            return function(y[part], scores[:, part])

    each = current_workers().map if len(parts) >= _THREADED_BLOCKS else map
    return np.concatenate(list(each(apply, parts)), axis=-1)


class Stage(NamedTuple):
    trees: list[Tree]
    seeds: list[int]
    in_bag: Array | None  # which training rows the trees were grown on, if not all


def hold_out(setting: Any, rows: Rows, seed: int) -> list[Rows]:
    """Return the rows to train on and then, if the setting stops early, those to validate on."""
    if setting.n_iter_no_change is None:
        return [rows]
    from sklearn.model_selection import train_test_split

    labels = rows.y if is_classifier(setting) else None
    training, validation = train_test_split(
        np.arange(len(rows.y)),
        test_size=setting.validation_fraction,
        random_state=seed,
        stratify=labels,
    )
    if labels is not None and len(np.unique(labels[training])) < len(np.unique(labels)):
        raise ValueError(
            "The training data after the early stopping split lacks a class. Lower "
            "validation_fraction, or set n_iter_no_change=None."
        )
    parts = [rows.take(training), rows.take(validation)]
    if any(each.weights is not None and not each.weights.any() for each in parts):
        raise ValueError("One side of the early stopping split has only rows of sample_weight 0.")
    return parts


def fit_first_model(init: Any, loss: Loss, rows: Rows) -> Any:
    """Return the model that the stages correct: a fitted estimator, or "zero"."""
    if isinstance(init, str):
        return init
    model = loss.constant_model() if init is None else clone(init, safe=False)
    weighing = {} if rows.weights is None else {"sample_weight": rows.weights}
    try:
        model.fit(rows.X, rows.y, **weighing)
    except (TypeError, ValueError) as error:
        # A function's way to refuse an argument, and a Pipeline's.
        refusals = ("unexpected keyword argument 'sample_weight'", "not accept the sample_weight")
        if any(each in str(error) for each in refusals):
            raise ValueError(
                f"The initial estimator {type(model).__name__} does not support sample weights."
            ) from error
        raise
    return model


def first_scores(model: Any, loss: Loss, X: Any) -> Floats:
    if isinstance(model, str):
        return np.zeros((loss.n_columns, X.shape[0]))
    # A constant need only be asked once.
    is_dummy = type(model) in (DummyClassifier, DummyRegressor)
    is_constant = is_dummy and model.strategy not in ("stratified", "uniform")
    scores = loss.first_scores(model, np.zeros((1, X.shape[1])) if is_constant else X)
    if len(scores) != loss.n_columns:
        raise ValueError("The initial estimator must give a probability for each class of y.")
    return scores.repeat(X.shape[0], axis=1) if is_constant else scores


class Booster:
    """Adds stages to the scores of `hold_out`'s rows, on the current workers.

    It draws from `stream` as scikit-learn does, so the same seed gives the same subsamples.
    """

    def __init__(
        self, setting: Any, loss: Loss, parts: list[Scored], stream: np.random.RandomState
    ) -> None:
        self._setting, self._loss, self._parts, self._stream = setting, loss, parts, stream
        self._tree = setting._tree()
        X, y, weights = parts[0].rows
        self._training = Training(self._tree, X, y, weights)
        by_column = X.tocsc() if sparse.issparse(X) else X
        features = rank_features(by_column, current_workers(), setting.is_categorical_)
        self._builder = TreeBuilder(self._training, features)
        self._once = np.ones(len(y), np.uint32)

    def stages(self, indices: range) -> Iterator[Stage]:
        """Yield each stage once it is in the scores, until the validation loss stops falling."""
        patience = self._setting.n_iter_no_change
        recent = np.full(min(patience or 0, indices.stop), np.inf)
        for index in indices:
            with np.errstate(over="ignore", invalid="ignore"):
                stage = self._add_stage()
                if index == indices[-1]:  # no later stage's slopes will show it
                    _refuse_overflow(self._parts[0].scores)
            yield stage
            if patience is not None:
                loss = self._parts[1].mean_loss(self._loss)
                if not loss + self._setting.tol < recent.max():
                    return
                recent[index % patience] = loss

    def _draw_bag(self) -> Bag | None:
        if self._setting.subsample == 1:
            return None
        size, drawn = len(self._once), np.empty_like(self._once)
        select_rows(self._stream.random(size), max(int(self._setting.subsample * size), 1), drawn)
        return Bag(drawn, drawn)

    def _add_stage(self) -> Stage:
        training, loss = self._parts[0], self._loss
        _, y, weights = training.rows
        loss.adapt(y, training.scores, weights)
        slopes = training.slopes(loss)
        _refuse_overflow(slopes)
        bag, columns = self._draw_bag(), range(loss.n_columns)
        in_bag = None if bag is None else bag.draws > 0
        chosen = None if in_bag is None else np.flatnonzero(in_bag)
        seeds = self._stream.randint(2**31 - 1, size=len(columns)).tolist()

        def add_tree(column: int) -> Tree:
            replicate = Replicate(self._once, 0, bag=bag, targets=slopes[column])
            tree = self._builder.grow(replicate, seeds[column])
            leaves = [each.queries.leaves(tree._route(), current_workers()) for each in self._parts]
            rows = Descent(leaves[0], y, training.scores[column], slopes[column], weights)
            values, node_weights = tree.value[:, 0, 0], tree._nodes["weighted_n_node_samples"]
            steps = values.copy()
            loss.set_steps(steps, node_weights, rows if chosen is None else rows.take(chosen))
            np.copyto(values, steps, where=tree._nodes["left_child"] == LEAF)
            for part, reached in zip(self._parts, leaves, strict=True):
                part.scores[column] += (self._setting.learning_rate * values).take(reached)
            return tree

        # Threads take whole trees if there are enough. Otherwise they share each tree.
        workers = current_workers()
        are_enough = len(columns) >= workers.n_threads
        return Stage(list((workers.map if are_enough else map)(add_tree, columns)), seeds, in_bag)

    def estimators(self, stage: Stage) -> list[Any]:
        """Return a stage's trees as fitted estimators."""
        fitted = [copy.copy(self._tree) for _ in stage.trees]
        for estimator, tree, seed in zip(fitted, stage.trees, stage.seeds, strict=True):
            estimator.random_state = seed
            estimator._adopt(self._training, tree)
        return fitted


def _refuse_overflow(numbers: Floats) -> None:
    if not np.isfinite(numbers.sum()):
        raise ValueError("Boosting overflowed. Lower learning_rate.")
