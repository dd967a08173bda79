"""The one growth loop: depth-first or best-first, for every criterion and splitter."""

from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, record_dtype
from fastlearn_kernels.bits import pack
from fastlearn_kernels.compiler import compact_kernel, helper, kernel
from fastlearn_kernels.tree.layout import Workspace
from fastlearn_kernels.tree.nodes import (
    Problem,
    add_children,
    make_leaf,
    open_node,
    place_threshold,
    split_node,
)
from fastlearn_kernels.tree.search import search_node

PROGRESS = record_dtype(
    n_nodes=np.int64,
    n_pending=np.int64,
    n_queued=np.int64,
    # With more than one share, `grow` searches that share of the next node, and returns.
    share=np.int64,
    n_shares=np.int64,
    searched=np.bool_,  # the workspace already holds the next node's best split
)


class Sapling(NamedTuple):
    """A growing tree, or one thread's subtrees."""

    progress: Array
    nodes: Array
    buds: Array
    values: Floats  # [node, output, class]
    pending: Ints  # a stack of nodes not yet opened
    queue: Ints  # best-first growth: a heap of split nodes that wait for children


@kernel
def list_samples(rows: Ints, counts: Indices, weights: Floats, samples: Ints) -> int:
    """List those of the rows that have a count and a weight, and return how many there are."""
    n_samples = 0
    for at in range(len(rows)):
        row = rows[at]
        samples[n_samples] = pack(counts[row], row)
        n_samples += (counts[row] > 0) & (len(weights) == 0 or weights[row] > 0.0)
    return n_samples


@compact_kernel
def grow(
    problem: Problem, target: Any, work: Workspace, sapling: Sapling, max_rows: int, budget: int
) -> None:
    """Grow until nothing is pending or queued.

    Returns earlier, ready to go on, when the next node has over `max_rows` rows, when `budget` rows
    have been searched, or when the sapling is full.
    """
    progress, limits = sapling.progress[0], problem.limits[0]
    nodes, buds = sapling.nodes, sapling.buds
    work.search[0].lists_all = False
    unplaced = -1  # each threshold waits for the next split, by when its values are cached
    while budget > 0 and progress.n_nodes + 2 <= len(nodes):
        if progress.n_pending > 0:
            index = sapling.pending[progress.n_pending - 1]
            node, bud = nodes[index], buds[index]
            samples = problem.samples[bud.start : bud.stop]
            if progress.searched:
                progress.searched = False
            elif len(samples) > max_rows:
                break
            elif open_node(problem, target, work, node, bud, sapling.values[index]):
                share = (progress.share, progress.n_shares)
                features, directions = problem.features, problem.directions
                search_node(target, features, directions, work, samples, limits.max_features, share)
            if progress.n_shares > 1:
                break
            progress.n_pending -= 1
            budget -= len(samples)
            if not split_node(problem, work, node, bud):
                continue
            if unplaced >= 0:
                place_threshold(problem, nodes[unplaced], buds[unplaced])
            unplaced = index
            if limits.max_leaves > 0:
                _enqueue(sapling.queue, progress.n_queued, buds, index)
                progress.n_queued += 1
                continue
        elif progress.n_queued > 0:
            progress.n_queued -= 1
            index = _dequeue(sapling.queue, progress.n_queued, buds)
            if (progress.n_nodes + 1) // 2 >= limits.max_leaves:
                make_leaf(nodes[index])
                continue
        else:
            break

        add_children(problem, nodes, buds, index, progress.n_nodes)
        sapling.pending[progress.n_pending] = progress.n_nodes + 1
        sapling.pending[progress.n_pending + 1] = progress.n_nodes
        progress.n_pending += 2
        progress.n_nodes += 2
    if unplaced >= 0:
        place_threshold(problem, nodes[unplaced], buds[unplaced])


@helper
def _precedes(buds: Array, first: int, second: int) -> bool:
    one, other = buds[first], buds[second]
    if one.improvement == other.improvement:
        return bool(one.key < other.key)
    return bool(one.improvement > other.improvement)


@helper
def _enqueue(heap: Ints, size: int, buds: Array, index: int) -> None:
    hole = size
    while hole > 0 and _precedes(buds, index, heap[(hole - 1) >> 1]):
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole] = index


@helper
def _dequeue(heap: Ints, new_size: int, buds: Array) -> int:
    first, last, hole = heap[0], heap[new_size], 0
    while 2 * hole + 1 < new_size:
        child = 2 * hole + 1
        child += child + 1 < new_size and _precedes(buds, heap[child + 1], heap[child])
        if not _precedes(buds, heap[child], last):
            break
        heap[hole], hole = heap[child], child
    heap[hole] = last
    return int(first)
