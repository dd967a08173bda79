"""The support vector classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import StrOptions
from fastlearn._data.seeds import as_seed
from fastlearn._data.validation import encode_labels
from fastlearn.svm._base import SupportVectorMachine
from fastlearn.svm._decisions import count_votes, one_against_rest
from fastlearn.svm._pool import CAPABILITIES
from fastlearn.svm._probability import couple
from fastlearn.svm._training import Trained, Training
from fastlearn_kernels.arrays import Array, Floats, Ints


class SVC(ClassifierMixin, SupportVectorMachine):
    """A kernel support vector classifier: a faster `sklearn.svm.SVC`.

    Several classes are told apart one against one.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin violation, multiplied by each row's sample and class weight.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        A callable takes two sets of rows, and returns their Gram matrix.
    degree : int, default=3
        Of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (n_features × the variance of X), and "auto" is 1 / n_features.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        A tuning hint in scikit-learn. This solver always works on small sets of variables.
    probability : bool, default=False
        Fit Platt's sigmoids by 5-fold cross-validation, for `predict_proba`.
    tol : float, default=1e-3
        The largest violation of the optimality conditions, as in libsvm.
    cache_size : float, default=200
        Megabytes of cached kernel rows. The cache holds at least 512 rows.
    class_weight : dict or "balanced", default=None
        Factors on C, by class.
    verbose : bool, default=False
        Print a line about the fit.
    max_iter : int, default=-1
        The most SMO steps for each pair of classes. -1 stops only if the solver stalls.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        A column per class, or per pair of classes.
    break_ties : bool, default=False
        Decide a tied vote by the decision values, in place of taking the first class.
    random_state : int, RandomState or None, default=None
        Seeds the folds for `probability`.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The model does not depend on it.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn.
    probA_, probB_, n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SupportVectorMachine._parameter_constraints,
        # "deprecated" is scikit-learn's default, so its estimators' parameters can be copied here.
        "probability": ["boolean", StrOptions({"deprecated"})],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the support vectors.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their square Gram matrix for `kernel="precomputed"`.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on C. A row whose weight is 0 or negative is as if absent.

        Returns
        -------
        self
        """
        X, training, classes = self._start_training(X, y, sample_weight)
        seed = as_seed(self.random_state) if self._has_probabilities() else None
        self._train(X, training, classes, seed)
        return self

    def _adopt(self, X: Any, training: Training, classes: Array, trained: Trained) -> None:
        super()._adopt(X, training, classes, trained)
        self.classes_ = classes[trained.classes]
        weights = training.class_weights(self._class_weight_of(classes), np.ones(X.shape[0]))
        self.class_weight_ = weights[trained.classes]
        self.n_iter_ = trained.n_steps.astype(np.int32)
        self.probA_, self.probB_ = trained.sigmoids.T.copy()

    def _read_targets(self, y: Array) -> tuple[Array, Array]:
        return encode_labels(y)

    def _class_weight_of(self, classes: Array) -> Floats | None:
        if not isinstance(self.class_weight, dict):
            return None if self.class_weight == "balanced" else np.ones(len(classes))
        weights: Floats = compute_class_weight(self.class_weight, classes=classes, y=classes)
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise ValueError(f"class_weight must be finite and not negative: {self.class_weight}.")
        return weights

    def decision_function(self, X: Any) -> Floats:
        """Return the decision values.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows, or their kernel values with the training rows for `kernel="precomputed"`.

        Returns
        -------
        ndarray
            With two classes, of shape (n_queries,) and positive for the second. Otherwise with a
            column per class or per pair, as `decision_function_shape` says.
        """
        return self._decide(X, self._shape_decisions)

    def _shape_decisions(self, decisions: Floats) -> Floats:
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovr":
            return one_against_rest(decisions, len(self.classes_))
        return decisions

    def predict(self, X: Any) -> Array:
        """Return the class that wins most pairs.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows for `kernel="precomputed"`.
        """
        self._check_tie_rule()
        winners = self._decide(X, lambda decisions: self._elect(decisions, len(self.classes_)))
        labels: Array = self.classes_[winners]
        return labels

    def _check_tie_rule(self) -> None:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")

    def _elect(self, decisions: Floats, n_classes: int) -> Ints:
        self._check_tie_rule()
        score = one_against_rest if self.break_ties and n_classes > 2 else count_votes
        winners: Ints = score(decisions, n_classes).argmax(axis=1)
        return winners

    def _has_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    def _offers_probabilities(self) -> bool:
        if not self._has_probabilities():
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return class probabilities, in the order of `classes_`. They may disagree with `predict`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows for `kernel="precomputed"`.
        """
        check_is_fitted(self, "support_")
        if len(self.probA_) == 0:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._decide(
            X, lambda each: couple(each, self.probA_, self.probB_, len(self.classes_))
        )

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows for `kernel="precomputed"`.
        """
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms
