"""Distances between rows, as drop-in replacements for those of `sklearn.metrics`."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn.metrics.pairwise import euclidean_distances, pairwise_distances

__all__ = ["euclidean_distances", "pairwise_distances"]
__getattr__ = borrow_names(__name__)
