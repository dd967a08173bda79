"""Make a changed import always work: a public name or module that we lack is scikit-learn's own."""

import functools
import importlib
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any


def borrow(module: str, name: str) -> Any:
    """Return what scikit-learn has under a name that one of our modules lacks."""
    if _is_public(name):
        theirs = importlib.import_module(_counterpart(module))
        if hasattr(theirs, name):
            return getattr(theirs, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def borrow_names(module: str) -> Callable[[str], Any]:
    """Return a module's `__getattr__`, and add scikit-learn's names to its `__all__`, for `import *`."""
    theirs = importlib.import_module(_counterpart(module))
    listed = vars(sys.modules[module]).setdefault("__all__", [])
    names = filter(_is_public, getattr(theirs, "__all__", vars(theirs)))
    listed += [name for name in names if name not in listed]
    return functools.partial(borrow, module)


def own_names(module: types.ModuleType) -> list[str]:
    """Return the public names of a subpackage that are not borrowed."""
    return [name for name in module.__all__ if name in vars(module)]


def _counterpart(module: str) -> str:
    return module.replace("fastlearn", "sklearn", 1)


def _is_public(name: str) -> bool:
    return not any(part.startswith("_") for part in name.split("."))


class _Finder:
    """An import hook of last resort, which makes a module that borrows all its names."""

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if not (name.startswith("fastlearn.") and _is_public(name)):
            return None
        try:
            theirs = importlib.util.find_spec(_counterpart(name))
        except ModuleNotFoundError:  # scikit-learn lacks even the package
            return None
        return theirs and importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, _: Any) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        theirs = importlib.import_module(_counterpart(module.__name__))
        vars(module).update(__doc__=theirs.__doc__, __getattr__=borrow_names(module.__name__))


def install() -> None:
    sys.meta_path.append(_Finder())
