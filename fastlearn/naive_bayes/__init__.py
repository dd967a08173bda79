"""Naive Bayes classifiers."""

from fastlearn.naive_bayes._categorical import CategoricalNB
from fastlearn.naive_bayes._gaussian import GaussianNB
from fastlearn.naive_bayes._mixed import MixedNB

__all__ = ["CategoricalNB", "GaussianNB", "MixedNB"]
