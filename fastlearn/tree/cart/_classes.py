"""The decision tree estimators.

They subclass their namesakes because the ecosystem checks `isinstance`, and run none of their
fitting or prediction code.
"""

import dataclasses
import numbers
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.tree
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import StrOptions
from fastlearn._data.columns import count_categories
from fastlearn._data.scoring import RegressorMixin
from fastlearn._data.seeds import as_seed
from fastlearn._parallel.threads import Workers
from fastlearn.replicates import Replicate
from fastlearn.tree.cart._builder import TreeBuilder
from fastlearn.tree.cart._conversion import convert_tree
from fastlearn.tree.cart._features import TreeFeatures
from fastlearn.tree.cart._pool import CAPABILITIES
from fastlearn.tree.cart._prediction import leaf_predictions, leaf_shares
from fastlearn.tree.cart._pruning import pruning_path
from fastlearn.tree.cart._ranking import rank_features
from fastlearn.tree.cart._structure import Tree
from fastlearn.tree.cart._training import Training
from fastlearn_kernels.arrays import Array, Floats, Ints

# A tree of fewer cells than this is grown before threads have repaid their start.
_THREADED_CELLS = 2**18


class _DecisionTree(TreeFeatures):
    """What the classifier and the regressor share."""

    n_jobs: int | None
    random_state: Any
    tree_: Tree

    def _fit_tree(self, X: Any, y: Any, sample_weight: Any) -> None:
        X = self._check_features(X, reset=True)
        training = Training(self, X, y, sample_weight)
        training.check_categorical(self.is_categorical_)
        with Workers(self.n_jobs, worthwhile=X.size >= _THREADED_CELLS) as workers:
            builder = TreeBuilder(training, rank_features(X, workers, self.is_categorical_))
            whole = Replicate(np.ones(X.shape[0], np.uint32), 0)
            self._adopt(training, builder.grow(whole, as_seed(self.random_state)))

    def _adopt(self, training: Training, tree: Tree) -> None:
        """Set the fitted attributes, other than those of the features."""
        self.tree_ = tree
        self.n_outputs_ = training.n_outputs
        self.max_features_ = training.max_features
        if self.categories_ is not None:
            self.tree_._category_counts = count_categories(self.categories_)

    def _validate_X_predict(self, X: Any, check_input: bool) -> Any:
        check_is_fitted(self, "tree_")
        is_plain = not check_input and self.categories_ is None
        return X if is_plain else self._check_features(X, reset=False)

    def to_sklearn(self, *, approximate: bool = False) -> Any:
        """Return this fitted tree as scikit-learn's own estimator, for tools such as shap.

        Parameters
        ----------
        approximate : bool, default=False
            Accept splits between values that are equal once scikit-learn has made them float32.

        Raises
        ------
        ValueError
            If scikit-learn cannot express the tree.
        """
        check_is_fitted(self, "tree_")
        return convert_tree(self, approximate, getattr(self, "feature_names_in_", None))

    def apply(self, X: Any, check_input: bool = True) -> Ints:
        """Return the index of the leaf that each row reaches.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. A dense X may hold NaN.
        check_input : bool, default=True
            If False, only the shape of X is checked.

        Returns
        -------
        ndarray of shape (n_samples,)
            Indices into the arrays of `tree_`.
        """
        X = self._validate_X_predict(X, check_input)
        return self.tree_.apply(X, n_jobs=self.n_jobs)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return the nodes that each row passes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. A dense X may hold NaN.
        check_input : bool, default=True
            If False, only the shape of X is checked.

        Returns
        -------
        sparse matrix of shape (n_samples, n_nodes)
            One where a row passes a node.
        """
        X = self._validate_X_predict(X, check_input)
        return self.tree_.decision_path(X, n_jobs=self.n_jobs)

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Predict each row's class or value.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. A dense X may hold NaN.
        check_input : bool, default=True
            If False, only the shape of X is checked.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        """
        leaves = self.apply(X, check_input)
        return leaf_predictions(self.tree_.value, leaves, self._classes_by_output())

    def _classes_by_output(self) -> list[Array]:
        return []

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree, and return the steps of its minimal cost-complexity pruning.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        Bunch
            `ccp_alphas`, the values at which a subtree collapses, and `impurities`, the total
            impurity of the leaves at each.
        """
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight=sample_weight)
        unpruned.tree_._require_impurities()
        alphas, impurities = pruning_path(unpruned.tree_._nodes)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class DecisionTreeClassifier(_DecisionTree, sklearn.tree.DecisionTreeClassifier):
    """An exact CART classifier: a faster `sklearn.tree.DecisionTreeClassifier`.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits lower. The last two are the same.
    splitter : {"best", "random"}, default="best"
        Try every threshold of a feature, or one drawn at random.
    max_depth : int, default=None
        The greatest depth of a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split, as a number or a fraction.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf, as a number or a fraction.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features each node draws to choose from.
    random_state : int, RandomState or None, default=None
        Seeds the draws, and the choice between equally good splits.
    max_leaf_nodes : int, default=None
        Grow best-first, up to this many leaves.
    min_impurity_decrease : float, default=0.0
        The least weighted decrease in impurity for which a node is split.
    class_weight : dict, list of dict or "balanced", default=None
        Weights by class, multiplied with `sample_weight`.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning.
    monotonic_cst : array-like of {-1, 0, 1}, default=None
        By feature, how the second class's probability must move. For two classes and one output.
    categorical_features : array-like of {bool, int, str}, "from_dtype" or None, default=None
        The features to split into two sets of categories: a mask, positions, names, or the columns
        of a frame that have a categorical dtype. They may hold text. An unseen category is missing.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The tree does not depend on it.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, max_features_, n_features_in_, feature_names_in_
        As in scikit-learn.
    is_categorical_ : ndarray of shape (n_features,) or None
        Which features are categorical, if any is.
    categories_ : list or None
        By feature, its sorted categories or None.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the decrease in impurity.
    tree_ : Tree
        The nodes, with the attributes of scikit-learn's tree structure.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.tree.DecisionTreeClassifier._parameter_constraints,
        "criterion": [StrOptions({"gini", "entropy", "log_loss"})],
        **TreeFeatures._feature_constraints,
        "n_jobs": [numbers.Integral, None],
    }

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            criterion=criterion,
            splitter=splitter,
            max_depth=max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_features=max_features,
            random_state=random_state,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=min_impurity_decrease,
            class_weight=class_weight,
            ccp_alpha=ccp_alpha,
            monotonic_cst=monotonic_cst,
        )
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. A dense X may hold NaN.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A row of weight 0 is left out.
        check_input : bool, default=True
            A tuning hint in scikit-learn. Here the training data is always checked.

        Returns
        -------
        self
        """
        self._fit_tree(X, y, sample_weight)
        return self

    def _adopt(self, training: Training, tree: Tree) -> None:
        super()._adopt(training, tree)
        single = training.n_outputs == 1
        self.classes_: Any = training.classes[0] if single else training.classes
        self.n_classes_: Any = tree.n_classes[0] if single else tree.n_classes

    def predict_proba(self, X: Any, check_input: bool = True) -> Floats | list[Floats]:
        """Return the weighted share of each class in each row's leaf.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. A dense X may hold NaN.
        check_input : bool, default=True
            If False, only the shape of X is checked.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or a list of them for several outputs
            Columns follow `classes_`.
        """
        leaves = self.apply(X, check_input)
        shares = leaf_shares(self.tree_, leaves)
        return shares[0] if self.n_outputs_ == 1 else shares

    def predict_log_proba(self, X: Any) -> Floats | list[Floats]:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        shares = self.predict_proba(X)
        return [np.log(each) for each in shares] if isinstance(shares, list) else np.log(shares)

    def _classes_by_output(self) -> list[Array]:
        return [self.classes_] if self.n_outputs_ == 1 else list(self.classes_)


class DecisionTreeRegressor(_DecisionTree, RegressorMixin, sklearn.tree.DecisionTreeRegressor):
    """An exact CART regressor: a faster `sklearn.tree.DecisionTreeRegressor`.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The loss that splits lower. Leaves predict the median under absolute error, else the mean.
    splitter, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `DecisionTreeClassifier`.
    max_features, random_state, max_leaf_nodes, min_impurity_decrease, ccp_alpha, n_jobs
        As for `DecisionTreeClassifier`.
    categorical_features
        As for `DecisionTreeClassifier`, but not under absolute error.
    monotonic_cst : array-like of {-1, 0, 1}, default=None
        By feature, how the prediction must move. For one output.

    Attributes
    ----------
    n_outputs_, max_features_, n_features_in_, feature_names_in_, feature_importances_, tree_
        As for `DecisionTreeClassifier`.
    is_categorical_, categories_
        As for `DecisionTreeClassifier`.
    """

    replicate_capabilities = dataclasses.replace(CAPABILITIES, takes_targets=True)

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.tree.DecisionTreeRegressor._parameter_constraints,
        "criterion": [StrOptions({"squared_error", "absolute_error", "poisson"})],
        **TreeFeatures._feature_constraints,
        "n_jobs": [numbers.Integral, None],
    }

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            criterion=criterion,
            splitter=splitter,
            max_depth=max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=min_samples_leaf,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            max_features=max_features,
            random_state=random_state,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=min_impurity_decrease,
            ccp_alpha=ccp_alpha,
            monotonic_cst=monotonic_cst,
        )
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X, sample_weight, check_input
            As for `DecisionTreeClassifier.fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.

        Returns
        -------
        self
        """
        self._fit_tree(X, y, sample_weight)
        return self

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        means = np.zeros(len(grid))
        self.tree_.compute_partial_dependence(grid, target_features, means)
        return means
