"""Grow a multiway tree, depth first."""

from fastlearn_kernels.arrays import Record
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.multiway.layout import NONE, Scratch, Table, Walk, reaches
from fastlearn_kernels.multiway.search import Search, choose, evaluate, place_cut
from fastlearn_kernels.multiway.walk import (
    ARRIVED,
    STEP_COST,
    add_leaf,
    can_step,
    current,
    enter_next_branch,
    group_by_branch,
    weigh_classes,
)

_SEARCHING, _BRANCHING = ARRIVED + 1, ARRIVED + 2


@kernel
def grow(table: Table, walk: Walk, scratch: Scratch, search: Search, budget: int) -> None:
    """Go on until the walk ends, lacks room, or has handled about `budget` samples."""
    while budget > 0 and can_step(walk):
        frame = current(walk)
        budget -= frame.stop - frame.start + STEP_COST
        if frame.stage == ARRIVED:
            _arrive(walk, frame, search.rules[0])
        elif frame.stage == _SEARCHING and frame.next_feature < len(table.columns):
            evaluate(table, walk, frame, frame.next_feature, search, scratch)
            frame.next_feature += 1
        elif frame.stage == _SEARCHING:
            _split(table, walk, frame, search, scratch)
        elif frame.next_start < frame.known_stop:
            branch, _ = enter_next_branch(table, walk, frame)
            frame.child = current(walk).node = add_leaf(walk, frame, branch)
        else:
            search.tests[walk.nodes[frame.node].feature].is_used = False
            walk.progress[0].n_frames -= 1


@helper
def _arrive(walk: Walk, frame: Record, rules: Record) -> None:
    is_mixed = weigh_classes(walk, frame, walk.class_weights[frame.node]) > 0.0
    is_shallow = walk.nodes[frame.node].depth < rules.max_depth
    if is_mixed and is_shallow and reaches(frame.weight, 2 * rules.least_weight):
        frame.stage, frame.next_feature = _SEARCHING, 0
    else:
        walk.progress[0].n_frames -= 1


@helper
def _split(table: Table, walk: Walk, frame: Record, search: Search, scratch: Scratch) -> None:
    node = walk.nodes[frame.node]
    node.feature = choose(search)
    if node.feature == NONE:
        walk.progress[0].n_frames -= 1
        return
    if table.columns[node.feature].is_categorical:
        search.tests[node.feature].is_used = True
    else:
        node.cut = place_cut(table, search, node.feature)
    group_by_branch(table, walk, frame, scratch)
    frame.stage = _BRANCHING
