"""Leave to scikit-learn a fit that a twin refuses."""

import functools
from collections.abc import Callable
from typing import Any

import sklearn

from fastlearn._conversion._learners import convert
from fastlearn._conversion._parameters import unfitted_namesake
from fastlearn.patched._log import tell, unwatched

_REFUSALS = (ValueError, TypeError, NotImplementedError, MemoryError)


def falling_back(method: Callable[..., Any]) -> Callable[..., Any]:
    """Return a twin's `fit` that, where the twin refuses, turns the estimator into its namesake."""

    @functools.wraps(method)
    def fit(estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
        name = type(estimator).__name__
        try:
            if sklearn.get_config()["array_api_dispatch"]:
                raise NotImplementedError("The array API is not supported.")
            fitted = method(estimator, *args, **kwargs)
        except _REFUSALS as refusal:
            reason = str(refusal)
            theirs = _successor(estimator, method.__name__)
            if theirs is None:
                raise
        else:
            tell(f"{name} ran on fastlearn.")
            return fitted

        before = type(estimator), vars(estimator)
        estimator.__class__, estimator.__dict__ = type(theirs), vars(theirs)
        try:
            with unwatched():
                fitted = getattr(estimator, method.__name__)(*args, **kwargs)
        except BaseException:
            estimator.__class__, estimator.__dict__ = before
            raise
        tell(f"{name} ran on scikit-learn, since fastlearn refused: {reason}")
        return fitted

    return fit


def _successor(estimator: Any, method: str) -> Any:
    """Return the namesake that goes on from where a twin is, or None if none can."""
    continues = method == "partial_fit" or getattr(estimator, "warm_start", False)
    try:
        theirs = convert(estimator, True) if continues else unfitted_namesake(estimator)
    except ValueError:
        return None
    params = estimator.get_params(deep=False)
    for name, value in vars(estimator).items():
        # What the program put there stays, and so does what a search will take away after the fit.
        if (name == name.strip("_") and name not in params) or name == "_parent_callback_ctx":
            setattr(theirs, name, value)
    return theirs
