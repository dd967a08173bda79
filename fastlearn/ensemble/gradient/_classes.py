"""The gradient boosting estimators."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import sklearn.ensemble

from fastlearn._data.validation import check_real_targets, encode_labels
from fastlearn.ensemble.gradient._base import GradientBoosting
from fastlearn.ensemble.gradient._booster import Rows
from fastlearn.ensemble.gradient._losses import likeliest
from fastlearn.ensemble.gradient._pool import CAPABILITIES
from fastlearn_kernels.arrays import Array, Floats


class GradientBoostingClassifier(GradientBoosting, sklearn.ensemble.GradientBoostingClassifier):
    """Gradient boosting of exact trees: a faster `sklearn.ensemble.GradientBoostingClassifier`.

    Parameters
    ----------
    loss : {"log_loss", "exponential"}, default="log_loss"
        What the stages lower. The second is AdaBoost's, and needs two classes.
    learning_rate : float, default=0.1
        The factor that shrinks each tree's step.
    n_estimators : int, default=100
        The most stages. A stage has one tree, or one for each class if there are more than two.
    subsample : float, default=1.0
        The share of the rows that each stage draws, without replacement, to grow its trees on.
    criterion : str, default="deprecated"
        It has no effect, as in scikit-learn.
    max_depth : int or None, default=3
        The greatest depth of a leaf.
    min_samples_split, min_samples_leaf, min_weight_fraction_leaf, min_impurity_decrease
        As for `fastlearn.tree.DecisionTreeClassifier`.
    max_features, max_leaf_nodes, ccp_alpha, categorical_features
        As for `fastlearn.tree.DecisionTreeClassifier`.
    init : estimator, "zero" or None, default=None
        The model that the first stage corrects. None is the best constant.
    random_state : int, RandomState or None, default=None
        Seeds the draws of rows and features, and the choice between equally good splits.
    verbose : int, default=0
        1 prints the loss after ever fewer of the stages, and 2 after each.
    warm_start : bool, default=False
        Keep the stages of the last fit, and add to them.
    validation_fraction : float, default=0.1
        The share of the rows that early stopping sets aside.
    n_iter_no_change : int, default=None
        Stop early, once the validation loss is no better than after any of this many stages before.
    tol : float, default=1e-4
        By how much the validation loss must fall to count as better.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The model does not depend on it.

    Attributes
    ----------
    estimators_ : ndarray of shape (n_estimators_, n_trees_per_iteration_)
        The trees, each a `fastlearn.tree.DecisionTreeRegressor`.
    init_ : estimator or "zero"
        The fitted clone of `init`.
    train_score_ : ndarray of shape (n_estimators_,)
        The loss after each stage, on the rows that it was grown on.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        With `subsample` under 1: the loss on the other rows, and its fall since the stage before.
    oob_score_ : float
        The last of `oob_scores_`.
    classes_, n_classes_, n_estimators_, n_trees_per_iteration_, max_features_
        As in scikit-learn.
    n_features_in_, feature_names_in_, feature_importances_, is_categorical_, categories_
        As for `fastlearn.tree.DecisionTreeClassifier`.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.ensemble.GradientBoostingClassifier._parameter_constraints,
        **GradientBoosting._own_constraints,
    }

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _encode(self, y: Array) -> Floats:
        self.classes_, codes = encode_labels(y)
        self.n_classes_ = len(self.classes_)
        return codes.astype(np.float64)

    def _describe_loss(self, rows: Rows) -> tuple[str, int, float]:
        totals = np.bincount(rows.y.astype(np.intp), rows.weights)
        if (n_weighted := np.count_nonzero(totals)) < 2:
            raise ValueError(
                f"y contains {n_weighted} class after sample_weight trimmed classes with zero "
                "weights, while a minimum of 2 classes are required."
            )
        return self.loss, len(totals), 0.5

    def decision_function(self, X: Any) -> Floats:
        """Return each class's score, or for two classes that of the second.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        scores = self._scores(X)
        return scores[0] if len(scores) == 1 else np.ascontiguousarray(scores.T)

    def predict(self, X: Any) -> Array:
        """Return each row's most probable class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        codes = likeliest(self._scores(X))
        return self.classes_.take(codes)

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class. Columns follow `classes_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        scores = self._scores(X)
        probabilities: Floats = self._fitted_loss().probabilities(scores)
        return probabilities

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the scores after each stage, as (n_samples, n_trees_per_iteration_).

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        for scores in self._staged_scores(X):
            yield np.ascontiguousarray(scores.T)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield what `predict` gives after each stage.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        for scores in self._staged_scores(X):
            yield self.classes_.take(likeliest(scores))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict_proba` gives after each stage.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        for scores in self._staged_scores(X):
            yield self._fitted_loss().probabilities(scores)

    def apply(self, X: Any) -> Floats:
        """Return each row's leaves, as (n_samples, n_estimators_, n_trees_per_iteration_).

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return self._leaves(X)


class GradientBoostingRegressor(GradientBoosting, sklearn.ensemble.GradientBoostingRegressor):
    """Gradient boosting of exact trees: a faster `sklearn.ensemble.GradientBoostingRegressor`.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "huber", "quantile"}, default="squared_error"
        What the stages lower.
    alpha : float, default=0.9
        The quantile to predict, or the quantile of the errors at which Huber's loss turns linear.
    learning_rate, n_estimators, subsample, criterion, init, random_state, verbose, warm_start
        As for `GradientBoostingClassifier`.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, min_impurity_decrease
        As for `GradientBoostingClassifier`.
    max_features, max_leaf_nodes, ccp_alpha, categorical_features
        As for `GradientBoostingClassifier`.
    validation_fraction, n_iter_no_change, tol, n_jobs
        As for `GradientBoostingClassifier`.

    Attributes
    ----------
    estimators_, init_, train_score_, oob_scores_, oob_improvement_, oob_score_
        As for `GradientBoostingClassifier`.
    n_estimators_, n_trees_per_iteration_, max_features_, feature_importances_
        As for `GradientBoostingClassifier`.
    n_features_in_, feature_names_in_, is_categorical_, categories_
        As for `GradientBoostingClassifier`.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.ensemble.GradientBoostingRegressor._parameter_constraints,
        **GradientBoosting._own_constraints,
    }

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        alpha: float = 0.9,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _encode(self, y: Array) -> Floats:
        return check_real_targets(y)

    def _describe_loss(self, rows: Rows) -> tuple[str, int, float]:
        return self.loss, 0, self.alpha

    def predict(self, X: Any) -> Floats:
        """Return each row's value.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        predictions: Floats = self._scores(X)[0]
        return predictions

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict` gives after each stage.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        for scores in self._staged_scores(X):
            yield scores[0]

    def apply(self, X: Any) -> Floats:
        """Return each row's leaves, as (n_samples, n_estimators_).

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        return self._leaves(X)[:, :, 0]
