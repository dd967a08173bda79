"""Random forests and extremely randomised trees."""

from typing import Any, ClassVar

import sklearn.ensemble

from fastlearn.ensemble._forest_base import ForestClassifier, ForestRegressor
from fastlearn.ensemble._forest_pool import CAPABILITIES
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.cart._features import TreeFeatures


class RandomForestClassifier(ForestClassifier, sklearn.ensemble.RandomForestClassifier):
    """A random forest of exact trees: a faster `sklearn.ensemble.RandomForestClassifier`.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `fastlearn.tree.DecisionTreeClassifier`. A row drawn twice is one row of weight 2.
    max_leaf_nodes, min_impurity_decrease, ccp_alpha, monotonic_cst, categorical_features
        As for `fastlearn.tree.DecisionTreeClassifier`.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        How many features each node draws to choose from.
    bootstrap : bool, default=True
        Grow each tree on rows drawn with replacement.
    max_samples : int or float, default=None
        How many rows to draw, as a number or a fraction. By default, as many as there are.
    oob_score : bool or callable, default=False
        Score each row by the trees that did not draw it: by accuracy, or by `metric(y, predicted)`.
    class_weight : dict, list of dict, "balanced" or "balanced_subsample", default=None
        Weights by class, multiplied with `sample_weight`. The last balances each tree's own rows.
    warm_start : bool, default=False
        Keep the trees of the last fit, and add to them.
    random_state : int, RandomState or None, default=None
        Seeds the draws. With an integer, a larger forest starts with the trees of a smaller one.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The forest does not depend on it.
    verbose : int, default=0
        1 prints a line when the fit ends, and 2 a line for each tree.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees. Their classes are positions in `classes_`.
    oob_score_, oob_decision_function_
        With `oob_score`. A row that every tree drew has NaN, and is left out of the score.
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, estimator_
        As in scikit-learn.
    feature_importances_, estimators_samples_, is_categorical_
        As in scikit-learn.
    categories_ : list or None
        By feature, its sorted categories or None.
    """

    replicate_capabilities = CAPABILITIES

    _splitter = "best"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.ensemble.RandomForestClassifier._parameter_constraints,
        **TreeFeatures._feature_constraints,
        "criterion": DecisionTreeClassifier._parameter_constraints["criterion"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class RandomForestRegressor(ForestRegressor, sklearn.ensemble.RandomForestRegressor):
    """A random forest of exact trees: a faster `sklearn.ensemble.RandomForestRegressor`.

    The attributes are those of `RandomForestClassifier`, less those about classes, and with
    `oob_prediction_` for `oob_decision_function_`.

    Parameters
    ----------
    criterion : str, default="squared_error"
        As for `fastlearn.tree.DecisionTreeRegressor`.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        How many features each node draws to choose from.
    oob_score : bool or callable, default=False
        Score each row by the trees that did not draw it: by R², or by `metric(y, predicted)`.
    n_estimators, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `RandomForestClassifier`.
    max_leaf_nodes, min_impurity_decrease, bootstrap, n_jobs, random_state, verbose, warm_start
        As for `RandomForestClassifier`.
    ccp_alpha, max_samples, monotonic_cst, categorical_features
        As for `RandomForestClassifier`.
    """

    replicate_capabilities = CAPABILITIES

    _splitter = "best"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.ensemble.RandomForestRegressor._parameter_constraints,
        **TreeFeatures._feature_constraints,
        "criterion": DecisionTreeRegressor._parameter_constraints["criterion"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesClassifier(ForestClassifier, sklearn.ensemble.ExtraTreesClassifier):
    """Extremely randomised trees: a faster `sklearn.ensemble.ExtraTreesClassifier`.

    Each node tries one random threshold, or one random set of categories, for each of its features.
    The attributes are those of `RandomForestClassifier`.

    Parameters
    ----------
    bootstrap : bool, default=False
        Grow each tree on rows drawn with replacement.
    n_estimators, criterion, max_depth, min_samples_split, min_samples_leaf
        As for `RandomForestClassifier`.
    min_weight_fraction_leaf, max_features, max_leaf_nodes, min_impurity_decrease, oob_score
        As for `RandomForestClassifier`.
    n_jobs, random_state, verbose, warm_start, class_weight, ccp_alpha, max_samples, monotonic_cst
        As for `RandomForestClassifier`.
    categorical_features
        As for `RandomForestClassifier`.
    """

    replicate_capabilities = CAPABILITIES

    _splitter = "random"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.ensemble.ExtraTreesClassifier._parameter_constraints,
        **TreeFeatures._feature_constraints,
        "criterion": DecisionTreeClassifier._parameter_constraints["criterion"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class ExtraTreesRegressor(ForestRegressor, sklearn.ensemble.ExtraTreesRegressor):
    """Extremely randomised trees: a faster `sklearn.ensemble.ExtraTreesRegressor`.

    Each node tries one random threshold, or one random set of categories, for each of its features.
    The attributes are those of `RandomForestRegressor`.

    Parameters
    ----------
    bootstrap : bool, default=False
        Grow each tree on rows drawn with replacement.
    n_estimators, criterion, max_depth, min_samples_split, min_samples_leaf
        As for `RandomForestRegressor`.
    min_weight_fraction_leaf, max_features, max_leaf_nodes, min_impurity_decrease, oob_score
        As for `RandomForestRegressor`.
    n_jobs, random_state, verbose, warm_start, ccp_alpha, max_samples, monotonic_cst
        As for `RandomForestRegressor`.
    categorical_features
        As for `RandomForestRegressor`.
    """

    replicate_capabilities = CAPABILITIES

    _splitter = "random"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.ensemble.ExtraTreesRegressor._parameter_constraints,
        **TreeFeatures._feature_constraints,
        "criterion": DecisionTreeRegressor._parameter_constraints["criterion"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())
