"""Warnings that point at the user's own line."""

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from typing import Any

# scikit-learn's wrappers, which check parameters, stand between our functions and their callers.
_NOT_THE_USER = ("fastlearn.", "sklearn.base", "sklearn.utils._param_validation")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Python shows a warning once for each line that it is laid to, so that must not be one of ours."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_NOT_THE_USER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextlib.contextmanager
def ignoring_warnings() -> Iterator[None]:
    """Unlike two overlapping `catch_warnings` on different threads, this leaves no filter behind."""
    filters: Any = warnings.filters
    filters.insert(0, ignore := ("ignore", None, Warning, None, 0))
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # the filters were reset meanwhile
            filters.remove(ignore)
