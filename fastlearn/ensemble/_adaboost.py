"""AdaBoost of any estimator."""

import collections
import contextlib
import numbers
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import HasMethods, Interval, StrOptions
from fastlearn._data.scoring import RegressorMixin, r2_score
from fastlearn._data.seeds import as_seed
from fastlearn._data.validation import (
    check_real_targets,
    check_targets,
    check_weights,
    encode_labels,
)
from fastlearn._parallel.threads import Workers, serial, thread_count
from fastlearn.ensemble import _boosting
from fastlearn.ensemble._bags import Repeats
from fastlearn.ensemble._base import Ensemble
from fastlearn.ensemble._boosting_pool import CAPABILITIES
from fastlearn.ensemble._members import Members, check_rows, forward_input_tags, unseeded
from fastlearn.ensemble._tree_sums import are_trees
from fastlearn.replicates import Pool
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.cart._builder import THREADED_CELLS
from fastlearn.tree.cart._prediction import leaf_predictions
from fastlearn.tree.cart._queries import Queries
from fastlearn_kernels.arrays import Array, Floats


class _AdaBoost(Ensemble, MetaEstimatorMixin, BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "n_estimators": [Interval(numbers.Integral, 1, None, closed="left")],
        "learning_rate": [Interval(numbers.Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
        "n_jobs": [numbers.Integral, None],
    }

    estimator: Any
    random_state: Any
    n_jobs: int | None

    def _get_estimator(self) -> Any:
        raise NotImplementedError

    def _pool_of(self, X: Any, y: Array) -> Pool:
        raise NotImplementedError

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Boost, until `n_estimators` members, a perfect one, or one no better than chance.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights of the first round.

        Returns
        -------
        self
        """
        self.estimator_ = self._get_estimator()
        X = check_rows(self, self.estimator_, X, reset=True, allow_nd=True)
        targets = check_targets(self, y, X.shape[0])
        y = targets[:, 0] if np.asarray(y).ndim == 1 else column_or_1d(targets, warn=True)
        weights, pool = check_weights(sample_weight, X), self._pool_of(X, y)
        self.estimators_ = []
        self.estimator_weights_ = np.zeros(self.n_estimators)
        self.estimator_errors_ = np.ones(self.n_estimators)
        is_large = len(y) * self.n_features_in_ >= THREADED_CELLS
        with self._limit_threads(), Workers(self.n_jobs, worthwhile=is_large):
            members = Members.to_keep(unseeded(self.estimator_), pool)
            rounds = _boosting.Booster(self, members, weights).rounds(
                Repeats(np.ones(len(y), np.uint32)), as_seed(self.random_state), self.n_estimators
            )
            for index, (replicate, model, weight, error) in enumerate(rounds):
                self.estimators_.append(members.estimator(replicate, model))
                self.estimator_weights_[index], self.estimator_errors_[index] = weight, error
        return self

    def _limit_threads(self) -> contextlib.AbstractContextManager[None]:
        return serial() if thread_count(self.n_jobs) == 1 else contextlib.nullcontext()

    def _ask(self, X: Any, classes: Array | None = None) -> Iterator[Array]:
        """Yield each member's predictions, as numbers or as positions among `classes`."""
        members = self.estimators_
        X = check_rows(self, self.estimator_, X, reset=False, allow_nd=True)
        pool = Pool(None, np.empty(0), None, {}, classes)
        if not are_trees(members):
            for member in members:
                with self._limit_threads():
                    predictions = member.predict(X)
                yield pool.encode(np.asarray(predictions))
            return
        queries = Queries(members[0]._check_features(X, reset=False))
        with Workers(self.n_jobs, worthwhile=queries.are_many) as workers:

            def predict(tree: Any) -> Array:
                leaves = queries.leaves(tree.tree_._route(), Workers(1))
                outcomes = [pool.encode(each) for each in tree._classes_by_output()]
                return leaf_predictions(tree.tree_.value, leaves, outcomes)

            yield from workers.stream(predict, members)

    @property
    def feature_importances_(self) -> Floats:
        """The members' importances, averaged by their weights."""
        check_is_fitted(self, "estimators_")
        weights = self.estimator_weights_[: len(self.estimators_)]
        try:
            importances = [each.feature_importances_ for each in self.estimators_]
        except AttributeError as error:
            raise AttributeError(
                "Unable to compute feature importances since estimator does not have a "
                "feature_importances_ attribute"
            ) from error
        mean: Floats = np.average(importances, axis=0, weights=weights if weights.any() else None)
        return mean

    def __sklearn_tags__(self) -> Any:
        return forward_input_tags(super().__sklearn_tags__(), self._get_estimator())


class AdaBoostClassifier(ClassifierMixin, _AdaBoost):
    """Boosted classifiers: a faster `sklearn.ensemble.AdaBoostClassifier`.

    Parameters
    ----------
    estimator : classifier, default=None
        The learner; by default a `fastlearn.tree.DecisionTreeClassifier` of depth 1. If its `fit`
        takes no `sample_weight`, it gets rows drawn by their weights.
    n_estimators : int, default=50
        The most rounds.
    learning_rate : float, default=1.0
        Multiplies each member's weight.
    random_state : int, RandomState or None, default=None
        Seeds the members and the draws.
    algorithm : {"SAMME", "M1"}, default="SAMME"
        SAMME needs members that beat chance. Freund and Schapire's M1 needs an error under a half,
        however many classes there are, and lets a perfect member decide alone.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The model does not depend on it.

    Attributes
    ----------
    estimators_, estimator_weights_, estimator_errors_
        The members, and their weights and weighted errors. Rounds that were not run have 0 and 1.
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_, estimator_
        As in scikit-learn.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_AdaBoost._parameter_constraints,
        "algorithm": [StrOptions({"SAMME", "M1"})],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
        algorithm: str = "SAMME",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _get_estimator(self) -> Any:
        return DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator

    def _pool_of(self, X: Any, y: Array) -> Pool:
        self.classes_ = encode_labels(y)[0]
        self.n_classes_ = len(self.classes_)
        return Pool(X, y, None, {"train": X}, self.classes_)

    def _staged_votes(self, X: Any) -> Iterator[Floats]:
        check_is_fitted(self, "estimators_")
        codes = self._ask(X, self.classes_)
        return _boosting.staged_votes(codes, self.estimator_weights_.tolist(), len(self.classes_))

    def _votes(self, X: Any) -> Floats:
        return collections.deque(self._staged_votes(X), maxlen=1)[0]

    def predict(self, X: Any) -> Array:
        """Return the class with the most weight. A tie goes to the first in `classes_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        winners = self._votes(X).argmax(axis=1)
        labels: Array = self.classes_.take(winners)
        return labels

    def decision_function(self, X: Any) -> Floats:
        """Return a score for each class; for two, one that is positive for the second.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return _boosting.decisions_of(self._votes(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return the softmax of the decisions, as scikit-learn scales them.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return _boosting.probabilities_of(self._votes(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return np.log(self.predict_proba(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield `predict` after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return (self.classes_.take(votes.argmax(axis=1)) for votes in self._staged_votes(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield `decision_function` after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return (_boosting.decisions_of(votes) for votes in self._staged_votes(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield `predict_proba` after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return (_boosting.probabilities_of(votes) for votes in self._staged_votes(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the accuracy after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        """
        stages = self.staged_predict(X)
        return (accuracy_score(y, each, sample_weight=sample_weight) for each in stages)


class AdaBoostRegressor(RegressorMixin, _AdaBoost):
    """Drucker's AdaBoost.R2: a faster `sklearn.ensemble.AdaBoostRegressor`.

    Parameters
    ----------
    estimator : regressor, default=None
        The learner; by default a `fastlearn.tree.DecisionTreeRegressor` of depth 3. It gets rows
        drawn by their weights.
    loss : {"linear", "square", "exponential"}, default="linear"
        How a row's error, as a share of the largest, counts.
    n_estimators, learning_rate, random_state, n_jobs
        As for `AdaBoostClassifier`, whose attributes it also has, less those about classes.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_AdaBoost._parameter_constraints,
        "loss": [StrOptions({"linear", "square", "exponential"})],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _get_estimator(self) -> Any:
        return DecisionTreeRegressor(max_depth=3) if self.estimator is None else self.estimator

    def _pool_of(self, X: Any, y: Array) -> Pool:
        return Pool(X, check_real_targets(y), None, {"train": X}, None)

    def _predictions(self, X: Any) -> Floats:
        check_is_fitted(self, "estimators_")
        return np.column_stack(list(self._ask(X)))

    def predict(self, X: Any) -> Floats:
        """Return the weighted median of the members' predictions.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return _boosting.weighted_median(self._predictions(X), self.estimator_weights_)

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield `predict` after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        predictions = self._predictions(X)
        for length in range(1, predictions.shape[1] + 1):
            yield _boosting.weighted_median(predictions[:, :length], self.estimator_weights_)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        """
        return (r2_score(y, each, sample_weight=sample_weight) for each in self.staged_predict(X))
