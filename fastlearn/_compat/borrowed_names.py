"""Make a changed import always work: a public name or module that we lack is scikit-learn's own."""

import importlib
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any


def borrow_names(module: str) -> Callable[[str], Any]:
    """Return a `__getattr__` for one of our modules, which looks in scikit-learn's of that name."""

    def look_up(name: str) -> Any:
        if _is_public(name):
            theirs = importlib.import_module(_counterpart(module))
            if hasattr(theirs, name):
                return getattr(theirs, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return look_up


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
        names = getattr(theirs, "__all__", [*filter(_is_public, vars(theirs))])
        vars(module).update(
            __doc__=theirs.__doc__, __all__=names, __getattr__=borrow_names(module.__name__)
        )


def install() -> None:
    sys.meta_path.append(_Finder())
