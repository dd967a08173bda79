"""Warnings that point at the user's own line."""

import inspect
import warnings


def warn(message: str) -> None:
    """Python shows a warning once for each line that it is laid to, so that must not be one of ours."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("fastlearn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
