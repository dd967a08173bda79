"""The k-d tree route."""

from typing import Any

import numpy as np

from fastlearn._parallel.threads import Workers, blocks
from fastlearn.metrics._rows import pack
from fastlearn_kernels.arrays import Floats
from fastlearn_kernels.distances.metrics import PANEL_ROWS
from fastlearn_kernels.distances.tiles import allocate_groups
from fastlearn_kernels.neighbors import kd_tree
from fastlearn_kernels.neighbors.heaps import Heaps

# A range of this many rows is put in order by one task.
_TASK_ROWS = 2**12


class TreeSearch:
    """Skips the boxes of rows that lie beyond the neighbours found so far."""

    def __init__(self, terms: Any, rows: Floats, workers: Workers) -> None:
        self._terms = terms
        order, keys = np.arange(len(rows)), np.empty(len(rows))
        size = 1 << (len(rows) - 1).bit_length()
        while size > PANEL_ROWS:
            smallest = size // 2 if size > _TASK_ROWS else PANEL_ROWS

            def cut(part: slice, size: int = size, smallest: int = smallest) -> None:
                kd_tree.cut_ranges(rows, terms.weights, order[part], keys[part], size, smallest)

            workers.map(cut, blocks(len(rows), size))
            size = smallest

        panels, _ = pack(rows, PANEL_ROWS, rows=order)
        families: list[slice] = []
        start, stop = 0, len(panels)
        while not families or stop - start > 1:
            level = blocks(stop - start, PANEL_ROWS)
            families += [slice(start + part.start, start + part.stop) for part in level]
            start, stop = stop, stop + len(level)
        lows, highs = (
            allocate_groups(len(families) * PANEL_ROWS, rows.shape[1], PANEL_ROWS, np.float64)
            for _ in range(2)
        )
        lows.fill(0)
        highs.fill(0)
        self._tree = kd_tree.KDTree(
            order,
            panels,
            first_children=np.array([family.start for family in families]),
            n_children=np.array([family.stop - family.start for family in families]),
            lows=lows,
            highs=highs,
            first_rows=np.empty(stop, np.int64),
        )
        kd_tree.fill_boxes(self._tree)

    def search(self, queries: Floats, heaps: Heaps) -> int:
        """Return the number of nodes visited."""
        stack, floors = np.empty(kd_tree.STACK_SIZE, np.int64), np.empty(kd_tree.STACK_SIZE)
        return kd_tree.search_tree(self._terms, self._tree, queries, heaps, stack, floors)
