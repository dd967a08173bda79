"""Naive Bayes classifiers."""

from fastlearn._compat.public_names import publish
from fastlearn.naive_bayes._categorical import CategoricalNB
from fastlearn.naive_bayes._gaussian import GaussianNB
from fastlearn.naive_bayes._mixed import MixedNB

__all__ = ["CategoricalNB", "GaussianNB", "MixedNB"]
publish(__name__)
