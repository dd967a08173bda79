"""Warnings that point at the user's own line."""

import inspect
import warnings

# scikit-learn's wrappers, which check parameters, stand between our functions and their callers.
_NOT_THE_USER = ("fastlearn.", "sklearn.base", "sklearn.utils._param_validation")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Python shows a warning once for each line that it is laid to, so that must not be one of ours."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_NOT_THE_USER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
