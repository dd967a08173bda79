"""The Gram matrices of the usual kernels."""

import math
import numbers
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn.metrics._matrix import allocate, check_pair, fill_in_blocks
from fastlearn.metrics._products import Products
from fastlearn.metrics._rows import densified
from fastlearn_kernels.arrays import Array
from fastlearn_kernels.distances.functions import Gaussian, Polynomial, Scaled, Sigmoid


def kernel_function(name: str, gamma: float, coef0: float, degree: float) -> Any:
    """Return the function from a kernel's argument to its value."""
    if name == "rbf":
        return Gaussian(float(gamma))
    if name == "poly":
        return Polynomial(float(gamma), float(coef0), float(degree))
    return Sigmoid(float(gamma), float(coef0)) if name == "sigmoid" else Scaled(1.0)


def _gram(
    name: str, X: Any, Y: Any, n_jobs: int | None, gamma: Any = 1, coef0: Any = 0, degree: Any = 1
) -> Array:
    X, Y = check_pair(X, Y)
    gamma = 1 / X.shape[1] if gamma is None else gamma
    for label, value, least in (
        ("gamma", gamma, 0),
        ("coef0", coef0, -math.inf),
        ("degree", degree, 0),
    ):
        if not isinstance(value, numbers.Real) or not math.isfinite(value) or float(value) < least:
            bound = "" if least else ", not negative"
            raise ValueError(f"{label} must be a finite number{bound}; got {value!r}.")
    out, function = allocate(X, Y), kernel_function(name, gamma, coef0, degree)
    products = Products.for_kernel(name, densified(Y).astype(np.float64, copy=False))
    fill_in_blocks(
        lambda part: products.fill(function, X[part], out[part]), out, X.shape[1], n_jobs
    )
    return out


def rbf_kernel(
    X: Any, Y: Any = None, gamma: float | None = None, *, n_jobs: int | None = None
) -> Array:
    """Return exp(−γ |x − y|²) for each row x of X and y of Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_x, n_features)
        The rows.
    Y : array-like or sparse matrix of shape (n_y, n_features), default=None
        The other rows; by default X.
    gamma : float, default=None
        γ; by default 1 / n_features.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        Computed in float64, and stored as float32 if both inputs are.
    """
    return _gram("rbf", X, Y, n_jobs, gamma)


def polynomial_kernel(
    X: Any,
    Y: Any = None,
    degree: float = 3,
    gamma: float | None = None,
    coef0: float = 1,
    *,
    n_jobs: int | None = None,
) -> Array:
    """Return (γ x·y + coef0) ** degree for each row x of X and y of Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_x, n_features)
    Y : array-like or sparse matrix of shape (n_y, n_features), default=None
        The other rows; by default X.
    degree : float, default=3
    gamma : float, default=None
        γ; by default 1 / n_features.
    coef0 : float, default=1
    n_jobs : int, default=None
        Threads. None uses every core that the process may use.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        Computed in float64, and stored as float32 if both inputs are.
    """
    return _gram("poly", X, Y, n_jobs, gamma, coef0, degree)


def sigmoid_kernel(
    X: Any,
    Y: Any = None,
    gamma: float | None = None,
    coef0: float = 1,
    *,
    n_jobs: int | None = None,
) -> Array:
    """Return tanh(γ x·y + coef0) for each row x of X and y of Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_x, n_features)
    Y : array-like or sparse matrix of shape (n_y, n_features), default=None
        The other rows; by default X.
    gamma : float, default=None
        γ; by default 1 / n_features.
    coef0 : float, default=1
    n_jobs : int, default=None
        Threads. None uses every core that the process may use.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        Computed in float64, and stored as float32 if both inputs are.
    """
    return _gram("sigmoid", X, Y, n_jobs, gamma, coef0)


def linear_kernel(
    X: Any, Y: Any = None, dense_output: bool = True, *, n_jobs: int | None = None
) -> Any:
    """Return x·y for each row x of X and y of Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_x, n_features)
    Y : array-like or sparse matrix of shape (n_y, n_features), default=None
        The other rows; by default X.
    dense_output : bool, default=True
        If False, sparse inputs give a sparse result.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        Computed in float64, and stored as float32 if both inputs are.
    """
    if not dense_output and sparse.issparse(X) and (Y is None or sparse.issparse(Y)):
        X, Y = check_pair(X, Y)
        return X @ Y.T
    return _gram("linear", X, Y, n_jobs)
