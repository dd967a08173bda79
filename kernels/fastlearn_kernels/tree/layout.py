"""The data that the stages of the tree builder share.

A *sample* is a word that packs a row's multiplicity (high half) and its index (low half). A node
owns a range of the sample array, and *position* means an offset in that range. The samples of a class
are neighbours, and stay so when a node is split. A sample's *size* is
how many rows it counts as, which is its multiplicity except in a forest: there a row drawn twice is
one row of weight 2.

Within a node, weights and targets are rounded to whole *units* whose total is below 2⁵³. Sums of
units are exact in float64, so no result depends on the order of rows, or on whether a row is
repeated or counted.

The search sums units in *planes*: plane `WEIGHT`, then one per class or regression output, then, if
leaves have a least size, one that counts rows. Each row adds to one plane per *track*.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, empty_lines, record_dtype
from fastlearn_kernels.sorting import DIGITS

# Features searched at once, one per vector lane. Such a group is a *panel*.
LANES = 4
# Panels gathered in one pass over the rows of a large node.
BATCH = 8
# The features of a *wide panel*, whose cuts are tried one by one. Also the cuts screened at once.
WIDE = 16
WIDE_NUMBERS = np.arange(WIDE, dtype=np.int32)
# Cuts whose sides are summed at once: four of each lane of a wide panel, or a word of bits.
CUTS = 64
# The most rows of a wide panel, which then fits the second-level cache, and the most cuts of a lane.
MAX_WIDE_ROWS, MAX_CUTS = 2**14, 256
# A histogram may have from this many buckets, whatever its planes, to that many.
MIN_BUCKETS, MAX_BUCKETS = 96, 2048
# Buckets times planes that still fit the second-level cache.
MAX_CELLS = 8192
# The sums of a slot that one addition fills, and the most runs of promising buckets in a lane.
CELL, MAX_RUNS = 4, 16
# A split's score is its gain as a fraction of the node's loss, in steps of 1 / PERFECT. Gains
# within one step are tied.
PERFECT = 2.0**40

WEIGHT = 0
LEAF = -1
UNDEFINED = -2
SPARSE = -1
PACKED = -2
NO_MISSING = -1
NO_GROUP = -1
UNDRAWN = 2**32 - 1
ABOVE_ALL_KEYS = np.int32(2**31 - 1)

COLUMN = record_dtype(
    place=np.int64,  # column of the dense rank matrix, or SPARSE or PACKED
    bit=np.int64,  # where a packed column is in a row of `bits`; for others, just past its end
    common_rank=np.int64,  # the rank that a sparse column leaves out
    missing_rank=np.int64,  # above every other rank, or NO_MISSING
    first_value=np.int64,  # where its distinct values start in `values`
    n_values=np.int64,
    n_categories=np.int64,  # with missing values as one; 0 for a numeric column
)


class RankedFeatures(NamedTuple):
    """A feature matrix with each value replaced by its rank among the column's distinct values."""

    columns: Array
    values: Floats  # each column's distinct values, ascending; missing is +inf
    # Dense columns, row-major, in whichever of these two is not empty. Spare rows follow the last,
    # so that `WIDE` ranks can be read from any place.
    narrow: Array
    wide: Indices
    bits: Array  # [row, word] of uint64. A two-valued column may be packed: 1 is its lower value.
    # The uncommon entries of sparse columns, row by row. All empty if no column is sparse.
    row_starts: Ints
    entry_features: Indices
    entry_ranks: Indices
    column_starts: Ints  # where each column's entries would start if stored by column


LIMITS = record_dtype(
    max_depth=np.int64,
    min_samples_split=np.int64,
    min_samples_leaf=np.int64,
    max_features=np.int64,
    max_leaves=np.int64,  # 0 grows depth-first, without a limit
    min_weight_fraction=np.float64,
    min_impurity_decrease=np.float64,
    root_weight=np.float64,  # filled in when the root is described
    random_cuts=np.bool_,
    is_monotonic=np.bool_,  # whether any feature has a constraint
    sums_sides=np.bool_,  # whether `sides.sum_sides` serves this criterion and these outputs
    logarithmic=np.bool_,  # entropy or Poisson deviance, in place of Gini or squared error
)

NODE = record_dtype(
    left_child=np.int64,
    right_child=np.int64,
    feature=np.int64,
    threshold=np.float64,
    impurity=np.float64,
    n_node_samples=np.int64,
    weighted_n_node_samples=np.float64,
    missing_go_to_left=np.uint8,
    # For those who round X to float32: whether what rounds like the threshold belongs on the right,
    # and whether the node's own rows are then on both sides.
    rounds_right=np.bool_,
    is_blurred=np.bool_,
)

# What a node needs only while the tree grows.
BUD = record_dtype(
    start=np.int64,
    middle=np.int64,
    stop=np.int64,
    depth=np.int64,
    key=np.uint64,  # the node's random stream: a hash of the seed and its path
    lower=np.float64,  # bounds on its value, from monotonic constraints
    upper=np.float64,
    pivot=np.float64,  # the bound between its children
    improvement=np.float64,
    below=np.int64,  # the threshold lies between these two of `RankedFeatures.values`
    above=np.int64,
)

PLANE = record_dtype(
    total=np.float64,
    stop=np.int64,  # where the rows of a class end, or for WEIGHT all rows
    # A regression target is held as (y - base) / span, in [0, 1]. Class indicators already are.
    base=np.float64,
    span=np.float64,
    importance=np.float64,  # of this plane in the loss, which makes up for different spans
    offset=np.float64,  # base / span, for the Poisson deviance
    curvature=np.float64,  # see `criteria.set_curvature`; 0 leaves the plane out of screening
)

# One candidate feature of a node. A *key* is a rank, except that missing values may be moved to
# the front. Bucket b of a lane holds the keys from `low + (b << shift)`.
LANE = record_dtype(
    feature=np.int64,
    priority=np.int64,  # the lower one wins a tie
    low=np.int64,
    high=np.int64,
    shift=np.int64,
    threshold=np.float64,  # drawn by the random splitter
    direction=np.int64,  # the monotonic constraint
    missing_left=np.bool_,
)

# The node being searched, and the best split so far.
SEARCH = record_dtype(
    key=np.uint64,
    n_rows=np.int64,
    count=np.int64,  # the sum of multiplicities
    size=np.int64,  # the sum of sizes
    weight=np.float64,  # in units
    unit=np.float64,  # the weight of one unit
    repeat_units=np.float64,  # the units of a repeat, if all have as many and can be counted; else 0
    loss=np.float64,  # weight times impurity, in units and scaled targets
    impurity=np.float64,
    n_tracks=np.int64,
    n_planes=np.int64,
    n_targets=np.int64,  # planes 1 to n_targets hold classes or outputs
    n_screened=np.int64,  # planes 1 to n_screened hold all the curvature
    n_summed=np.int64,  # if not 0, no track fills WEIGHT: it is the sum of this many next planes
    min_weight=np.float64,
    min_count=np.int64,  # 0 if rows are not counted
    lower=np.float64,
    upper=np.float64,
    logarithmic=np.bool_,
    random_cuts=np.bool_,
    is_monotonic=np.bool_,
    sums_sides=np.bool_,
    run_start=np.int64,  # see `few_cuts.find_commonest_class`
    run_stop=np.int64,
    n_dense=np.int64,  # the length of `Gathered.dense`
    lists_all=np.bool_,  # whether that and `drawn_bits` hold all features, and so serve again
    has_unordered=np.bool_,  # whether a dense candidate has missing values or categories
    is_root=np.bool_,
    varies=np.bool_,  # whether any feature seen so far is not constant
    bar=np.float64,  # a gain below this cannot win
    outright=np.float64,  # and one below this can at best tie
    score=np.float64,  # negative until there is a split
    cut=np.int64,  # keys up to this go left
    pivot=np.float64,
    feature=np.int64,
    priority=np.int64,
    threshold=np.float64,
    missing_left=np.bool_,
)


class Tracks(NamedTuple):
    """What each row of the current node adds to the planes. Track 0 adds the row's weight."""

    planes: Array
    targets: Indices  # [track, position]: the plane
    # The next three have room past the last row, to fill its vector.
    amounts: Floats  # [track, position]: the units
    counts: Floats  # [position]: the multiplicity
    units: Floats  # [position]: the weight of one repeat


class Gathered(NamedTuple):
    """The candidate features of the current node, and their keys."""

    order: Indices  # features in the order drawn, which is their priority; then the others
    n_drawn: Ints  # one number
    priorities: Indices  # [feature], or UNDRAWN
    dense: Indices  # the dense candidates
    rest: Indices  # those of them that no wide panel has searched
    sparse: Indices  # the sparse candidates that have entries in the node
    drawn_bits: Ints  # [word]: the packed candidates
    bit_features: Indices
    keys: Array  # [panel, position * LANES + lane]
    ranges: Array  # [panel]: the lowest key of each lane, then the highest
    wide_keys: Array  # the same two, for one wide panel
    wide_ranges: Array
    # What `keys` holds, if it is a root's: the number of samples, the batch's features, the samples.
    held: Ints
    column: Array  # [position]: the keys of one feature
    # The node's entries of a drawn sparse column f lie from `column_starts[f]` to `entry_stops[f]`.
    entry_stops: Ints
    entry_positions: Indices
    entry_keys: Array


class Buckets(NamedTuple):
    """One panel's histogram, in which a *slot* is `bucket * LANES + lane`.

    A wide panel has listed cuts in place of buckets, and its slot is `cut * WIDE + lane`.
    """

    lanes: Array
    slots: Array  # [position * LANES + lane]
    cuts: Array  # [slot]: the highest key on the left, if cuts are listed in place of buckets
    sums: Floats  # [plane][slot], flat
    cells: Floats  # [slot][CELL], flat: real targets' first two planes and `excess`, while filling
    excess: Floats  # [slot]: by how much the first output's rows that are above its mean exceed it
    gains: Floats  # [slot]: at least the gain of the cut after this bucket
    rough_gains: Array  # [slot]: see `shortlist`
    bounds: Floats  # [slot]: at least the gain of any cut inside it
    runs: Array  # [run]: the first and last slot of neighbouring buckets that may hold the best cut
    rest: Floats  # [lane, plane]: the rows that a sparse column leaves out
    left: Floats  # [plane]: the left side of one cut
    words: Ints
    spare: Ints


class Subsets(NamedTuple):
    """Which features are categorical, and scratch for one of them: see `subsets`."""

    is_categorical: Array  # [feature]
    group_of_key: Array  # [key]: NO_GROUP between uses
    groups: Indices  # [position]
    sums: Floats  # [group, plane]
    means: Floats  # [group]
    order: Indices
    goes_left: Array  # [group]


class NoSubsets(NamedTuple):
    """Stands in where no feature is categorical, so that the builder compiles without them."""

    unused: int = 0


class Workspace(NamedTuple):
    """One thread's scratch memory."""

    search: Array
    tracks: Tracks
    gathered: Gathered
    buckets: Buckets
    subsets: Any  # Subsets or NoSubsets


def allocate_workspace(
    features: RankedFeatures, n_rows: int, n_outputs: int, n_targets: int
) -> Workspace:
    """Return scratch memory for nodes of up to `n_rows` rows and `n_targets` classes or outputs."""
    n_features, n_entries = len(features.columns), len(features.entry_ranks)
    n_tracks, n_planes = n_outputs + 2, n_targets + 2
    n_panels = min(BATCH, -(-n_features // LANES))
    n_words = features.bits.shape[1] + 1
    n_cells = max(MAX_CELLS, MIN_BUCKETS * n_planes)
    return Workspace(
        np.zeros(1, SEARCH),
        Tracks(
            planes=np.zeros(n_planes, PLANE),
            targets=np.empty((n_tracks, n_rows), np.uint32),
            amounts=np.empty((n_tracks, n_rows + LANES)),
            counts=np.empty(n_rows + LANES),
            units=np.empty(n_rows + LANES),
        ),
        Gathered(
            order=np.empty(n_features, np.uint32),
            n_drawn=np.array([n_features], np.int64),  # so that the first node resets them all
            priorities=np.empty(n_features, np.uint32),
            dense=np.empty(n_features, np.uint32),
            rest=np.empty(n_features, np.uint32),
            sparse=np.empty(n_features, np.uint32),
            drawn_bits=np.empty(n_words, np.int64),
            bit_features=np.empty(n_words * CUTS, np.uint32),
            keys=np.empty((n_panels, (n_rows + 3) * LANES), np.int32),
            ranges=np.empty((n_panels, 2 * LANES), np.int32),
            wide_keys=empty_lines(((min(n_rows, MAX_WIDE_ROWS) + 3) * WIDE,), np.int32),
            wide_ranges=empty_lines((2 * WIDE,), np.int32),
            held=np.zeros(1 + BATCH * LANES + n_rows, np.int64),
            column=np.empty(n_rows, np.int32),
            entry_stops=np.empty(n_features, np.int64),
            entry_positions=np.empty(n_entries, np.uint32),
            entry_keys=np.empty(n_entries, np.int32),
        ),
        Buckets(
            lanes=np.zeros(LANES, LANE),
            slots=empty_lines((n_rows * LANES + CUTS,), np.uint16),
            cuts=empty_lines((MAX_CUTS * WIDE + CUTS,), np.int32),
            sums=empty_lines((n_cells * LANES + WIDE,)),
            cells=empty_lines((CELL * MAX_BUCKETS * LANES,)),
            excess=empty_lines((MAX_BUCKETS * LANES,)),
            gains=empty_lines((MAX_BUCKETS * LANES,)),
            rough_gains=empty_lines((MAX_CUTS * WIDE + CUTS,), np.float32),
            bounds=empty_lines((MAX_BUCKETS * LANES,)),
            runs=np.empty((MAX_RUNS, 2), np.int16),
            rest=np.empty((LANES, n_planes)),
            left=np.empty(n_planes),
            words=np.empty(n_rows + 1, np.int64),
            spare=np.empty(n_rows + 1 + DIGITS, np.int64),
        ),
        _allocate_subsets(features.columns["n_categories"], n_rows, n_planes),
    )


def _allocate_subsets(n_categories: Ints, n_rows: int, n_planes: int) -> Subsets | NoSubsets:
    most = int(n_categories.max())
    if most == 0:
        return NoSubsets()
    return Subsets(
        is_categorical=n_categories > 0,
        group_of_key=np.full(most, NO_GROUP, np.int32),
        groups=np.empty(n_rows, np.uint32),
        sums=np.empty((most, n_planes)),
        means=np.empty(most),
        order=np.empty(most, np.uint32),
        goes_left=np.empty(most, np.bool_),
    )
