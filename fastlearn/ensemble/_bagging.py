"""Bagging of any estimator."""

import functools
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import column_or_1d

from fastlearn._compat.scikit_learn import StrOptions
from fastlearn._data.scoring import RegressorMixin
from fastlearn._data.validation import check_real_targets, encode_labels
from fastlearn.ensemble._averaging import votes_of
from fastlearn.ensemble._bagging_base import Bagging, mean_of
from fastlearn.ensemble._bagging_pool import CAPABILITIES
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn_kernels.arrays import Array, Floats


class BaggingClassifier(ClassifierMixin, Bagging):
    """Classifiers fitted on resamples: a faster `sklearn.ensemble.BaggingClassifier`.

    fastlearn's learners prepare the data once for all members. A bag that holds one class predicts it.

    Parameters
    ----------
    estimator : classifier, default=None
        The learner; by default a full `fastlearn.tree.DecisionTreeClassifier`.
    n_estimators : int, default=10
        The number of members.
    max_samples, max_features : int or float, default=None and 1.0
        How many rows and features each member gets, as a number or a fraction. By default, all.
    bootstrap, bootstrap_features : bool, default=True and False
        Whether rows and features are drawn with replacement.
    oob_score : bool, default=False
        Score each row by the members that did not draw it.
    warm_start : bool, default=False
        Keep the members of the last fit, and add to them.
    n_jobs : int, default=None
        Members fitted at once. None uses every core that the process may use.
    random_state : int, RandomState or None, default=None
        Seeds the draws and the members.
    verbose : int, default=0
        1 prints a line when the fit ends, and 2 a line for each member.
    voting : {"soft", "hard"}, default="soft"
        Average the members' probabilities where they have any, or count their votes.

    Attributes
    ----------
    estimators_, estimators_features_, estimators_samples_
        The members, whose classes are positions in `classes_`, and the columns and rows of each.
    oob_score_, oob_decision_function_
        With `oob_score`. A row that every member drew has NaN, and is left out of the score.
    classes_, n_classes_, n_features_in_, feature_names_in_, estimator_
        As in scikit-learn.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Bagging._parameter_constraints,
        "voting": [StrOptions({"soft", "hard"})],
    }
    voting: str

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        voting: str = "soft",
    ) -> None:
        self._keep_parameters(locals())

    def _get_estimator(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _by_vote(self) -> bool:
        return self.voting == "hard" or not hasattr(self._get_estimator(), "predict_proba")

    def _learn_targets(self, y: Array, is_flat: bool) -> Array:
        self.classes_, codes = encode_labels(y[:, 0] if is_flat else column_or_1d(y, warn=True))
        self.n_classes_ = len(self.classes_)
        return codes.astype(np.int64)

    def _answer(self, member: Any, X: Any, params: Any = None) -> Floats:
        params = params if params and len(member.classes_) > 1 else {}  # a constant takes none
        if self._by_vote():
            codes = np.asarray(member.predict(X, **params.get("predict", {})))
            if not np.isin(codes, np.arange(self.n_classes_)).all():
                raise ValueError(
                    f"{type(member).__name__} must predict classes, to be bagged here."
                )
            return votes_of(codes, self.n_classes_)
        return self._spread(member, member.predict_proba(X, **params.get("predict_proba", {})), 0.0)

    def _spread(self, member: Any, columns: Floats, absent: Any) -> Floats:
        """Add columns for the classes that a member did not see."""
        if columns.shape[1] == self.n_classes_:
            return columns
        spread = np.empty((len(columns), self.n_classes_))
        spread[:] = absent
        spread[:, member.classes_] = columns
        return spread

    def predict(self, X: Any, **params: Any) -> Array:
        """Return each row's most probable class. A tie goes to the first in `classes_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        **params
            Metadata for the members, if routing is enabled.
        """
        shares = self._mean_answer(X, self._routed("predict", params))
        labels: Array = self.classes_.take(shares.argmax(axis=1))
        return labels

    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Return the mean of the members' probabilities, or each class's share of their votes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        **params
            Metadata for the members, if routing is enabled.
        """
        return self._mean_answer(X, self._routed("predict_proba", params))

    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """Return the logarithm of `predict_proba`, from the members' own if they have one.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        **params
            Metadata for the members, if routing is enabled.
        """
        routed = self._routed("predict_log_proba", params)
        if self._by_vote() or not hasattr(self._get_estimator(), "predict_log_proba"):
            return np.log(self._mean_answer(X, routed))

        def ask(member: Any, rows: Any) -> Floats:
            passed = routed.get("predict_log_proba", {}) if len(member.classes_) > 1 else {}
            with np.errstate(divide="ignore"):
                logs = member.predict_log_proba(rows, **passed)
            return self._spread(member, logs, -np.inf)

        total: Floats = functools.reduce(np.logaddexp, self._ask(self._check_queries(X), ask))
        return total - float(np.log(len(self.estimators_)))

    @available_if(lambda self: hasattr(self._get_estimator(), "decision_function"))
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """Return the mean of the members' decisions. A class that one never saw scores lowest there.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        **params
            Metadata for the members, if routing is enabled.
        """
        routed = self._routed("decision_function", params).get("decision_function", {})

        def ask(member: Any, rows: Any) -> Floats:
            n_seen = len(member.classes_)
            if n_seen == 1:
                scores = np.ones((rows.shape[0], 1))
                scores = self._spread(member, scores, -1.0)
                return scores[:, 1] if self.n_classes_ == 2 else scores
            scores = np.asarray(member.decision_function(rows, **routed))
            if n_seen == self.n_classes_:
                return scores
            scores = np.column_stack([-scores, scores]) if n_seen == 2 else scores
            return self._spread(member, scores, scores.min(axis=1, keepdims=True) - 1)

        return mean_of(self._ask(self._check_queries(X), ask))


class BaggingRegressor(RegressorMixin, Bagging):
    """Regressors fitted on resamples: a faster `sklearn.ensemble.BaggingRegressor`.

    The attributes are those of `BaggingClassifier`, less those about classes, and with
    `oob_prediction_` for `oob_decision_function_`.

    Parameters
    ----------
    estimator : regressor, default=None
        The learner; by default a full `fastlearn.tree.DecisionTreeRegressor`.
    oob_score : bool, default=False
        Score each row by the members that did not draw it, with R².
    n_estimators, max_samples, max_features, bootstrap, bootstrap_features, warm_start, n_jobs
        As for `BaggingClassifier`.
    random_state, verbose
        As for `BaggingClassifier`.
    """

    replicate_capabilities = CAPABILITIES

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _get_estimator(self) -> Any:
        return DecisionTreeRegressor() if self.estimator is None else self.estimator

    def _learn_targets(self, y: Array, is_flat: bool) -> Array:
        self._n_outputs = y.shape[1]
        if self._n_outputs == 1:
            y = y[:, 0] if is_flat else column_or_1d(y, warn=True)
        return check_real_targets(y)

    def _answer(self, member: Any, X: Any, params: Any = None) -> Floats:
        return np.asarray(member.predict(X, **(params or {}).get("predict", {})))

    def predict(self, X: Any, **params: Any) -> Floats:
        """Return the mean of the members' predictions.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        **params
            Metadata for the members, if routing is enabled.
        """
        mean = self._mean_answer(X, self._routed("predict", params))
        return mean.reshape(len(mean)) if self._n_outputs == 1 else mean
