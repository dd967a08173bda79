"""C4.5's error-based pruning.

From the bottom up, a node becomes whichever is estimated to make the fewest errors: its subtree, a
leaf, or its largest branch, raised to take all of the node's samples. A *trial* is a visit that
estimates the last, and changes nothing.
"""

import math
from typing import NamedTuple

from fastlearn_kernels.arrays import Array, Floats, Ints, Record
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.multiway.layout import NONE, Scratch, Table, Walk, reaches
from fastlearn_kernels.multiway.walk import (
    ARRIVED,
    STEP_COST,
    add_leaf,
    can_step,
    current,
    enter_next_branch,
    following_child,
    group_by_branch,
    leaf_errors,
    push,
    weigh_classes,
)

_BRANCHING, _TRIED = ARRIVED + 1, ARRIVED + 2

# C4.5's constants: the training errors that a subtree must save, and the estimated ones.
_LEAST_SAVING = 1e-3
_MARGIN = 0.1


class Pessimism(NamedTuple):
    confidence: float
    deviate: float  # which a standard normal variable exceeds with that probability
    raises_subtrees: bool


@kernel
def cut_back(
    nodes: Array, class_weights: Floats, max_depth: int, collapse: bool, errors: Floats
) -> None:
    """In a tree as grown, end the nodes at `max_depth`, and if asked, those that save no errors."""
    for index in range(len(nodes) - 1, -1, -1):
        node, errors[index] = nodes[index], leaf_errors(class_weights[index])
        below, child = 0.0, node.first_child
        while child != NONE:
            below, child = below + errors[child], nodes[child].next_sibling
        if node.depth >= max_depth or (collapse and below >= errors[index] - _LEAST_SAVING):
            node.feature = node.first_child = NONE
        elif node.feature != NONE:
            errors[index] = below


@kernel
def prune(table: Table, walk: Walk, scratch: Scratch, pessimism: Pessimism, budget: int) -> None:
    """Go on until the walk ends, lacks room, or has handled about `budget` samples."""
    while budget > 0 and can_step(walk):
        frame = current(walk)
        budget -= frame.stop - frame.start + STEP_COST
        if frame.stage == ARRIVED:
            _arrive(table, walk, frame, scratch, pessimism)
        elif frame.stage == _TRIED:
            _decide(walk, frame, frame.reported_errors)
        elif frame.next_start < frame.known_stop:
            _visit_next_child(table, walk, frame)
        elif frame.is_trial:
            _leave(walk, frame.reported_errors)
        else:
            frame.subtree_errors, frame.reported_errors = frame.reported_errors, 0.0
            if pessimism.raises_subtrees and walk.nodes[frame.largest].feature != NONE:
                frame.stage = _TRIED
                push(walk, frame.start, frame.stop, frame.free)
                current(walk).node, current(walk).is_trial = frame.largest, True
            else:
                _decide(walk, frame, math.inf)


@helper
def _arrive(
    table: Table, walk: Walk, frame: Record, scratch: Scratch, pessimism: Pessimism
) -> None:
    is_leaf = frame.node == NONE or walk.nodes[frame.node].feature == NONE
    if is_leaf or not frame.is_trial:
        class_weights = scratch.by_class[0] if frame.is_trial else walk.class_weights[frame.node]
        errors = weigh_classes(walk, frame, class_weights)
        frame.leaf_errors = errors + _extra_errors(frame.weight, errors, pessimism)
    if is_leaf:
        _leave(walk, frame.leaf_errors)
    else:
        group_by_branch(table, walk, frame, scratch)
        frame.stage, frame.reported_errors, frame.largest_weight = _BRANCHING, 0.0, 0.0


@helper
def _visit_next_child(table: Table, walk: Walk, frame: Record) -> None:
    branch, weight = enter_next_branch(table, walk, frame)
    # A raised subtree keeps all of its samples, and the others may bring new categories.
    child = following_child(walk, frame)
    if child == NONE or walk.nodes[child].branch != branch:
        child = NONE if frame.is_trial else add_leaf(walk, frame, branch)
    if child != NONE:
        frame.child = child
    current(walk).node, current(walk).is_trial = child, frame.is_trial
    if reaches(weight, frame.largest_weight):
        frame.largest, frame.largest_weight = child, weight


@helper
def _decide(walk: Walk, frame: Record, raised_errors: float) -> None:
    node = walk.nodes[frame.node]
    if reaches(min(frame.subtree_errors, raised_errors) + _MARGIN, frame.leaf_errors):
        node.feature = node.first_child = NONE
        _leave(walk, frame.leaf_errors)
    elif reaches(frame.subtree_errors + _MARGIN, raised_errors):
        raised = walk.nodes[frame.largest]
        node.feature, node.cut, node.first_child = raised.feature, raised.cut, raised.first_child
        frame.stage = ARRIVED  # to be pruned again, with its new samples
    else:
        _leave(walk, frame.subtree_errors)


@helper
def _leave(walk: Walk, errors: float) -> None:
    walk.progress[0].n_frames -= 1
    if walk.progress[0].n_frames > 0:
        current(walk).reported_errors += errors


@helper
def _extra_errors(weight: float, errors: float, pessimism: Pessimism) -> float:
    """Return how far the upper confidence limit of a leaf's errors lies above those it made."""
    extra = _approximate_extra_errors(weight, max(errors, 1.0), pessimism.deviate)
    if errors >= 1.0:
        return extra
    # The limit for no errors is exact, and a fraction of one error is interpolated.
    flawless = -weight * math.expm1(math.log(pessimism.confidence) / weight)
    return flawless + errors * (extra - flawless)


@helper
def _approximate_extra_errors(weight: float, errors: float, deviate: float) -> float:
    """Use Wilson's score interval with a continuity correction, where there is room for that."""
    corrected, square = errors + 0.5, deviate * deviate
    if reaches(corrected, weight):
        return 0.67 * (weight - errors)
    spread = deviate * math.sqrt(corrected * (1 - corrected / weight) + square / 4)
    return (corrected + square / 2 + spread) / (1 + square / weight) - errors


@kernel
def list_by_level(nodes: Array, order: Ints, n_children: Ints) -> int:
    """List the nodes that hang from the root, breadth first. Return how many there are."""
    order[0], n_listed, at = 0, 1, 0
    while at < n_listed:
        child, n_children[at] = nodes[order[at]].first_child, 0
        while child != NONE:
            order[n_listed], child = child, nodes[child].next_sibling
            n_listed += 1
            n_children[at] += 1
        at += 1
    return n_listed
