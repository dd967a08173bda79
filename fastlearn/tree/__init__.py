"""Exact drop-in replacements for the trees of `sklearn.tree`, C4.5, and ways to read a tree."""

from fastlearn.tree._classes import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree._information import entropy, information_gain
from fastlearn.tree._multiway import MultiwayTreeClassifier
from fastlearn.tree._plot import plot_tree
from fastlearn.tree._rules import export_rules

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "MultiwayTreeClassifier",
    "entropy",
    "export_rules",
    "information_gain",
    "plot_tree",
]
