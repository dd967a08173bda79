"""Place the nodes of a tree side by side, as close as their widths allow."""

from collections.abc import Sequence

import numpy as np

from fastlearn_kernels.arrays import Floats


def centres(parents: Sequence[int], widths: Floats) -> Floats:
    """Return each node's horizontal centre. Parents come before children, and left before right.

    This is Reingold and Tilford's method: each subtree is arranged alone, then pushed against its
    left neighbours until their outlines touch at some level. A parent is centred over its children.
    """
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents[1:], 1):
        children[parent].append(node)
    offsets = np.zeros(len(parents))  # from the parent
    edges: dict[int, Floats] = {}  # a subtree's [level, left or right], from its root
    for node in reversed(range(len(parents))):
        below = np.empty((0, 2))
        for child in children[node]:
            below, offsets[child] = _join(below, edges.pop(child))
        middle = offsets[children[node][-1]] / 2 if children[node] else 0.0
        offsets[children[node]] -= middle
        edges[node] = np.vstack([(-widths[node] / 2, widths[node] / 2), below - middle])
    for node, parent in enumerate(parents[1:], 1):
        offsets[node] += offsets[parent]
    return offsets


def _join(left: Floats, right: Floats) -> tuple[Floats, float]:
    """Return the edges of two neighbours together, and how far the right one had to move."""
    n_shared = min(len(left), len(right))
    if n_shared == 0:
        return right, 0.0
    shift = float((left[:n_shared, 1] - right[:n_shared, 0]).max())
    right = right + shift
    joined = left if len(left) > len(right) else right
    joined[:n_shared, 0], joined[:n_shared, 1] = left[:n_shared, 0], right[:n_shared, 1]
    return joined, shift
