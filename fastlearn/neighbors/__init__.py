"""Exact nearest neighbours, as drop-in replacements for those of `sklearn.neighbors`."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn._compat.twins import pair_with_namesakes
from fastlearn.neighbors._classes import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.neighbors._cv import KNeighborsClassifierCV, KNeighborsRegressorCV
from fastlearn.neighbors._unsupervised import NearestNeighbors

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "KNeighborsRegressorCV",
    "NearestNeighbors",
]
publish(__name__)
pair_with_namesakes(__name__)
__getattr__ = borrow_names(__name__)
