"""Fast bias/variance studies, and exact drop-in replacements for scikit-learn's learners."""

import importlib
from typing import TYPE_CHECKING, Any

from fastlearn._compat import borrowed_names as _borrowed_names
from fastlearn._compat import import_hooks as _import_hooks
from fastlearn._compat import release_modules as _release_modules
from fastlearn._version import __version__

if TYPE_CHECKING:
    from fastlearn._compat.accelerate import accelerate
    from fastlearn._conversion._models import to_sklearn
    from fastlearn.patched._switch import patch_sklearn, unpatch_sklearn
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
    "patch_sklearn",
    "run_study",
    "to_sklearn",
    "unpatch_sklearn",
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
# Where the public names are that are not the study's.
_HOMES = {
    "accelerate": "_compat.accelerate",
    "patch_sklearn": "patched._switch",
    "to_sklearn": "_conversion._models",
    "unpatch_sklearn": "patched._switch",
}

_release_modules.install()
_borrowed_names.install()
_import_hooks.install()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `fastlearn --help` does not wait for scikit-learn and Numba.
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'study')}"), name)
    return _borrowed_names.borrow(__name__, name)


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]


def load_ipython_extension(_: Any) -> None:
    """`%load_ext fastlearn` calls this."""
    __getattr__("patch_sklearn")()


def unload_ipython_extension(_: Any) -> None:
    """`%unload_ext fastlearn` calls this."""
    __getattr__("unpatch_sklearn")()
