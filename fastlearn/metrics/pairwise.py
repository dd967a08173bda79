"""Distance and Gram matrices, as drop-in replacements for those of `sklearn.metrics.pairwise`."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn.metrics._distances import euclidean_distances, pairwise_distances
from fastlearn.metrics._kernels import linear_kernel, polynomial_kernel, rbf_kernel, sigmoid_kernel

__all__ = [
    "euclidean_distances",
    "linear_kernel",
    "pairwise_distances",
    "polynomial_kernel",
    "rbf_kernel",
    "sigmoid_kernel",
]
publish(__name__)
__getattr__ = borrow_names(__name__)
