"""Linear models, as drop-in replacements for the estimators of `sklearn.linear_model`."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn._compat.twins import pair_with_namesakes
from fastlearn.linear_model._least_squares import LinearRegression
from fastlearn.linear_model._ridge import Ridge
from fastlearn.linear_model.logistic._estimator import LogisticRegression

__all__ = ["LinearRegression", "LogisticRegression", "Ridge"]
publish(__name__)
pair_with_namesakes(__name__)
__getattr__ = borrow_names(__name__)
