"""Take samples down a tree, a branch at a time. Growing and pruning both do."""

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, Record
from fastlearn_kernels.bits import bit_length, high_half, low_half, pack
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.multiway.layout import LEAST_WEIGHT, NONE, Scratch, Table, Walk
from fastlearn_kernels.sorting import sort_words

# The stage at which every visit starts.
ARRIVED = 0
# What a step costs beside its samples, counted in samples.
STEP_COST = 64


@kernel
def mark_present(table: Table, feature: int, samples: Ints, is_present: Array) -> None:
    """Mark the values of a feature that some sample has."""
    ranks, marks = table.ranks[feature], is_present[table.columns[feature].first_value :]
    for sample in samples:
        marks[ranks[low_half(sample)]] = True


@helper
def can_step(walk: Walk) -> bool:
    """Say whether a visit is under way, with room for another node, visit and copy of its samples."""
    progress = walk.progress[0]
    if progress.n_frames == 0:
        return False
    frame = walk.frames[progress.n_frames - 1]
    return bool(
        progress.n_nodes < len(walk.nodes)
        and progress.n_frames < len(walk.frames)
        and frame.free + frame.stop - frame.start <= len(walk.samples)
    )


@helper
def weigh_classes(walk: Walk, frame: Record, class_weights: Floats) -> float:
    """Sum the weights of a visit, in all and by class. Return those outside the heaviest class."""
    for label in range(len(class_weights)):
        class_weights[label] = 0.0
    samples, weights = walk.samples[frame.start : frame.stop], walk.weights[frame.start :]
    for at in range(len(samples)):
        class_weights[high_half(samples[at])] += weights[at]
    errors = leaf_errors(class_weights)
    frame.weight = 0.0
    for weight in class_weights:
        frame.weight += weight
    return errors


@helper
def leaf_errors(class_weights: Floats) -> float:
    """Return the weight outside the heaviest class. It is zero only if there is one class."""
    heaviest = others = 0.0
    for weight in class_weights:
        others += min(weight, heaviest)
        heaviest = max(weight, heaviest)
    return others


@helper
def group_by_branch(table: Table, walk: Walk, frame: Record, scratch: Scratch) -> None:
    """Order the samples by the branch of the node's test that they take, with the missing last."""
    node = walk.nodes[frame.node]
    column, ranks = table.columns[node.feature], table.ranks[node.feature]
    samples, weights = walk.samples[frame.start : frame.stop], walk.weights[frame.start :]
    if column.has_missing:
        samples = samples[: _move_to_front(samples, weights, ranks, column.n_known - 1)]
    if column.is_categorical:
        sort_by_rank(samples, weights, ranks, column.n_known, scratch)
        for at in range(len(samples)):
            scratch.spare[at] = samples[low_half(scratch.words[at])]
        for at in range(len(samples)):
            samples[at], weights[at] = scratch.spare[at], scratch.weights[at]
    else:
        _move_to_front(samples, weights, ranks, node.cut)
    frame.next_start, frame.known_stop, frame.child = frame.start, frame.start + len(samples), NONE
    frame.known_weight = 0.0
    if frame.known_stop < frame.stop:
        for at in range(len(samples)):
            frame.known_weight += weights[at]


@helper
def _move_to_front(samples: Ints, weights: Floats, ranks: Indices, highest: int) -> int:
    """Put the samples of at most a rank first, without branching. Return how many they are."""
    front = np.uint64(0)
    for at in range(len(samples)):
        sample, weight = samples[at], weights[at]
        samples[at], weights[at] = samples[front], weights[front]
        samples[front], weights[front] = sample, weight
        front += np.uint64(ranks[low_half(sample)] <= highest)
    return int(np.int64(front))


@helper
def sort_by_rank(
    samples: Ints, weights: Floats, ranks: Indices, n_ranks: int, scratch: Scratch
) -> None:
    """List words of rank and position in the scratch, ascending, and their weights beside them."""
    words = scratch.words
    for at in range(len(samples)):
        words[at] = pack(ranks[low_half(samples[at])], at)
    sort_words(words, len(samples), bit_length(n_ranks - 1), scratch.spare)
    for at in range(len(samples)):
        scratch.weights[at] = weights[low_half(words[at])]


@helper
def enter_next_branch(table: Table, walk: Walk, frame: Record) -> tuple[int, float]:
    """Start a visit with the samples of the next branch. Return it, and their known weight.

    The caller names the visit's node.
    """
    node = walk.nodes[frame.node]
    ranks, samples, weights = table.ranks[node.feature], walk.samples, walk.weights
    start = frame.next_start
    branch = highest = np.int64(ranks[low_half(samples[start])])
    if not table.columns[node.feature].is_categorical:
        branch = np.int64(branch > node.cut)
        highest = table.columns[node.feature].n_known if branch else node.cut
    stop, weight = start, 0.0
    while stop < frame.known_stop and ranks[low_half(samples[stop])] <= highest:
        weight += weights[stop]
        stop += 1
    frame.next_start = stop
    if frame.known_stop == frame.stop:
        push(walk, start, stop, frame.free)
    else:
        end = _copy(walk, start, stop, frame.free, 1.0)
        end = _copy(walk, frame.known_stop, frame.stop, end, weight / frame.known_weight)
        push(walk, frame.free, end, end)
    return int(branch), weight


@helper
def _copy(walk: Walk, start: int, stop: int, to: int, share: float) -> int:
    samples, weights = walk.samples[start:stop], walk.weights[start:]
    new_samples, new_weights = walk.samples[to:], walk.weights[to:]
    for at in range(len(samples)):
        new_samples[at], new_weights[at] = samples[at], max(weights[at] * share, LEAST_WEIGHT)
    return to + len(samples)


@helper
def push(walk: Walk, start: int, stop: int, free: int) -> None:
    frame = walk.frames[walk.progress[0].n_frames]
    frame.stage, frame.start, frame.stop, frame.free = ARRIVED, start, stop, free
    walk.progress[0].n_frames += 1


@helper
def current(walk: Walk) -> Record:
    return walk.frames[walk.progress[0].n_frames - 1]


@helper
def following_child(walk: Walk, frame: Record) -> int:
    """Return the child after the one visited last, or NONE."""
    if frame.child == NONE:
        return int(walk.nodes[frame.node].first_child)
    return int(walk.nodes[frame.child].next_sibling)


@helper
def add_leaf(walk: Walk, frame: Record, branch: int) -> int:
    """Give the visited node a child, after the one visited last. Return its index."""
    index = walk.progress[0].n_nodes
    walk.progress[0].n_nodes += 1
    parent, leaf = walk.nodes[frame.node], walk.nodes[index]
    leaf.feature = leaf.first_child = NONE
    leaf.branch, leaf.depth = branch, parent.depth + 1
    leaf.next_sibling = following_child(walk, frame)
    if frame.child == NONE:
        parent.first_child = index
    else:
        walk.nodes[frame.child].next_sibling = index
    return int(index)
