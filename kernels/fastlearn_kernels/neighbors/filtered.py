"""Euclidean brute force: a float32 tile product that only filters, and an exact second look.

Let q and y be centred, weighted and scaled rows of d features, D = |q − y|², N = |q|² + |y|² and
u = 2⁻²⁴. The tile computes |y|² − 2q·y in float32, and adding |q|² estimates D. Rounding the inputs
moves 2q·y by at most 2u·N, and rounding |y|² by u·N. Each of the d multiply-adds rounds a partial sum
of size at most 2N (twice, on a CPU that does not fuse them). So the estimate is within (3d + 3)u·N
of D, to first order. `margin` is more than that, which also covers the float64 steps, and `_TINY`
covers underflow. A row is dropped only if its lower bound is above k other rows' upper bounds.

Wide rows are summed in runs of `_RUN` features, or nearly all would pass. A run's partial sums are at
most twice its own part of N, so all runs together err like one. Adding each run costs another 2u·N.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.distances.metrics import Squares, finish, reduce_four, reduced_limit
from fastlearn_kernels.distances.tiles import TILE_ROWS, multiply_tile
from fastlearn_kernels.neighbors.heaps import Heaps, push_counting
from fastlearn_kernels.simd import bitmask, converted, load, prefetch, reinterpreted, splat, store

LINE_ROWS = 16
# Scaled rows are at most 1 in each feature. A query's squared norm must stay under this.
MAX_NORM = 2.0**100
_TINY = 2.0**-90
# Values of the rows that stay in the second-level cache while every query passes them.
_CACHED_VALUES = 2**16
_RUN = 256


def margin(n_features: int) -> float:
    """Return the bound on the estimate's error, as a share of |q|² + |y|²."""
    first_order = (3 * min(n_features, _RUN) + 3 * (n_features // _RUN) + 16) * 2.0**-24
    return first_order / (1 - first_order)


class Filter(NamedTuple):
    X: Floats
    rows: Ints  # [position]: the row of X
    lines: Array  # float32 [line, feature, position]: the scaled rows
    norms: Array  # float32 [position]: |y|² less its margin; NaN where there is no row to find
    margin: float
    scale: float  # from reduced distances to those of the scaled rows


class Queries(NamedTuple):
    X: Floats
    tiles: Array  # float32 [tile, feature, query]: -2 times the scaled rows
    norms: Floats
    # Scratch.
    bars: Array  # float32 [query]: a row passes if the tile gives less than this
    ceilings: Heaps  # the least upper bounds so far
    n_entered: Ints  # [(ceilings, neighbours), query]: zeros at first
    n_waiting: Ints
    waiting: Ints  # [query, :]: positions that passed, and have not had their second look
    floors: Floats  # [query, :]: their lower bounds
    sums: Array  # float32: one tile's results


@kernel
def search_filtered(metric: Squares, index: Filter, queries: Queries, heaps: Heaps) -> None:
    """Push every row that may be among a query's nearest."""
    n_lines, bars = len(index.lines), queries.bars
    for query in range(len(bars)):
        bars[query] = -math.inf
        if query < len(queries.X):
            ceiling = reduced_limit(metric, heaps.distances[query, 0]) * index.scale
            for place in range(heaps.rows.shape[1]):
                queries.ceilings.distances[query, place] = ceiling
            queries.n_waiting[query] = 0
            _set_bar(index, queries, query)

    step = _CACHED_VALUES // (index.lines.shape[1] * LINE_ROWS) + 1
    for first in range(0, n_lines, step):
        stop = min(first + step, n_lines)
        for tile in range(len(queries.tiles)):
            line = _next_hit(index, queries, tile, first, stop)
            while line < stop:
                for place in range(TILE_ROWS):
                    query = tile * TILE_ROWS + place
                    passed = bitmask(load(queries.sums, place * LINE_ROWS, LINE_ROWS) < bars[query])
                    while passed:
                        lane = lowest_bit(passed)
                        passed &= passed - 1
                        estimate = queries.sums[place * LINE_ROWS + lane]
                        if estimate < bars[query]:
                            _admit(index, queries, query, line * LINE_ROWS + lane, estimate)
                            if queries.n_waiting[query] == queries.waiting.shape[1]:
                                _look_again(metric, index, queries, query, heaps)
                line = _next_hit(index, queries, tile, line + 1, stop)
    for query in range(len(queries.X)):
        _look_again(metric, index, queries, query, heaps)


@helper
def _next_hit(index: Filter, queries: Queries, tile: int, start: int, stop: int) -> int:
    """Return the first line in which a row passes, with its results in `queries.sums`; or `stop`."""
    bars = queries.bars[tile * TILE_ROWS :]
    for line in range(start, stop):
        norms = load(index.norms, line * LINE_ROWS, LINE_ROWS)
        sums = multiply_tile(queries.tiles, tile, index.lines, line, norms, 0, _RUN)
        for begin in range(_RUN, index.lines.shape[1], _RUN):
            zeros = converted(splat(0.0, LINE_ROWS), index.lines)
            more = multiply_tile(queries.tiles, tile, index.lines, line, zeros, begin, begin + _RUN)
            a, b, c, d, e, f = sums
            sums = a + more[0], b + more[1], c + more[2], d + more[3], e + more[4], f + more[5]
        # Subtracting and collecting sign bits, unlike comparing, keeps off the multipliers' ports.
        signs = reinterpreted(sums[0] - bars[0]) | reinterpreted(sums[1] - bars[1])
        signs = signs | reinterpreted(sums[2] - bars[2]) | reinterpreted(sums[3] - bars[3])
        signs = signs | reinterpreted(sums[4] - bars[4]) | reinterpreted(sums[5] - bars[5])
        if bitmask(signs < 0):
            for place in range(TILE_ROWS):
                store(queries.sums, place * LINE_ROWS, sums[place])
            return line
    return stop


@helper
def _admit(index: Filter, queries: Queries, query: int, position: int, estimate: float) -> None:
    norm, at = queries.norms[query], queries.n_waiting[query]
    floor = estimate + norm * (1.0 - index.margin) - _TINY
    queries.waiting[query, at], queries.floors[query, at] = position, floor
    queries.n_waiting[query] = at + 1
    norms = norm + index.norms[position] / (1.0 - index.margin)
    ceiling = floor + 2.0 * (index.margin * norms + _TINY)
    push_counting(queries.ceilings, queries.n_entered[0], query, ceiling, 0)
    _set_bar(index, queries, query)


@helper
def _set_bar(index: Filter, queries: Queries, query: int) -> None:
    ceiling, norm = queries.ceilings.distances[query, 0], queries.norms[query]
    bar = ceiling - norm * (1.0 - index.margin) + _TINY
    queries.bars[query] = np.float32(bar + abs(bar) * 2.0**-23)  # rounded up


@helper
def _look_again(metric: Squares, index: Filter, queries: Queries, query: int, heaps: Heaps) -> None:
    waiting, n_kept, width = queries.waiting[query], 0, index.X.shape[1]
    for at in range(queries.n_waiting[query]):
        waiting[n_kept] = waiting[at]
        n_kept += queries.floors[query, at] <= queries.ceilings.distances[query, 0]
    for at in range(n_kept):
        waiting[at] = index.rows[waiting[at]]
        for line in range(3):
            prefetch(index.X, waiting[at] * width + 8 * line)
    for at in range(0, n_kept, 4):
        reduced = reduce_four(metric, queries.X[query], index.X, waiting[at:n_kept])
        for lane in range(min(4, n_kept - at)):
            distance = finish(metric, reduced[lane])
            push_counting(heaps, queries.n_entered[1], query, distance, waiting[at + lane])
    queries.n_waiting[query] = 0
