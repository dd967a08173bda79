"""Least squares, as drop-in replacements for the estimators of `sklearn.linear_model`."""

from fastlearn._compat.public_names import publish
from fastlearn.linear_model._least_squares import LinearRegression
from fastlearn.linear_model._ridge import Ridge

__all__ = ["LinearRegression", "Ridge"]
publish(__name__)
