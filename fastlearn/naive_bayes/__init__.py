"""Naive Bayes classifiers."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn._compat.twins import pair_with_namesakes
from fastlearn.naive_bayes._categorical import CategoricalNB
from fastlearn.naive_bayes._gaussian import GaussianNB
from fastlearn.naive_bayes._mixed import MixedNB

__all__ = ["CategoricalNB", "GaussianNB", "MixedNB"]
publish(__name__)
pair_with_namesakes(__name__)
__getattr__ = borrow_names(__name__)
