"""Exact decision trees, as drop-in replacements for those of `sklearn.tree`."""

from fastlearn.tree._classes import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor"]
