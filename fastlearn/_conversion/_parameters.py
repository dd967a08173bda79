"""A twin's parameters, as its namesake takes them."""

import inspect
import math
from typing import Any

import sklearn

from fastlearn._compat.twins import namesake_of

# What `set_fit_request`, `set_output` and `set_callbacks` store, which `clone` keeps too.
_SETTINGS = ("_metadata_request", "_sklearn_output_config", "_skl_callbacks")


def unfitted_namesake(twin: Any, namesake: Any = None, **changes: Any) -> Any:
    """Return scikit-learn's estimator with the twin's parameters, or with `changes` to some.

    A parameter that only the twin has must be at its default, or the two would differ.
    """
    namesake = namesake or namesake_of(type(twin))
    params, taken = twin.get_params(deep=False) | changes, inspect.signature(namesake).parameters
    if namesake.__name__ == "LogisticRegression":
        params = _for_installed_release(params, taken)
    defaults = inspect.signature(type(twin)).parameters
    for name in params.keys() - taken.keys() - {"n_jobs"}:
        value, default = params[name], defaults[name].default
        if not (isinstance(value, type(default)) and value == default):
            raise ValueError(
                f"scikit-learn {sklearn.__version__}'s {namesake.__name__} cannot express "
                f"{name}={value!r}, since it has no such parameter."
            )
    theirs = namesake(**{name: params[name] for name in taken})
    vars(theirs).update({name: vars(twin)[name] for name in _SETTINGS if name in vars(twin)})
    return theirs


def _for_installed_release(params: dict[str, Any], taken: Any) -> dict[str, Any]:
    """Our LogisticRegression has the parameters of both 1.9 and 1.10."""
    params = dict(params)
    if "penalty" not in taken:
        penalty = params.pop("penalty")
        params["l1_ratio"] = {"l1": 1.0, "l2": 0.0}.get(penalty, params["l1_ratio"])
        if penalty is None:
            params |= {"alpha": 0.0, "C": taken["C"].default}
    if "alpha" not in taken:
        if (alpha := params.pop("alpha")) != 1:
            params["C"] = 1 / alpha if alpha else math.inf
        if params["solver"] in ("auto", "newton-cd", "newton-cd-gram"):
            has_l1 = params["l1_ratio"] or params["penalty"] == "l1"
            params["solver"] = "saga" if has_l1 else "lbfgs"
        params["n_jobs"] = None  # which 1.9 deprecates
    return params
