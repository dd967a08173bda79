"""Fast bias/variance studies, and exact drop-in replacements for scikit-learn's learners."""

import importlib
from typing import TYPE_CHECKING, Any

from fastlearn._version import __version__

if TYPE_CHECKING:
    from fastlearn.study import Decomposition, bias_variance, decompose

__all__ = ["Decomposition", "__version__", "bias_variance", "decompose"]

_SUBPACKAGES = ("ensemble", "metrics", "neighbors", "study", "svm", "tree")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `fastlearn --help` does not wait for scikit-learn and Numba.
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.study"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
