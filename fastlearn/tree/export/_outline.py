"""One description of every kind of fitted tree, from which rules and pictures are made."""

import abc
import copy
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from fastlearn.tree.cart._classes import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.export._conditions import Condition
from fastlearn.tree.multiway._classes import MultiwayTreeClassifier
from fastlearn_kernels.arrays import Array, Floats
from fastlearn_kernels.tree.layout import LEAF

_MAJORITY_NOTE = (
    "A missing number goes the way of more training rows, or to the higher side in a tie."
)
_SHARING_NOTE = "A missing value takes every branch of its test, in proportion to their support."


class Node(NamedTuple):
    position: int  # in the arrays of `tree_`
    # A leaf for the categories that no training row brought to that node, which answers for them.
    is_empty: bool = False


class Branch(NamedTuple):
    condition: Condition
    child: Node


class Outline(abc.ABC):
    """Arrays are by node. Branches are made on demand, since a picture may need only a few."""

    criterion: str
    values: Floats  # [node, output, class]
    weights: Floats
    n_samples: Array
    notes: tuple[str, ...] = ()  # on missing values, where the conditions do not speak of them

    def __init__(self, estimator: Any, feature_names: Any, class_names: Any) -> None:
        # A tree that has handed out its arrays expects edits, and predicts more slowly from then on.
        self._tree = tree = copy.copy(estimator.tree_)
        self._categories = [
            None if each is None else tuple(each.tolist())
            for each in estimator.categories_ or [None] * tree.n_features
        ]
        self.feature_names = _feature_names(estimator, feature_names)
        self.classes = _classes(estimator, class_names)  # by output, and empty for a regressor
        self.impurities: Floats = tree.impurity

    @abc.abstractmethod
    def branches(self, node: Node) -> list[Branch]:
        """Return the outcomes of a node's test, or none for a leaf."""

    def prediction(self, node: Node) -> list[Any]:
        """Return a class or a number for each output."""
        values = self.values[node.position]
        if not self.classes:
            return [float(each) for each in values[:, 0]]
        return [names[at] for names, at in zip(self.classes, values.argmax(axis=1), strict=True)]

    def rows(self, node: Node) -> tuple[float, float]:
        """Return the training rows that reach a node, and their share of the weight."""
        if node.is_empty:
            return 0, 0.0
        share = self.weights[node.position] / self.weights[0]
        return self.n_samples[node.position].item(), float(share)

    @functools.cached_property
    def value_ranges(self) -> list[float]:
        """For each output of a regressor, how far its values differ, or infinity if they do not."""
        return [float(each) or math.inf for each in np.ptp(self.values[:, :, 0], axis=0)]

    def _condition(self, feature: int, **parts: Any) -> Condition:
        known = self._categories[feature] or ()
        return Condition(feature, self.feature_names[feature], _all_categories=known, **parts)

    def _among(self, feature: int, codes: Array, *, missing: bool = False) -> Condition:
        known = self._categories[feature] or ()
        categories = tuple(map(known.__getitem__, codes.tolist()))
        return self._condition(feature, categories=categories, missing=missing)


class _Binary(Outline):
    def __init__(self, estimator: Any, names: tuple[Any, Any], show_missing: bool | None) -> None:
        super().__init__(estimator, *names)
        tree = self._tree
        self.criterion, self.values = estimator.criterion, tree.value
        self.weights, self.n_samples = tree.weighted_n_node_samples, tree.n_node_samples
        self._show_missing = _has_learnt_gaps(tree) if show_missing is None else show_missing
        if show_missing is None and not self._show_missing and (tree.split_kind == 0).any():
            self.notes = (_MAJORITY_NOTE,)

    def branches(self, node: Node) -> list[Branch]:
        tree, at = self._tree, node.position
        if tree.children_left[at] == LEAF:
            return []
        feature, threshold = int(tree.feature[at]), float(tree.threshold[at])
        missing_left, known = bool(tree.missing_go_to_left[at]), self._categories[feature]
        if known is None:
            side = functools.partial(self._condition, feature, _mentions_missing=self._show_missing)
            left = side(upper=threshold, missing=missing_left)
            right = side(lower=threshold, missing=not missing_left)
        else:
            codes = tree.listed_categories(at)
            listed = self._among(feature, codes)
            others = self._among(feature, np.delete(np.arange(len(known)), codes), missing=True)
            left, right = (others, listed) if missing_left else (listed, others)
        children = Node(int(tree.children_left[at])), Node(int(tree.children_right[at]))
        return list(map(Branch, (left, right), children))


def _has_learnt_gaps(tree: Any) -> bool:
    """Say whether some test does not simply send missing numbers the way of more rows."""
    cuts = np.flatnonzero(tree.split_kind == 0)
    n_left = tree.n_node_samples[tree.children_left[cuts]]
    n_right = tree.n_node_samples[tree.children_right[cuts]]
    is_learnt = (tree.missing_go_to_left[cuts] != 0) != (n_left > n_right)
    return bool(is_learnt.any() or np.isinf(tree.threshold[cuts]).any())


class _Multiway(Outline):
    criterion = "entropy"

    def __init__(self, estimator: Any, names: tuple[Any, Any], show_missing: bool | None) -> None:
        super().__init__(estimator, *names)
        tree = self._tree
        self.values, self.weights, self.n_samples = tree.value[:, None], tree.weight, tree.weight
        if tree.had_missing if show_missing is None else show_missing:
            self.notes = (_SHARING_NOTE,)

    def branches(self, node: Node) -> list[Branch]:
        tree, at = self._tree, node.position
        if node.is_empty or tree.n_children[at] == 0:
            return []
        feature, threshold = int(tree.feature[at]), float(tree.threshold[at])
        first = int(tree.first_child[at])
        if not math.isnan(threshold):
            return [
                Branch(self._condition(feature, upper=threshold), Node(first)),
                Branch(self._condition(feature, lower=threshold), Node(first + 1)),
            ]
        codes = tree.category[first : first + tree.n_children[at]]
        branches = [
            Branch(self._among(feature, code), Node(child))
            for child, code in enumerate(codes[:, None], first)
        ]
        if len(absent := np.setdiff1d(tree.seen_categories(feature), codes, assume_unique=True)):
            branches.append(Branch(self._among(feature, absent), Node(at, is_empty=True)))
        return branches


def outline_of(
    estimator: Any, feature_names: Any, class_names: Any, show_missing: bool | None
) -> Outline:
    """Describe a fitted tree. The other arguments are those of `export_rules`."""
    is_multiway = isinstance(estimator, MultiwayTreeClassifier)
    if not (is_multiway or isinstance(estimator, DecisionTreeClassifier | DecisionTreeRegressor)):
        kind = type(estimator)
        raise TypeError(
            f"Expected a tree from fastlearn.tree, got {kind.__module__}.{kind.__name__}. For an "
            "ensemble, pass one of its estimators_; for a pipeline, its last step."
        )
    check_is_fitted(estimator, "tree_")
    names = feature_names, class_names
    return (_Multiway if is_multiway else _Binary)(estimator, names, show_missing)


def _feature_names(estimator: Any, given: Any) -> list[str]:
    n_features = estimator.tree_.n_features
    names = getattr(estimator, "feature_names_in_", None) if given is None else given
    if names is None:
        return [f"x[{feature}]" for feature in range(n_features)]
    return [str(name) for name in _as_list(names, n_features, "feature_names", "features")]


def _classes(estimator: Any, given: Any) -> list[list[Any]]:
    is_given = given is not None and not isinstance(given, bool)
    if not is_classifier(estimator):
        if is_given:
            raise ValueError("class_names was given, but the tree is a regressor.")
        return []
    n_outputs = getattr(estimator, "n_outputs_", 1)
    own = [estimator.classes_] if n_outputs == 1 else estimator.classes_
    if not is_given:
        return [classes.tolist() for classes in own]
    by_output = [given] if n_outputs == 1 else _as_list(given, n_outputs, "class_names", "outputs")
    return [
        _as_list(names, len(classes), "class_names", "classes")
        for names, classes in zip(by_output, own, strict=True)
    ]


def _as_list(names: Any, size: int, parameter: str, things: str) -> list[Any]:
    if isinstance(names, str | dict | set) or not np.iterable(names):
        raise TypeError(f"{parameter} must be a list, with an entry for each of the {things}.")
    listed = [each.item() if isinstance(each, np.generic) else each for each in names]
    if len(listed) != size:
        raise ValueError(f"{parameter} has {len(listed)} entries, but there are {size} {things}.")
    return listed
