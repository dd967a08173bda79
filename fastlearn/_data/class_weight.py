"""The `class_weight` parameter, for data in which a row may count several times."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from fastlearn_kernels.arrays import Array, Floats, Indices


def balanced_weights(codes: Indices, counts: Array) -> Floats:
    """Return the weights that give the same total to each class among the counted rows."""
    sizes = np.bincount(codes, counts)
    weights: Floats = sizes.sum() / (np.count_nonzero(sizes) * np.where(sizes > 0, sizes, 1))
    return weights


def balanced_row_weights(codes_by_output: Any, counts: Array) -> Floats:
    """Return the product, over the outputs, of each row's `balanced_weights`."""
    weights = np.ones(len(counts))
    for codes in codes_by_output:
        weights *= balanced_weights(codes, counts)[codes]
    return weights


class RowWeights:
    """Each row's sample weight times its class weight."""

    def __init__(
        self, sample_weight: Floats | None, class_weight: Any, y: Array, codes: Indices
    ) -> None:
        """`y` is [row, output], and `codes` is [output, row]."""
        self._balanced_codes = codes if isinstance(class_weight, str) else None
        self._fixed = sample_weight
        if class_weight is not None and self._balanced_codes is None:
            by_class = compute_sample_weight(class_weight, y)
            if not np.all(np.isfinite(by_class) & (by_class >= 0)):
                raise ValueError(f"class_weight must be finite and not negative: {class_weight}.")
            self._fixed = by_class if sample_weight is None else by_class * sample_weight

    def for_counts(self, counts: Indices) -> Floats | None:
        """Return the weight of one repeat of each row, or None if all are 1."""
        if self._balanced_codes is None:
            return self._fixed
        weights = balanced_row_weights(self._balanced_codes, counts)
        return weights if self._fixed is None else weights * self._fixed
