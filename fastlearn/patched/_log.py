"""The verbose mode, which says once for each kind of fit whose code ran it."""

import contextlib
import contextvars
import re
import sys
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator

from fastlearn._compat.twins import NAMESAKES, is_ours

_validate_params = BaseEstimator._validate_params
_is_watched = contextvars.ContextVar("is_watched", default=True)
_told: set[str] = set()


def set_verbose(verbose: bool) -> None:
    """Every `fit` of scikit-learn's first checks its parameters, so that is where to watch."""
    BaseEstimator._validate_params = _validate_and_tell if verbose else _validate_params
    _told.clear()


def tell(message: str) -> None:
    if BaseEstimator._validate_params is not _validate_and_tell:
        return
    kind = re.sub(r"\d\w*", "", message)  # a reason may hold a count or an address
    if kind not in _told:
        _told.add(kind)
        print(f"fastlearn: {message}", file=sys.stderr)


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """For a fit whose caller knows better why it runs on scikit-learn."""
    token = _is_watched.set(False)
    try:
        yield
    finally:
        _is_watched.reset(token)


def _validate_and_tell(estimator: Any) -> None:
    _validate_params(estimator)
    learner = type(estimator)
    if is_ours(estimator) or not _is_watched.get():
        return
    if learner in NAMESAKES.values():
        reason = "it was not made through a patched name"
    elif issubclass(learner, tuple(NAMESAKES.values())):
        reason = "a subclass keeps scikit-learn's code"
    else:
        reason = "fastlearn has no twin of it"
    tell(f"{learner.__name__} ran on scikit-learn, since {reason}.")
