"""Sequential minimal optimisation, on a working set of a few hundred variables at a time.

Classification and regression are one problem, with a signed coefficient β for each row:

    minimise ½ βᵀKβ − tᵀβ + ε Σ|βᵢ|   subject to   Σ βᵢ = 0,   lowerᵢ ≤ βᵢ ≤ upperᵢ

A classifier has t = ±1, ε = 0 and a box on the side of t. With residuals r = t − Kβ, raising βᵢ gains
rᵢ ∓ ε per unit, and lowering it costs rᵢ ± ε. The *gap* is the best gain less the least cost. As in libsvm,
the solution is accepted when the gap is under `tol`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.distances.functions import apply
from fastlearn_kernels.neighbors.heaps import NO_ROW, Heaps, push
from fastlearn_kernels.simd import (
    Vector,
    converted,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
    where,
)

# Working sets are padded to a multiple of this.
LANES = 8
# And cached rows and residuals to this: enough exponentials at once to hide the latency of each.
STRIDE = 32
# Stands in for the curvature along a pair where the kernel gives none.
_LEAST_CURVATURE = 1e-12
# A step that goes this share of the way reaches the bound. A coefficient left a rounding error short
# of it would count as free, and move the intercept.
_ALL = 1 - 1e-12
_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)
# Residuals that stay in the second-level cache while every changed row passes them.
_CHUNK = 2**14
_AHEAD = 8 * STRIDE
_ABREAST = 8


class Dual(NamedTuple):
    coefficients: Floats
    residuals: Floats
    lower: Floats
    upper: Floats
    epsilon: float


class WorkingSet(NamedTuple):
    members: Ints
    is_member: Array  # [variable]
    changes: Floats  # [member]
    gram: Floats  # [member * padded size + member]
    # [member]. An offset turns the residual into the gain or the cost, and is infinite at a bound.
    diagonal: Floats
    residuals: Floats
    gain_offsets: Floats
    cost_offsets: Floats
    is_loaded: Array  # whether the member's row of `gram` is


class Problems(NamedTuple):
    """Problems of two classes each, end to end. A member whose box is 0 only gets a decision value."""

    starts: Ints
    members: Ints  # rows of the cache
    signs: Floats
    boxes: Floats


class Solutions(NamedTuple):
    """In the layout of `Problems`."""

    coefficients: Floats
    decisions: Floats
    intercepts: Floats  # [problem], like the rest
    n_steps: Ints
    converged: Array
    stalled: Array  # if neither, the steps ran out


@helper
def _offsets(dual: Dual, variable: int) -> tuple[float, float]:
    coefficient, epsilon = dual.coefficients[variable], dual.epsilon
    gain = epsilon if coefficient < 0.0 else -epsilon
    cost = -epsilon if coefficient > 0.0 else epsilon
    return (
        gain if coefficient < dual.upper[variable] else -math.inf,
        cost if coefficient > dual.lower[variable] else math.inf,
    )


@kernel
def select(
    dual: Dual, work: WorkingSet, n_members: int, n_kept: int, heaps: Heaps
) -> tuple[int, float, float]:
    """Renew the working set. Return its size, and the best gain and least cost of all variables.

    Up to `n_kept` of the latest members stay, if they moved and are not at a bound, which damps the
    zigzag between sets. The worst violators on each side join them, as many as `heaps` holds.
    """
    n_stayed, first = 0, n_members
    for place in range(n_members - 1, -1, -1):
        variable = work.members[place]
        gain, cost = _offsets(dual, variable)
        work.is_member[variable] = gain == cost and work.changes[place] != 0.0 and n_stayed < n_kept
        if work.is_member[variable]:
            n_stayed, first = n_stayed + 1, first - 1
            work.members[first] = variable
    for place in range(n_stayed):
        work.members[place] = work.members[first + place]

    for side in range(2):
        for place in range(heaps.rows.shape[1]):
            heaps.distances[side, place], heaps.rows[side, place] = math.inf, NO_ROW
    best_gain, least_cost = -math.inf, math.inf
    for variable in range(len(dual.coefficients)):
        gain, cost = _offsets(dual, variable)
        gain, cost = dual.residuals[variable] + gain, dual.residuals[variable] + cost
        best_gain, least_cost = max(best_gain, gain), min(least_cost, cost)
        for side, key in enumerate((-gain, cost)):
            if key < heaps.distances[side, 0] and not work.is_member[variable]:
                push(heaps, side, key, variable)

    for place in range(heaps.rows.shape[1]):
        for side in range(2):
            variable, key = heaps.rows[side, place], heaps.distances[side, place]
            if key < (best_gain if side else -least_cost) and not work.is_member[variable]:
                work.members[n_stayed], work.is_member[variable] = variable, True
                n_stayed += 1
    return n_stayed, best_gain, least_cost


@kernel
def optimise(
    function: Any,
    cache: Array,
    slots: Ints,
    dual: Dual,
    work: WorkingSet,
    tol: float,
    max_steps: int,
) -> tuple[int, float]:
    """Run SMO on the members until their gap is under `tol`. Return the steps and the objective's fall.

    `cache[slots[place]]` holds the arguments of the kernel `function` for a member and every row.
    """
    size = _load_members(function, cache, slots, dual, work)
    _load_gram(function, cache, slots, work, size)
    n_steps, fall = _take_steps(function, cache, slots, dual, work, size, tol, max_steps)
    for place in range(len(slots)):
        work.changes[place] = dual.coefficients[work.members[place]] - work.changes[place]
    return n_steps, fall


@kernel
def solve_small(
    function: Any,
    cache: Array,
    slot_of: Ints,
    problems: Problems,
    solutions: Solutions,
    dual: Dual,
    work: WorkingSet,
    slots: Ints,
    tol: float,
    max_steps: int,
) -> None:
    """Solve problems that each fit in one working set. `dual`, `work` and `slots` are scratch."""
    for problem in range(len(problems.starts) - 1):
        start = problems.starts[problem]
        members = problems.members[start : problems.starts[problem + 1]]
        for place in range(len(members)):
            variable, sign = members[place], problems.signs[start + place]
            end = sign * problems.boxes[start + place]
            work.members[place], slots[place] = variable, slot_of[variable]
            dual.lower[variable], dual.upper[variable] = min(end, 0.0), max(end, 0.0)
            dual.coefficients[variable], dual.residuals[variable] = 0.0, sign
        own = slots[: len(members)]
        size = _load_members(function, cache, own, dual, work)
        n_steps, _ = _take_steps(function, cache, own, dual, work, size, tol, max_steps)
        for place in range(len(members)):
            dual.residuals[members[place]] = work.residuals[place]
        intercept, gap = _intercept_and_gap(dual, members)
        converged = gap < tol
        for place in range(len(members)):
            decision = problems.signs[start + place] - work.residuals[place] + intercept
            solutions.coefficients[start + place] = dual.coefficients[members[place]]
            solutions.decisions[start + place] = decision
            converged &= math.isfinite(decision + work.diagonal[place])
        solutions.intercepts[problem], solutions.n_steps[problem] = intercept, n_steps
        solutions.converged[problem] = converged


@kernel
def find_intercept(dual: Dual, variables: Ints) -> float:
    return _intercept_and_gap(dual, variables)[0]


@kernel
def measure_violations(dual: Dual, variables: Ints, violations: Floats) -> None:
    """Write how far each variable is from its optimality condition. It is negative if there is slack."""
    intercept, _ = _intercept_and_gap(dual, variables)
    for at in range(len(variables)):
        gain, cost = _offsets(dual, variables[at])
        error = dual.residuals[variables[at]] - intercept
        violations[at] = max(error + gain, -(error + cost))


@helper
def _intercept_and_gap(dual: Dual, variables: Ints) -> tuple[float, float]:
    """Free support vectors lie on the margin. Without any, the intercept is only bounded."""
    best_gain, least_cost, total, n_free = -math.inf, math.inf, 0.0, 0
    for variable in variables:
        (gain, cost), residual = _offsets(dual, variable), dual.residuals[variable]
        best_gain, least_cost = max(best_gain, residual + gain), min(least_cost, residual + cost)
        if gain == cost and dual.coefficients[variable] != 0.0:
            total, n_free = total + (residual + gain), n_free + 1
    if n_free == 0:
        for bound in (best_gain, least_cost):
            if math.isfinite(bound):
                total, n_free = total + bound, n_free + 1
    return total / max(n_free, 1), best_gain - least_cost


@helper
def _take_steps(
    function: Any,
    cache: Array,
    slots: Ints,
    dual: Dual,
    work: WorkingSet,
    size: int,
    tol: float,
    max_steps: int,
) -> tuple[int, float]:
    n_steps, fall = 0, 0.0
    up, down, step = 0, 0, 0.0
    while True:
        _load_row(function, cache, slots, work, size, down)
        up, gain, least_cost = _move_and_choose_first(work, size, up, down, step)
        if not gain - least_cost >= tol or n_steps >= max_steps:
            break
        _load_row(function, cache, slots, work, size, up)
        down = _choose_second(work, size, up, gain)
        slope = gain - (work.residuals[down] + work.cost_offsets[down])
        curvature = work.diagonal[up] + work.diagonal[down] - 2 * work.gram[up * size + down]
        curvature = curvature if curvature > 0.0 else _LEAST_CURVATURE
        step = _move_pair(dual, work.members[up], work.members[down], slope / curvature)
        if not step > 0.0:
            break
        for place in (up, down):
            work.gain_offsets[place], work.cost_offsets[place] = _offsets(dual, work.members[place])
        n_steps += 1
        fall += step * (slope - step * curvature / 2)
    return n_steps, fall


@helper
def _load_members(function: Any, cache: Array, slots: Ints, dual: Dual, work: WorkingSet) -> int:
    """Fill the working set, but for `gram`. Return its padded size."""
    size = -(-len(slots) // LANES) * LANES
    for place in range(len(slots)):
        variable = work.members[place]
        work.diagonal[place], work.is_loaded[place] = cache[slots[place], variable], False
        work.residuals[place] = dual.residuals[variable]
        work.changes[place] = dual.coefficients[variable]
        work.gain_offsets[place], work.cost_offsets[place] = _offsets(dual, variable)
    for place in range(len(slots), size):
        work.residuals[place] = work.diagonal[place] = 0.0
        work.gain_offsets[place], work.cost_offsets[place] = -math.inf, math.inf
    _apply_in_place(function, cache, work.diagonal, 0, size)
    return size


@helper
def _load_gram(function: Any, cache: Array, slots: Ints, work: WorkingSet, size: int) -> None:
    """Load every row, for a working set in which most members will move."""
    n_members = len(slots)
    for place in range(n_members):
        # Each of these reads misses the cache, so take one triangle, and ask for the next row's early.
        row, following = cache[slots[place]], cache[slots[min(place + 1, n_members - 1)]]
        for other in range(place + 1):
            column = np.uint64(work.members[other])
            prefetch(following, column)
            work.gram[place * size + other] = work.gram[other * size + place] = row[column]
        for other in range(n_members, size):
            work.gram[place * size + other] = 0.0
        work.is_loaded[place] = True
    _apply_in_place(function, cache, work.gram, 0, n_members * size)


@helper
def _load_row(
    function: Any, cache: Array, slots: Ints, work: WorkingSet, size: int, place: int
) -> None:
    if not work.is_loaded[place]:
        row, start = cache[slots[place]], place * size
        for other in range(len(slots)):
            work.gram[start + other] = row[work.members[other]]
        for other in range(len(slots), size):
            work.gram[start + other] = 0.0
        _apply_in_place(function, cache, work.gram, start, start + size)
        work.is_loaded[place] = True


@helper
def _apply_in_place(function: Any, cache: Array, values: Floats, start: int, stop: int) -> None:
    """Turn arguments into kernel values, in the cache's precision."""
    for at in range(start, stop, LANES):
        entries = apply(function, converted(load(values, at, LANES), cache))
        store(values, at, converted(entries, values))


@helper
def _move_and_choose_first(
    work: WorkingSet, size: int, up: int, down: int, step: float
) -> tuple[int, float, float]:
    """Apply the last step. Return the best member to raise, its gain, and the least cost."""
    best, least = splat(-math.inf, LANES), splat(math.inf, LANES)
    places = load(_LANE_NUMBERS, 0, LANES)
    chosen = places
    for at in range(0, size, LANES):
        difference = load(work.gram, down * size + at, LANES) - load(
            work.gram, up * size + at, LANES
        )
        residuals = multiply_add(difference, step, load(work.residuals, at, LANES))
        store(work.residuals, at, residuals)
        gains = residuals + load(work.gain_offsets, at, LANES)
        chosen, best = where(gains > best, places, chosen), max(gains, best)
        least = min(residuals + load(work.cost_offsets, at, LANES), least)
        places = places + LANES
    first, gain = _best_lane(best, chosen)
    return first, gain, -_best_lane(0.0 - least, chosen)[1]


@helper
def _choose_second(work: WorkingSet, size: int, up: int, gain: float) -> int:
    """Return the member whose lowering, against raising `up`, would lower the objective most."""
    best, own = splat(-1.0, LANES), work.diagonal[up]
    places = load(_LANE_NUMBERS, 0, LANES)
    chosen = places
    for at in range(0, size, LANES):
        slopes = gain - (load(work.residuals, at, LANES) + load(work.cost_offsets, at, LANES))
        curvatures = (
            load(work.diagonal, at, LANES) + own - load(work.gram, up * size + at, LANES) * 2.0
        )
        falls = slopes * slopes / where(curvatures > 0.0, curvatures, _LEAST_CURVATURE)
        better = (slopes > 0.0) & (falls > best)
        chosen, best = where(better, places, chosen), where(better, falls, best)
        places = places + LANES
    return _best_lane(best, chosen)[0]


@helper
def _best_lane(values: Vector, places: Vector) -> tuple[int, float]:
    place, best = places[0], values[0]
    for lane in range(1, LANES):
        better = values[lane] > best
        place, best = (places[lane] if better else place), (values[lane] if better else best)
    return int(place), best


@helper
def _move_pair(dual: Dual, up: int, down: int, wanted: float) -> float:
    """Raise one coefficient and lower another, no further than a bound or the kink at 0."""
    raised, lowered = dual.coefficients[up], dual.coefficients[down]
    ceiling = 0.0 if raised < 0.0 else dual.upper[up]
    floor = 0.0 if lowered > 0.0 else dual.lower[down]
    step = min(wanted, ceiling - raised, lowered - floor)
    dual.coefficients[up] = ceiling if step >= (ceiling - raised) * _ALL else raised + step
    dual.coefficients[down] = floor if step >= (lowered - floor) * _ALL else lowered - step
    return float(step)


@kernel
def update_residuals(
    function: Any,
    cache: Array,
    slots: Ints,
    changes: Floats,
    residuals: Floats,
    start: int,
    stop: int,
) -> None:
    """Apply the members' changes to the residuals from `start` to `stop`.

    Memory is the limit, and it delivers several rows at once sooner than one after another.
    """
    width = cache.shape[1]
    for first in range(start, stop, _CHUNK):
        for group in range(0, len(slots), _ABREAST):
            for at in range(first, min(first + _CHUNK, stop), STRIDE):
                totals = load(residuals, at, STRIDE)
                for place in range(group, min(group + _ABREAST, len(slots))):
                    cell = slots[place] * width + at
                    prefetch(cache, cell + _AHEAD)
                    prefetch(cache, cell + _AHEAD + STRIDE // 2)
                    entries = converted(apply(function, load(cache, cell, STRIDE)), residuals)
                    totals = multiply_add(entries, -changes[place], totals)
                store(residuals, at, totals)
