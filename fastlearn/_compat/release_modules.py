"""Let pickles of fastlearn 0.2.0 find the classes and functions whose private modules have moved."""

import importlib
import importlib.machinery
import sys
import types
from typing import Any

_STAND_IN = "study.storage._migrations:ReleaseObject"

# By the module's name then: where its contents are now, or where each is if they have parted.
# tests/compat/test_pickles.py fails when a move needs a new entry.
_MOVED: dict[str, str | dict[str, str]] = {
    "_accelerate": "_compat.accelerate",
    "tree._classes": "tree",
    "tree._conditions": "tree",
    "tree._information": "tree",
    "tree._multiway": "tree",
    "tree._multiway_structure": "tree",
    "tree._plot": "tree",
    "tree._rules": "tree",
    "tree._structure": "tree",
    "study._configurations": "study.design._configurations",
    "study._description": "study.design._description",
    "study._design": "study.design._resampling",
    "study._intervals": {"Spread": _STAND_IN},
    "study._ledger": {"Ledger": _STAND_IN},
    "study._losses": "study",
    "study._result": {"Decomposition": "study:Decomposition", "Origin": _STAND_IN},
    "study._samplers": "study.design._samplers",
    "study._tally": {"Tally": _STAND_IN, "Figures": _STAND_IN},
    "study._truth": "study.design._truth",
}


class _Finder:
    """An import hook of last resort, which makes each of the old modules out of the new ones."""

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        is_moved = name.startswith("fastlearn.") and name.removeprefix("fastlearn.") in _MOVED
        return importlib.machinery.ModuleSpec(name, self) if is_moved else None  # type: ignore[arg-type]

    def create_module(self, _: Any) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        moved = _MOVED[module.__name__.removeprefix("fastlearn.")]
        if isinstance(moved, str):
            found = vars(importlib.import_module(f"fastlearn.{moved}"))
            vars(module).update({name: each for name, each in found.items() if callable(each)})
            return
        for name, place in moved.items():
            home, new_name = place.split(":")
            setattr(module, name, getattr(importlib.import_module(f"fastlearn.{home}"), new_name))


def install() -> None:
    sys.meta_path.append(_Finder())
