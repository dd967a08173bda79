"""What the gradient boosting classifier and regressor share.

They subclass their namesakes because the ecosystem checks `isinstance`, and run none of their
fitting or prediction code.
"""

import copy
import numbers
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import boosting_loss
from fastlearn._compat.warnings import warn
from fastlearn._data.seeds import as_seed
from fastlearn._data.validation import check_single_target, check_weights
from fastlearn._parallel.threads import Workers
from fastlearn.ensemble._base import Ensemble, check_warm_start
from fastlearn.ensemble.gradient._booster import (
    Booster,
    Rows,
    Scored,
    first_scores,
    fit_first_model,
    hold_out,
)
from fastlearn.ensemble.gradient._joined import DESCENTS_PER_TASK, JoinedTrees
from fastlearn.ensemble.gradient._losses import Loss, make_loss
from fastlearn.ensemble.gradient._progress import Progress
from fastlearn.tree import DecisionTreeRegressor
from fastlearn.tree.cart._builder import THREADED_CELLS
from fastlearn.tree.cart._conversion import convert_tree, start_twin
from fastlearn.tree.cart._features import TreeFeatures
from fastlearn.tree.cart._queries import Queries
from fastlearn.tree.cart._structure import Tree
from fastlearn_kernels.arrays import Array, Floats

Monitor = Callable[[int, Any, dict[str, Any]], Any]

_TREE_PARAMETERS = (
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
)
_OUT_OF_BAG = ("oob_scores_", "oob_improvement_", "oob_score_")


class GradientBoosting(Ensemble, TreeFeatures):
    _own_constraints: ClassVar[dict[str, Any]] = {
        **TreeFeatures._feature_constraints,
        "n_jobs": [numbers.Integral, None],
    }

    estimators_: Any
    loss: str
    criterion: str
    init: Any
    learning_rate: float
    subsample: float
    warm_start: bool
    verbose: int
    random_state: Any
    n_jobs: int | None
    # The arguments of `make_loss`, as they were at the last fit.
    _loss_arguments: tuple[str, int, float]

    def _encode(self, y: Array) -> Floats:
        """Return the targets as numbers, and record any classes."""
        raise NotImplementedError

    def _describe_loss(self, rows: Rows) -> tuple[str, int, float]:
        """Return the arguments of `make_loss` for these rows."""
        raise NotImplementedError

    def _choose_loss(self, rows: Rows) -> Loss:
        return make_loss(*self._describe_loss(rows))

    def _fitted_loss(self) -> Any:
        return make_loss(*self._loss_arguments)

    @property
    def _loss(self) -> Any:
        """The loss as scikit-learn's object and under its name, by which users score the stages."""
        return boosting_loss(self, self._huber_delta)

    def _tree(self) -> Any:
        tree = DecisionTreeRegressor(**{name: getattr(self, name) for name in _TREE_PARAMETERS})
        return self._lend_features(tree)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        X = self._check_features(X, reset=True)
        targets = self._encode(check_single_target(self, y, X.shape[0]))
        return Rows(
            X.tocsr() if sparse.issparse(X) else X, targets, check_weights(sample_weight, X)
        )

    def _warn_of_criterion(self) -> None:
        if self.criterion != "deprecated":
            warn("The parameter `criterion` has no effect, and is deprecated.", FutureWarning)

    @fit_method
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, monitor: Monitor | None = None
    ) -> Self:
        """Add stages of trees, each of which corrects those before it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. A dense X may hold NaN, and a frame may hold text and categories.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights.
        monitor : callable, default=None
            `monitor(i, self, state)` is called after stage i, and ends the fit by returning True.
            The estimator then holds the stages so far, and can predict. `state` has the training
            rows' "X", "y", "sample_weight", "sample_mask" and "raw_predictions", and the validation
            rows' "X_val", "y_val" and "sample_weight_val".

        Returns
        -------
        self
        """
        self._warn_of_criterion()
        before = vars(self).copy()
        is_warm = self.warm_start and len(before.get("estimators_", ())) > 0
        rows = self._read(X, y, sample_weight)
        self._loss_arguments = self._describe_loss(rows)
        loss = self._fitted_loss()
        if is_warm:
            check_warm_start(self, before)
            if self.n_estimators < len(self.estimators_):
                raise ValueError(
                    f"n_estimators={self.n_estimators} must be larger or equal to "
                    f"len(estimators_)={len(self.estimators_)} when warm_start==True"
                )
        else:
            # A warm start keeps the seed, so that it never trains on the rows that it validates on.
            self._seed = as_seed(self.random_state)
        parts = hold_out(self, rows, self._seed)
        if not is_warm:
            self._start(loss, parts[0])
        n_cells = rows.X.size * loss.n_columns
        with Workers(self.n_jobs, worthwhile=n_cells >= THREADED_CELLS):
            self._add_stages(
                loss, [Scored(each, self._sum_stages(each.X)) for each in parts], monitor
            )
        return self

    def _start(self, loss: Loss, rows: Rows) -> None:
        self.init_ = fit_first_model(self.init, loss, rows)
        self.n_trees_per_iteration_ = loss.n_columns
        self._stream = np.random.RandomState(self._seed)
        self.estimators_, self.train_score_ = np.empty((0, loss.n_columns), object), np.empty(0)
        for name in _OUT_OF_BAG:
            vars(self).pop(name, None)

    def _add_stages(self, loss: Loss, parts: list[Scored], monitor: Monitor | None) -> None:
        self._stream = copy.deepcopy(self._stream)  # a fit that fails must leave the old one
        booster, training = Booster(self, loss, parts, self._stream), parts[0]
        stages, has_bags = range(len(self.estimators_), self.n_estimators), self.subsample < 1
        # Each of these attributes has an item for each stage, and shows more of its array as they come.
        names = ["estimators_", "train_score_"]
        names += _OUT_OF_BAG[:2] if has_bags or hasattr(self, "oob_scores_") else ()
        arrays = {name: _lengthened(vars(self).get(name, np.zeros(0)), stages) for name in names}
        progress = Progress(self.verbose, stages, has_bags)
        first = Scored(training.rows, training.scores.copy()) if has_bags else training

        for index, stage in enumerate(booster.stages(stages), stages.start):
            vars(self).update({name: each[: index + 1] for name, each in arrays.items()})
            self.n_estimators_, self._huber_delta = index + 1, loss.delta
            self.estimators_[index] = booster.estimators(stage)
            self.max_features_ = self.estimators_[index, 0].max_features_
            if stage.in_bag is None:
                self.train_score_[index] = training.mean_loss(loss)
                progress.report(index, self.train_score_[index])
            else:
                self.train_score_[index] = training.mean_loss(loss, np.flatnonzero(stage.in_bag))
                left_out, scores = np.flatnonzero(~stage.in_bag), arrays["oob_scores_"]
                self.oob_score_ = scores[index] = training.mean_loss(loss, left_out)
                # Without an earlier stage's score, the loss before this stage takes its place.
                follows = index > 0 and (index > stages.start or scores[index - 1] != 0)
                earlier = scores[index - 1] if follows else first.mean_loss(loss, left_out)
                arrays["oob_improvement_"][index] = earlier - scores[index]
                progress.report(index, self.train_score_[index], earlier - scores[index])
            if monitor is not None and monitor(index, self, _state(parts, stage.in_bag)):
                break

    def _trees(self) -> list[Tree]:
        return [each.tree_ for each in self.estimators_.ravel().tolist()]

    def _check_rows(self, X: Any) -> Any:
        if "estimators_" not in vars(self):
            check_is_fitted(self, "estimators_")
        return self._check_features(X, reset=False)

    def _workers(self, X: Any, n_trees: int) -> Workers:
        return Workers(self.n_jobs, worthwhile=X.shape[0] * n_trees > DESCENTS_PER_TASK)

    def _sum_stages(self, X: Any) -> Floats:
        """Return the scores of checked rows, as [column, row]."""
        scores = first_scores(self.init_, self._fitted_loss(), X)
        if trees := self._trees():
            with self._workers(X, len(trees)) as workers:
                stages = range(len(self.estimators_))
                JoinedTrees(trees, self.learning_rate).add(X, scores, stages, workers)
        return scores

    def _scores(self, X: Any) -> Floats:
        return self._sum_stages(self._check_rows(X))

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        X = self._check_rows(X)
        scores = first_scores(self.init_, self._fitted_loss(), X)
        joined = JoinedTrees(self._trees(), self.learning_rate)
        for index in range(len(self.estimators_)):
            with self._workers(X, len(scores)) as workers:
                joined.add(X, scores, range(index, index + 1), workers)
            yield scores.copy()

    def _leaves(self, X: Any) -> Floats:
        """Return them as [row, stage, column], and as floats, like scikit-learn."""
        X = self._check_rows(X)
        queries, trees = Queries(X), self._trees()
        if any(tree.n_features != X.shape[1] for tree in trees):
            raise ValueError("The trees of this ensemble were grown on other features.")
        with self._workers(X, len(trees)) as workers:
            leaves = workers.map(lambda tree: queries.leaves(tree._route(), Workers(1)), trees)
        return np.array(leaves, np.float64).T.reshape(-1, *self.estimators_.shape)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the decrease in impurity, over all the trees."""
        check_is_fitted(self, "estimators_")
        gains = [tree.compute_feature_importances(normalize=False) for tree in self._trees()]
        total: Floats = np.sum(gains, axis=0)
        return total / total.sum() if total.any() else total

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        """As in scikit-learn, the initial estimator is left out."""
        check_is_fitted(self, "estimators_")
        if self.init is not None:
            warn(
                "Using recursion method with a non-constant init predictor leaves that predictor "
                "out of the partial dependence. Use method='brute'."
            )
        sums = np.zeros((self.n_trees_per_iteration_, len(grid)))
        for at, tree in enumerate(self._trees()):
            tree.compute_partial_dependence(grid, target_features, sums[at % len(sums)])
        return sums * self.learning_rate

    def to_sklearn(self, *, approximate: bool = False) -> Any:
        """Return this fitted ensemble as scikit-learn's own estimator, for tools such as shap.

        It predicts the same, but for new values within float32's rounding of a threshold, and it
        refuses missing values.

        Parameters
        ----------
        approximate : bool, default=False
            Accept splits between values that are equal once scikit-learn has made them float32.

        Raises
        ------
        ValueError
            If scikit-learn cannot express a tree, or if any feature is categorical.
        """
        check_is_fitted(self, "estimators_")
        if self.categories_ is not None:
            raise ValueError(
                "scikit-learn's gradient boosting cannot express categorical splits. Fit on one-hot "
                "encoded columns."
            )
        twin, names = start_twin(self), getattr(self, "feature_names_in_", None)
        kept = {"init_", "n_estimators_", "n_trees_per_iteration_", "train_score_", *_OUT_OF_BAG}
        vars(twin).update(
            copy.deepcopy({name: vars(self)[name] for name in kept & set(vars(self))})
        )
        twin.estimators_ = np.empty(self.estimators_.shape, object)
        for place, tree in np.ndenumerate(self.estimators_):
            twin.estimators_[place] = convert_tree(tree, approximate, names)
        twin._loss, twin._rng = self._loss, copy.deepcopy(self._stream)
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = True
        return tags


def _lengthened(array: Array, stages: range) -> Array:
    """Return room for all the stages, which starts with what the array has of the earlier ones."""
    longer = np.zeros((stages.stop, *array.shape[1:]), array.dtype)
    earlier = array[: stages.start]
    longer[: len(earlier)] = earlier
    return longer


def _state(parts: list[Scored], in_bag: Array | None) -> dict[str, Any]:
    """Return what a monitor finds among the local variables of scikit-learn's loop."""
    X, y, weights = parts[0].rows
    X_val, y_val, weights_val = parts[1].rows if len(parts) > 1 else (None, None, None)
    return {
        "X": X,
        "y": y,
        "sample_weight": np.ones(len(y)) if weights is None else weights,
        "sample_mask": np.ones(len(y), bool) if in_bag is None else in_bag,
        "raw_predictions": parts[0].scores.T,
        "X_val": X_val,
        "y_val": y_val,
        "sample_weight_val": weights_val,
    }
