"""The setting that makes a learner simpler or richer, and the values that a study's advice tries.

The best value is often far from the user's own: a full tree may do best at depth 4, while one level
less changes nothing. So each direction has a ladder of values, not a single step.
"""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

_DEPTHS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20)
# On more rows than this, a full tree costs too much beside the study of a shallow one.
_FEW_ROWS = 2000


@dataclasses.dataclass(frozen=True)
class Capacity:
    """The parameter that mainly decides how flexible an estimator is, and other values for it.

    Parameters
    ----------
    parameter : str
        Its name, as `set_params` takes it.
    simpler, richer : sequence
        Plain values that make the estimator less flexible, and more. Where fits are costly, a study
        tries only the first one or two of each.
    grows : bool, default=True
        Whether a larger value is richer. None counts as the largest.
    shares_fits : bool, default=False
        One shared fit serves all the values. Otherwise each gets a plain fit.
    depends_on_rows : bool, default=False
        The same value smooths more on fewer rows, as a penalty or a number of neighbours does.
    """

    parameter: str
    simpler: Sequence[Any]
    richer: Sequence[Any]
    _: dataclasses.KW_ONLY
    grows: bool = True
    shares_fits: bool = False
    depends_on_rows: bool = False

    def _inside(self, prefix: str) -> Self:
        return dataclasses.replace(self, parameter=prefix + self.parameter)


def multiples(value: float, factors: Iterable[float]) -> list[float]:
    return [float(f"{value * each:.3g}") for each in factors]


def whole_multiples(value: int, factors: Iterable[float], least: int = 1) -> list[int]:
    """Return each multiple once, unless it rounds to the value itself."""
    rounded = dict.fromkeys(max(round(value * each), least) for each in factors)
    return [each for each in rounded if each != value]


def of_depth(depth: int | None, n_rows: int, *, shares_fits: bool) -> Capacity:
    """Return the capacity of a tree, or of an ensemble of trees, with this `max_depth`."""
    balanced = math.log2(max(n_rows, 2))
    if not shares_fits:
        simpler = whole_multiples(min(depth or n_rows, round(1.2 * balanced)), (0.6, 0.3))
        return Capacity("max_depth", simpler, whole_multiples(depth, (2, 4)) if depth else [])
    simpler = [each for each in reversed(_DEPTHS) if each < min(depth or n_rows, 1.5 * balanced)]
    richer: list[int | None] = []
    if depth is not None:
        reach = math.inf if n_rows <= _FEW_ROWS or depth > 8 else 2 * depth + 2
        richer = [*(each for each in _DEPTHS if depth < each <= reach), *[None] * math.isinf(reach)]
    return Capacity("max_depth", simpler, richer, shares_fits=True)


def of_stages(estimator: Any, n_rows: int) -> Capacity:
    """Return the capacity of boosting, whose shorter runs are cut from the longest."""
    n_stages = int(estimator.n_estimators)
    return Capacity(
        "n_estimators",
        whole_multiples(n_stages, (1 / 2, 1 / 4, 0.7, 0.35, 1 / 6, 1 / 10, 1 / 30)),
        whole_multiples(n_stages, (2, 1.5, 3, 4)),
        shares_fits=True,
    )


def of_penalty(parameter: str, value: float, *, grows: bool, shares_fits: bool) -> Capacity:
    """Return the capacity of a penalty's strength or, if it `grows`, of the inverse of that."""
    factors = (10, 100, 3, 30, 1e3, 1e4) if shares_fits else (8, 64)
    is_unpenalised = value in (0, math.inf)
    start = (100 if grows else 0.01) if is_unpenalised else value
    up, down = multiples(start, factors), multiples(start, (1 / each for each in factors))
    simpler, richer = (down, up) if grows else (up, down)
    return Capacity(
        parameter,
        simpler,
        [] if is_unpenalised else richer,
        grows=grows,
        shares_fits=shares_fits,
        depends_on_rows=True,
    )
