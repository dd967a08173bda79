"""Fast bias/variance studies, and exact drop-in replacements for scikit-learn's learners."""

import importlib
from typing import TYPE_CHECKING, Any

from fastlearn._compat import release_modules as _release_modules
from fastlearn._version import __version__

if TYPE_CHECKING:
    from fastlearn._compat.accelerate import accelerate
    from fastlearn.study import (
        Decomposition,
        Study,
        bias_variance,
        decompose,
        load_study,
        run_study,
    )

__all__ = [
    "Decomposition",
    "Study",
    "__version__",
    "accelerate",
    "bias_variance",
    "decompose",
    "load_study",
    "run_study",
]

_SUBPACKAGES = (
    "ensemble",
    "evaluate",
    "linear_model",
    "metrics",
    "naive_bayes",
    "neighbors",
    "plots",
    "preprocessing",
    "replicates",
    "sources",
    "stats",
    "study",
    "svm",
    "tree",
)


_release_modules.install()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `fastlearn --help` does not wait for scikit-learn and Numba.
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        module = "_compat.accelerate" if name == "accelerate" else "study"
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
