"""The `--model` flag."""

import inspect
import itertools
import os
import pkgutil
import sys
import warnings
from typing import Any, NamedTuple


class _Learner(NamedTuple):
    module: str
    classifier: str | None
    regressor: str | None
    # "table": categories and gaps as they are. "one-hot": 0/1 columns, numbers and gaps as they are.
    # "standardised": 0/1 columns, scaled numbers, no gaps.
    encoding: str
    defaults: tuple[tuple[str, Any], ...] = ()


def _pair(module: str, family: str, encoding: str, **defaults: Any) -> _Learner:
    names = f"{family}Classifier", f"{family}Regressor"
    return _Learner(module, *names, encoding, tuple(defaults.items()))


MODELS = {
    "tree": _pair("fastlearn.tree", "DecisionTree", "one-hot"),
    "knn": _pair("fastlearn.neighbors", "KNeighbors", "standardised"),
    "svm": _Learner("fastlearn.svm", "SVC", "SVR", "standardised"),
    "forest": _pair("fastlearn.ensemble", "RandomForest", "one-hot"),
    "extra-trees": _pair("fastlearn.ensemble", "ExtraTrees", "one-hot"),
    "bagging": _pair("fastlearn.ensemble", "Bagging", "one-hot"),
    "adaboost": _pair("fastlearn.ensemble", "AdaBoost", "one-hot"),
    # Left to itself, it would take categories for numbers if they all look like numbers.
    "boosting": _pair(
        "fastlearn.ensemble", "GradientBoosting", "table", categorical_features="from_dtype"
    ),
    "c45": _Learner("fastlearn.tree", "MultiwayTreeClassifier", None, "table"),
    "naive-bayes": _Learner("fastlearn.naive_bayes", "MixedNB", None, "table"),
    # Only this solver allows every penalty.
    "logistic": _Learner(
        "fastlearn.linear_model", "LogisticRegression", None, "standardised", (("solver", "auto"),)
    ),
    "linear": _Learner("fastlearn.linear_model", None, "LinearRegression", "standardised"),
    "ridge": _Learner("fastlearn.linear_model", None, "Ridge", "standardised"),
    "baseline": _pair("sklearn.dummy", "Dummy", "table"),
}
_WRAPPERS = ("bagging", "adaboost")
_CONSTANTS = {"none": None, "true": True, "false": False}


class ModelSpec(NamedTuple):
    name: str  # a key of `MODELS`, or the import path of a class
    params: dict[str, Any]

    def estimator(self, task: str) -> Any:
        """Return the learner for the task, with checked parameters."""
        learner = _learner(self.name)
        kind = learner.classifier if task == "classification" else learner.regressor
        if kind is None:
            other = "regression" if task == "classification" else "classification"
            raise ValueError(
                f"--model {self.name} is for {other}, and the task is {task}. Choose from "
                f"{', '.join(models_for(task))}, or check --target and --task."
            )
        estimator = pkgutil.resolve_name(f"{learner.module}.{kind}")(**dict(learner.defaults))
        params = {key: value for key, value in self.params.items() if "__" not in key}
        if member := self.member:
            params["estimator"] = member.estimator(task)
        for key in self.params:
            if not (member and key.startswith("estimator__")):
                self._check_parameter(key, estimator)
        estimator.set_params(**params)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
        return estimator

    def _check_parameter(self, key: str, estimator: Any) -> None:
        known = estimator.get_params(deep=False)
        if key in known:
            return
        if inspect.getfullargspec(type(estimator).__init__).varkw:
            message = f"{self.name} does not list {key!r}, and may ignore it if it is misspelt."
            warnings.warn(message, stacklevel=1)
            return
        lacks_member = self.name in _WRAPPERS and key.startswith("estimator__")
        raise ValueError(
            f"Invalid parameter {key!r} for --model {self.name}, which has: {', '.join(known)}."
            + " Name the learner too, as in estimator=tree." * lacks_member
        )

    @property
    def member(self) -> "ModelSpec | None":
        """The learner that `estimator=` names, with the parameters `estimator__*`."""
        name = self.params.get("estimator")
        if self.name not in _WRAPPERS or name is None:
            return None
        nested = {key: value for key, value in self.params.items() if key.startswith("estimator__")}
        return ModelSpec(
            str(name), {key.removeprefix("estimator__"): each for key, each in nested.items()}
        )

    @property
    def encoding(self) -> str:
        if member := self.member:
            return member.encoding
        return "one-hot" if self._is_gower else _learner(self.name).encoding

    @property
    def _is_gower(self) -> bool:
        """Gower's distance scales each column itself, and skips gaps."""
        return self.params.get("metric") == "gower"

    @property
    def study_name(self) -> str:
        """Its name in a study. Models of one name share an estimator's class and an encoding."""
        if member := self.member:
            return f"{self.name}-{member.study_name}"
        return f"{self.name}-gower" if self._is_gower else self.name

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{name}={value}" for name, value in self.params.items())])


def parse_models(specification: str) -> list[ModelSpec]:
    """Return a model for each combination of values in `name:param=1,2:other=3`."""
    name, *parts = (part.strip() for part in specification.split(":"))
    _learner(name)
    grid = {}
    for part in parts:
        param, _, values = (each.strip() for each in part.partition("="))
        if not param or not values or param in grid:
            raise ValueError(
                f"Cannot read {part!r} in --model {specification}. "
                "Name each parameter once, as in tree:max_depth=2,4:criterion=entropy."
            )
        grid[param] = [_parse_value(value.strip()) for value in values.split(",")]
    return [
        ModelSpec(name, dict(zip(grid, values, strict=True)))
        for values in itertools.product(*grid.values())
    ]


def models_for(task: str) -> list[str]:
    kind = "classifier" if task == "classification" else "regressor"
    return [name for name, learner in MODELS.items() if getattr(learner, kind)]


def _learner(name: str) -> _Learner:
    if name in MODELS:
        return MODELS[name]
    if "." in name:
        return _imported_learner(name)
    raise ValueError(
        f"Unknown model {name!r}. Choose from: {', '.join(MODELS)}. "
        "Or give an import path, such as sklearn.svm.LinearSVC."
    )


def imported(flag: str, path: str) -> Any:
    if os.getcwd() not in sys.path:  # for the user's own modules
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"Cannot import {flag} {path}: {error}.") from error


def _imported_learner(path: str) -> _Learner:
    """Return the class at an import path, for the task and with the encoding that its tags ask for."""
    from sklearn.utils import get_tags

    kind = imported("--model", path)
    needs = ("fit", "predict", "get_params", "__sklearn_tags__")
    if not isinstance(kind, type) or not all(hasattr(kind, each) for each in needs):
        raise ValueError(f"--model {path} is not the class of a scikit-learn estimator.")
    module, _, name = path.rpartition(".")
    defaults = {"verbose": -1} if module == "lightgbm" else {}  # or it prints a page for each fit
    try:
        tags = get_tags(kind(**defaults))
    except (TypeError, AttributeError) as error:  # a wrapper may lack its inner estimator
        raise ValueError(
            f"--model {path} needs arguments that only Python can give it. Write a subclass that "
            "supplies them, in a module of the current folder."
        ) from error
    if tags.estimator_type not in ("classifier", "regressor"):
        raise ValueError(f"--model {path} is neither a classifier nor a regressor.")
    is_unscaled = tags.input_tags.allow_nan or tags.input_tags.positive_only
    return _Learner(
        module,
        name if tags.estimator_type == "classifier" else None,
        name if tags.estimator_type == "regressor" else None,
        "one-hot" if is_unscaled else "standardised",
        tuple(defaults.items()),
    )


def _parse_value(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _CONSTANTS.get(text.lower(), text)
