"""What the parameters mean. Those of scikit-learn 1.9 and of 1.10 are all understood under both."""

import inspect
import numbers
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from fastlearn._compat.scikit_learn import Interval, StrOptions
from fastlearn._compat.warnings import warn
from fastlearn.linear_model.logistic._curvature import Penalty
from fastlearn.linear_model.logistic._loss import Loss
from fastlearn.linear_model.logistic._solver import Limits

UNSET = "deprecated"
# The installed scikit-learn's. It marks a parameter that it means to drop by the default `UNSET`.
DEFAULTS = {
    name: each.default for name, each in inspect.signature(LogisticRegression).parameters.items()
}
_ADVICE = {
    "penalty": "Use l1_ratio, and alpha=0 for no penalty.",
    "C": "Use alpha, which is 1 / C.",
    "dual": "It does not change the solution.",
    "intercept_scaling": "Only solver='liblinear' uses it.",
}
_L2_SOLVERS = {"lbfgs", "newton-cg", "newton-cholesky", "sag"}
_ELASTIC_SOLVERS = {"auto", "newton-cd", "newton-cd-gram", "saga"}
_POSITIVE = Interval(numbers.Real, 0, None, closed="neither")

CONSTRAINTS: dict[str, Any] = {
    "penalty": [StrOptions({"l1", "l2", "elasticnet", UNSET}), None],
    "alpha": [Interval(numbers.Real, 0, None, closed="left")],
    "C": [Interval(numbers.Real, 0, None, closed="right"), StrOptions({UNSET})],
    "l1_ratio": [Interval(numbers.Real, 0, 1, closed="both"), None],
    "dual": ["boolean", StrOptions({UNSET})],
    "tol": [Interval(numbers.Real, 0, None, closed="left")],
    "fit_intercept": ["boolean"],
    "intercept_scaling": [_POSITIVE, StrOptions({UNSET})],
    "class_weight": [dict, StrOptions({"balanced"}), None],
    "random_state": ["random_state"],
    "solver": [StrOptions(_L2_SOLVERS | _ELASTIC_SOLVERS | {"liblinear"})],
    "max_iter": [Interval(numbers.Integral, 0, None, closed="left")],
    "verbose": ["verbose"],
    "warm_start": ["boolean"],
    "n_jobs": [None, numbers.Integral],
}


class Options(NamedTuple):
    """The objective is the summed loss, plus `alpha` times the penalty."""

    alpha: float
    l1_ratio: float
    has_intercept: bool
    # The penalty sees the intercept times this. Only liblinear's is not 0.
    intercept_factor: float
    limits: Limits

    def penalty_for(self, loss: Loss) -> Penalty:
        factors = np.ones((loss.shape[0], 1))
        factors[-1] = self.intercept_factor
        strength = self.alpha / loss.total_weight
        l1, l2 = strength * self.l1_ratio, strength * (1 - self.l1_ratio)
        return Penalty(l1 * factors, l2 * factors**2, self.has_intercept)


def read_options(estimator: Any) -> Options:
    """Return what the parameters ask for. Warn of them, and refuse them, as scikit-learn does."""
    for name, advice in _ADVICE.items():
        if DEFAULTS.get(name, UNSET) == UNSET != getattr(estimator, name):
            warn(f"The parameter '{name}' was deprecated in scikit-learn. {advice}", FutureWarning)
    alpha, l1_ratio, solver = _alpha(estimator), _l1_ratio(estimator), estimator.solver
    l1_ratio = l1_ratio if alpha else 0.0
    _check_solver(solver, alpha, l1_ratio, estimator.dual != UNSET and estimator.dual)
    scaling = 1 if estimator.intercept_scaling == UNSET else estimator.intercept_scaling
    factor = 1 / scaling if solver == "liblinear" else 0
    # An iteration of the other solvers is an inner solve or an epoch, and does far more.
    is_lbfgs = solver in ("lbfgs", "auto") and not l1_ratio
    limits = Limits(float(estimator.tol), int(estimator.max_iter), 1 if is_lbfgs else 20)
    return Options(alpha, l1_ratio, bool(estimator.fit_intercept), factor, limits)


def _alpha(estimator: Any) -> float:
    has_C = estimator.C not in (UNSET, 1)
    if has_C and estimator.alpha != 1:
        raise ValueError("You must set either 'alpha' or the deprecated 'C', but not both.")
    alpha = 1 / float(estimator.C) if has_C else float(estimator.alpha)
    if estimator.penalty is None and alpha != 1:
        warn("Setting penalty=None will ignore the C, alpha and l1_ratio parameters.")
    return 0.0 if estimator.penalty is None else alpha


def _l1_ratio(estimator: Any) -> float:
    penalty, given = estimator.penalty, estimator.l1_ratio
    if given is None and penalty == "elasticnet":
        raise ValueError("penalty='elasticnet' needs an l1_ratio.")
    if given is None and penalty == UNSET:
        warn("'l1_ratio=None' was deprecated in scikit-learn. Use 0.", FutureWarning)
    if penalty not in ("l1", "l2"):
        return float(given or 0)
    meant = float(penalty == "l1")
    if given is not None and 0 < given < 1:
        warn(
            f"l1_ratio parameter is only used when penalty is 'elasticnet'. Got (penalty={penalty})"
        )
    elif given not in (None, meant):
        warn(f"Inconsistent values: penalty={penalty} with l1_ratio={given}. The penalty is used.")
    return meant


def _check_solver(solver: str, alpha: float, l1_ratio: float, dual: bool) -> None:
    """The two releases word these errors differently, and programs may match either."""
    is_old = "penalty" in DEFAULTS
    if solver in _L2_SOLVERS and l1_ratio:
        refusal = (
            f"{solver} supports only 'l2' or None" if is_old else f"'{solver}' supports only 'l2'"
        )
        raise ValueError(f"Solver {refusal} penalties, got {l1_ratio=}. Use solver='auto'.")
    if solver != "liblinear":
        if dual:
            raise ValueError(f"Solver {solver} supports only dual=False, got dual=True.")
        return
    if not is_old:
        warn("The solver 'liblinear' was deprecated in scikit-learn. Use 'auto'.", FutureWarning)
    if 0 < l1_ratio < 1:
        able = (
            "'saga' solver supports"
            if is_old
            else "solvers 'newton-cd', 'newton-cd-gram' and 'saga' support"
        )
        raise ValueError(f"Only {able} elasticnet penalty, got solver=liblinear.")
    if not alpha:
        asked = "C=np.inf or penalty=None" if is_old else "alpha=0 (C=np.inf)"
        raise ValueError(f"Using {asked} is not supported for the liblinear solver.")
    if dual and l1_ratio:
        raise ValueError("An L1 penalty is not supported when dual=True.")
