"""Forests, bagging and boosting, as drop-in replacements for those of `sklearn.ensemble`."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn._compat.twins import pair_with_namesakes
from fastlearn.ensemble._adaboost import AdaBoostClassifier, AdaBoostRegressor
from fastlearn.ensemble._bagging import BaggingClassifier, BaggingRegressor
from fastlearn.ensemble._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fastlearn.ensemble.gradient._classes import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
publish(__name__)
pair_with_namesakes(__name__)
__getattr__ = borrow_names(__name__)
