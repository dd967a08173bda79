"""Say why a fit did not reach an optimum."""

import math

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastlearn._compat.warnings import warn
from fastlearn.linear_model.logistic._curvature import Diagonal
from fastlearn.linear_model.logistic._loss import Loss, rows_of, scores_of
from fastlearn.linear_model.logistic._options import Options
from fastlearn.linear_model.logistic._solver import Solution

# Users' filters match the first words of scikit-learn's warnings.
_SAG = "The max_iter was reached which means the coef_ did not converge"
_OPENINGS = {
    "liblinear": "Liblinear failed to converge, increase the number of iterations",
    "newton-cholesky": "Newton solver did not converge after {n_iter} iterations",
    "sag": _SAG,
    "saga": _SAG,
}
_OTHER = "{solver} failed to converge after {n_iter} iterations"
_UNEVEN_SCALES = 1e4


def warn_if_unsolved(solution: Solution, loss: Loss, options: Options, solver: str) -> None:
    if not options.alpha and _is_separable(solution, loss, options):
        warn(
            "The classes are separable, wholly or in part, so without a penalty the best coefficients "
            "are infinite, and these depend on where the fit stopped. Use a penalty, such as alpha=1.",
            ConvergenceWarning,
        )
    elif not solution.has_converged:
        opening = _OPENINGS.get(solver, _OTHER).format(solver=solver, n_iter=solution.n_iter)
        warn(f"{opening}. {_remedy(solution, loss, options)}", ConvergenceWarning)


def _is_separable(solution: Solution, loss: Loss, options: Options) -> bool:
    # A single wrong row would lose this much.
    if solution.objective < math.log(2) * loss.shares[loss.shares > 0].min():
        return True
    if not solution.has_converged or options.limits.tol > 1e-3:
        return False
    # A step that gains nothing and yet moves some scores far is pushing them towards infinity.
    moves = (
        scores_of(rows_of(loss.X, rows), solution.last_step)[loss.shares[rows] > 0]
        for rows in loss.blocks
    )
    return any(np.abs(each).max(initial=0) > 0.3 for each in moves)


def _remedy(solution: Solution, loss: Loss, options: Options) -> str:
    # Without an intercept to centre them, the diagonal holds the columns' mean squares.
    bare = options._replace(alpha=0.0, has_intercept=False).penalty_for(loss)
    squares = Diagonal(loss, bare, np.zeros(loss.shape)).diagonal[:, 0]
    sizes = np.sqrt(squares[:-1] / squares[-1])
    if sizes.max() > _UNEVEN_SCALES or solution.n_iter < options.limits.max_iter:
        return (
            f"X is badly scaled: column {sizes.argmax()} has values of about {sizes.max():.0e}. "
            "Standardise the columns."
        )
    return "Increase the number of iterations (max_iter), the penalty or tol."
