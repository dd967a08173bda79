"""Linear models, as drop-in replacements for the estimators of `sklearn.linear_model`."""

from fastlearn._compat.public_names import publish
from fastlearn.linear_model._least_squares import LinearRegression
from fastlearn.linear_model._ridge import Ridge
from fastlearn.linear_model.logistic._estimator import LogisticRegression

__all__ = ["LinearRegression", "LogisticRegression", "Ridge"]
publish(__name__)
