"""Estimators as JSON, to tell whether two studies are the same, and to save one without pickle."""

import contextlib
import functools
import importlib
import math
import re
import types
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator

_TRUSTED_PACKAGES = ("fastlearn", "sklearn")
# Classes that are plain values, such as an encoder's `dtype`, by their repr.
_NUMBER_TYPES = {repr(each): each for each in (bool, int, float, *np.sctypeDict.values())}


class Unsaved:
    """Stands in a loaded study for an object that only a pickle could have kept."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description

    def __repr__(self) -> str:
        return str(self.description["repr"])


def describe(value: Any, *, briefly: bool = False) -> Any:
    """Return JSON that is the same for equal values, in any process.

    `briefly` leaves out the reprs of estimators, which take milliseconds. `holds_code` needs none.
    """
    inner = functools.partial(describe, briefly=briefly)
    if isinstance(value, Unsaved):
        return value.description
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if type(value) in (list, tuple):
        items = [inner(each) for each in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": [[inner(key), inner(each)] for key, each in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufUO":
        return {"array": inner(value.tolist()), "dtype": value.dtype.str}
    if isinstance(value, set | frozenset):
        members = sorted(map(repr, value))
        return {"repr": f"{{{', '.join(members)}}}", "identity": members}
    # One that clones itself in its own way, such as a frozen estimator, is more than its parameters.
    clones_plainly = getattr(type(value), "__sklearn_clone__", None) in (
        None,
        BaseEstimator.__sklearn_clone__,
    )
    if hasattr(value, "get_params") and not isinstance(value, type) and clones_plainly:
        params = {name: inner(each) for name, each in value.get_params(deep=False).items()}
        return {
            "class": public_name(type(value).__module__, type(value).__qualname__),
            "params": params,
            "repr": "" if briefly else _without_address(value),
        }
    return {"repr": _without_address(value), "identity": identity_of(value)}


def _without_address(value: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def public_name(module: str, name: str) -> list[str]:
    """Return where users import a class from. Its private module may move in a later release."""
    library, package, *_ = *module.split("."), "_"
    if library in _TRUSTED_PACKAGES and not package.startswith("_"):
        with contextlib.suppress(ImportError):
            if hasattr(importlib.import_module(f"{library}.{package}"), name):
                module = f"{library}.{package}"
    return [module, name]


def identity_of(value: Any, outer: tuple[Any, ...] = ()) -> Any:
    """Return JSON that tells an object from others with the same repr, or None."""
    if isinstance(value, types.FunctionType):
        # Lambdas all have one name, and cannot be pickled. A function may close over itself.
        if value in outer:
            return None
        cells = [each.cell_contents for each in value.__closure__ or ()]
        closure = [
            identity_of(each, (*outer, value))
            if isinstance(each, types.FunctionType)
            else describe(each)
            for each in cells
        ]
        return [
            identity_of(value.__code__),
            describe([value.__defaults__, value.__kwdefaults__]),
            closure,
        ]
    if isinstance(value, types.CodeType):
        constants = [
            identity_of(each) if isinstance(each, types.CodeType) else describe(each)
            for each in value.co_consts
        ]
        return joblib.hash([value.co_code.hex(), repr(value.co_names), repr(constants)])
    if isinstance(value, functools.partial):
        return describe([value.func, value.args, value.keywords])
    if isinstance(value, type):
        return None
    try:
        return joblib.hash(value)
    except Exception:  # whatever pickling raises; the repr is then all there is to go by
        return None


def rebuild(description: Any) -> Any:
    """Undo `describe`. Only estimators of fastlearn and scikit-learn are imported and made."""
    if isinstance(description, list):
        return [rebuild(each) for each in description]
    if not isinstance(description, dict):
        return description
    if "float" in description:
        return float(description["float"])
    if "tuple" in description:
        return tuple(rebuild(description["tuple"]))
    if "dict" in description:
        return {rebuild(key): rebuild(each) for key, each in description["dict"]}
    if "array" in description:
        return np.array(rebuild(description["array"]), description["dtype"])
    if "class" in description and not holds_code(description):
        module, name = description["class"]
        try:
            learner = getattr(importlib.import_module(module), name)
            if issubclass(learner, BaseEstimator):
                return learner(**parameters_of(description))
        except (ImportError, AttributeError, TypeError):
            pass  # another version of the library
    return _NUMBER_TYPES.get(description["repr"]) or Unsaved(description)


def holds_code(description: Any) -> bool:
    """Say whether it has parts other than plain values and fastlearn's or scikit-learn's estimators."""
    if isinstance(description, list):
        return any(map(holds_code, description))
    if not isinstance(description, dict):
        return False
    if "class" in description:
        package, *modules = description["class"][0].split(".")
        is_trusted = package in _TRUSTED_PACKAGES and not any(m.startswith("__") for m in modules)
        return not is_trusted or holds_code(list(description["params"].values()))
    if description.get("repr") in _NUMBER_TYPES:
        return False
    return "identity" in description or holds_code(list(description.values()))


def parameters_of(description: dict[str, Any]) -> dict[str, Any]:
    return {name: rebuild(each) for name, each in description["params"].items()}
