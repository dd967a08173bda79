"""Exact drop-in replacements for the trees of `sklearn.tree`, C4.5, and ways to read a tree."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn._compat.twins import pair_with_namesakes
from fastlearn.tree.cart._classes import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.cart._structure import Tree
from fastlearn.tree.export._conditions import Condition
from fastlearn.tree.export._plot import plot_tree
from fastlearn.tree.export._rules import Rule, Rules, export_rules
from fastlearn.tree.multiway._classes import MultiwayTreeClassifier
from fastlearn.tree.multiway._information import entropy, information_gain
from fastlearn.tree.multiway._structure import MultiwayTree

__all__ = [
    "Condition",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "MultiwayTree",
    "MultiwayTreeClassifier",
    "Rule",
    "Rules",
    "Tree",
    "entropy",
    "export_rules",
    "information_gain",
    "plot_tree",
]
publish(__name__)
pair_with_namesakes(__name__)
__getattr__ = borrow_names(__name__)
