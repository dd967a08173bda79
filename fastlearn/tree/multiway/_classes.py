"""The ID3 and C4.5 estimator."""

import numbers
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import Interval, StrOptions
from fastlearn._compat.versioned import Versioned
from fastlearn._data.columns import Categories, read_table
from fastlearn._data.validation import check_labels, check_weights
from fastlearn._parallel.threads import Workers
from fastlearn.tree.multiway._builder import MultiwayBuilder, rank_table
from fastlearn.tree.multiway._pool import CAPABILITIES
from fastlearn_kernels.arrays import Array, Floats, Indices, readonly


class MultiwayTreeClassifier(ClassifierMixin, Versioned, BaseEstimator):
    """Quinlan's C4.5 and ID3: a branch for each category, and thresholds for numbers.

    The defaults give C4.5, release 8. `criterion="information_gain", prune=False` gives ID3.

    A row that lacks the tested value goes down every branch, in proportion to their training rows.
    A category that training never saw counts as missing. One that it saw, but not at this node, gets
    the node's own class shares. Of equally good tests, the first feature's wins.

    Parameters
    ----------
    criterion : {"gain_ratio", "information_gain"}, default="gain_ratio"
        "gain_ratio" takes the highest ratio among the tests of at least average gain. A threshold is
        charged the bits that it takes to name it, and may not cut off very few rows.
        "information_gain" takes the highest gain, without those safeguards.
    max_depth : int, default=None
        The greatest depth to which the tree is grown, before any pruning.
    min_samples_branch : int, default=None
        A test needs two branches with this many rows. None is 2 for "gain_ratio", and 1 for
        "information_gain".
    prune : bool, default=True
        Replace each subtree by a leaf or by its largest branch, unless that raises a pessimistic
        estimate of its errors.
    confidence : float in (0, 0.5], default=0.25
        The chance that a leaf's error rate exceeds that estimate. Lower values prune more.
    subtree_raising : bool, default=True
        Whether pruning may replace a subtree by its largest branch.
    categorical_features : "auto", "from_dtype", array-like or None, default="auto"
        "auto" takes every column that holds anything but real numbers, and those of a categorical
        dtype. "from_dtype" takes only the latter. An array is a mask, indices or names.

    Attributes
    ----------
    classes_, n_classes_, n_features_in_, feature_names_in_
        As for `DecisionTreeClassifier`.
    categories_ : list
        By feature, its sorted categories, or None if it is numeric.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the entropy that the tree's tests remove.
    tree_ : MultiwayTree
        The nodes, as arrays.

    Examples
    --------
    >>> X = [["red", 1.0], ["red", 2.0], ["green", 1.5], ["green", None]]
    >>> tree = MultiwayTreeClassifier().fit(X, ["stop", "stop", "go", "go"])
    >>> tree.predict_proba([["red", 9.0], ["amber", 1.0]]).tolist()
    [[0.0, 1.0], [0.5, 0.5]]
    """

    replicate_capabilities = CAPABILITIES

    # Labels are all that boosting reads. Probabilities agree to rounding.
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "criterion": [StrOptions({"gain_ratio", "information_gain"})],
        "max_depth": [Interval(numbers.Integral, 1, None, closed="left"), None],
        "min_samples_branch": [Interval(numbers.Integral, 1, None, closed="left"), None],
        "prune": ["boolean"],
        "confidence": [Interval(numbers.Real, 0, 0.5, closed="right")],
        "subtree_raising": ["boolean"],
        "categorical_features": ["array-like", StrOptions({"auto", "from_dtype"}), None],
    }

    categories_: Categories

    def __init__(
        self,
        *,
        criterion: str = "gain_ratio",
        max_depth: int | None = None,
        min_samples_branch: int | None = None,
        prune: bool = True,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        categorical_features: Any = "auto",
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_branch = min_samples_branch
        self.prune = prune
        self.confidence = confidence
        self.subtree_raising = subtree_raising
        self.categorical_features = categorical_features

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree, and prune it.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            Numbers and categories. None and NaN are missing.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights count as rows, so whole ones equal repeated rows, and 0 leaves a row out. If the
            others average less than 1, as in boosting, they are scaled up to average 1.

        Returns
        -------
        self
        """
        X, labels = self._read_training_data(X, y)
        weights, counts = check_weights(sample_weight, X), np.ones(len(X), np.uint32)
        table = rank_table(X, self.categories_, Workers(1))
        totals = counts if weights is None else weights
        (self.tree_,) = MultiwayBuilder(table, labels, self.n_classes_, totals, counts).build(
            [self]
        )
        return self

    def _read_training_data(self, X: Any, y: Any) -> tuple[Array, Indices]:
        """Record the features and the classes, and return both encoded."""
        X = read_table(self, X, reset=True)
        self.classes_, labels = check_labels(self, y, len(X))
        self.n_classes_ = len(self.classes_)
        return X, labels

    def _encode(self, X: Any) -> Floats:
        return readonly(read_table(self, X, reset=False), np.float64)

    def predict_proba(self, X: Any) -> Floats:
        """Return the class shares of each row's leaf, or their mean if it reaches several.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        check_is_fitted(self, "tree_")
        return self.tree_.predict(self._encode(X))

    def predict(self, X: Any) -> Array:
        """Predict each row's most probable class. The first wins a tie.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels

    def to_sklearn(self, *, approximate: bool = False) -> Any:
        """Raise a ValueError: scikit-learn has no such model.

        Parameters
        ----------
        approximate : bool, default=False
            Accepted, as for the other trees.
        """
        raise ValueError(
            "scikit-learn has only binary trees, which send a row down one branch. Use "
            "DecisionTreeClassifier(categorical_features=...) for a tree that converts."
        )

    def get_depth(self) -> int:
        """Return the greatest number of tests between the root and a leaf."""
        check_is_fitted(self, "tree_")
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves. A category that no row brought to a node has none."""
        check_is_fitted(self, "tree_")
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the information that the splits gain."""
        check_is_fitted(self, "tree_")
        return self.tree_.compute_feature_importances()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
