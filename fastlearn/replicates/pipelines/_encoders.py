"""`OneHotEncoder` and `OrdinalEncoder`, fitted from the count of each level."""

import functools
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastlearn._compat.warnings import warn
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines._blocks import Block, Indicators, Levels
from fastlearn.replicates.pipelines._numeric import totals_by_value
from fastlearn.replicates.pipelines._sources import Coding, Sample, label
from fastlearn_kernels.arrays import Array, Ints


def one_hot(encoder: Any, blocks: list[Block], sample: Sample) -> list[Block]:
    encoded: list[Block] = []
    for at, (column, categories, codes) in enumerate(_coded(encoder, blocks, sample)):
        is_rare = _find_rare(encoder, column, codes, len(categories), sample)
        n_frequent = len(categories) - np.count_nonzero(is_rare)
        width = int(n_frequent + is_rare.any())
        pools_unknown = is_rare.any() and encoder.handle_unknown in ("infrequent_if_exist", "warn")
        # By category, with a last entry for the code -1.
        places = np.append(
            np.where(is_rare, n_frequent, np.cumsum(~is_rare) - 1),
            n_frequent if pools_unknown else -1,
        )
        if (dropped := _dropped(encoder.drop, at, categories, is_rare, width)) is not None:
            places = np.where(places == dropped, -1, places - (places > dropped))
            width -= 1
        warns = encoder.handle_unknown == "warn" or encoder.drop is not None
        if warns and _is_asked(column.coding, codes < 0, sample.asked):
            kind = "the infrequent category" if pools_unknown else "all zeros"
            warn(f"Found unknown categories in column {at}. They are encoded as {kind}.")
        is_seen = functools.partial(_is_seen, sample, column.coding)
        dtype = np.dtype(encoder.dtype)
        encoded.append(
            Indicators(
                column.coding,
                places[codes],
                width,
                dtype,
                column.is_steady,
                is_seen,
                column.filling,
            )
        )
    return encoded


def ordinal(encoder: Any, blocks: list[Block], sample: Sample) -> list[Block]:
    encoded: list[Block] = []
    for column, categories, codes in _coded(encoder, blocks, sample):
        has_gaps = categories[-1] is np.nan
        values, special = codes.astype(encoder.dtype), []
        if has_gaps:
            special.append((codes == len(categories) - 1, encoder.encoded_missing_value))
        if encoder.handle_unknown == "use_encoded_value":
            special.append((codes < 0, encoder.unknown_value))
        for chosen, value in special:
            if 0 <= value < len(categories) - has_gaps or (
                np.isnan(value) and values.dtype.kind != "f"
            ):
                raise NotCoveredError("a missing or unknown category has no code of its own")
            values[chosen] = value
        encoded.append(Levels(column.coding, values, column.is_steady))
    return encoded


def _coded(
    encoder: Any, blocks: list[Block], sample: Sample
) -> Iterator[tuple[Levels, list[Any], Ints]]:
    """Yield each column, its categories, and each level's position among them or -1."""
    for at, column in enumerate(each for block in blocks for each in block.as_levels()):
        if isinstance(encoder.categories, str):
            seen = totals_by_value(column.values, sample.totals(column.coding))
            gaps = [each for each in (None, np.nan) if each in seen]
            categories = sorted(seen.keys() - gaps) + gaps
        else:
            dtype = object if column.dtype.kind == "U" else column.dtype
            categories = list(map(label, np.array(encoder.categories[at], dtype).tolist()))
        code_of = {category: code for code, category in enumerate(categories)}
        codes = np.array([code_of.get(label(each), -1) for each in column.values.tolist()])
        if encoder.handle_unknown == "error" and (
            _is_asked(column.coding, codes < 0, sample.asked)
            or sample.totals(column.coding)[codes < 0].any()
        ):
            raise NotCoveredError("a category is unknown to the encoder")
        yield column, categories, codes


def _is_seen(sample: Sample, coding: Coding) -> Array:
    return sample.totals(coding) > 0


def _is_asked(coding: Coding, is_chosen: Array, names: Sequence[str]) -> bool:
    """Say whether a row of some queries has one of the chosen levels."""
    return bool(is_chosen.any()) and any(is_chosen[coding.codes[name]].any() for name in names)


def _find_rare(
    encoder: Any, column: Levels, codes: Ints, n_categories: int, sample: Sample
) -> Array:
    """Return for each category whether it goes into the one column of the infrequent ones."""
    least, most = encoder.min_frequency, encoder.max_categories
    if least is None and most is None:
        return np.zeros(n_categories, bool)
    totals = np.bincount(codes + 1, sample.totals(column.coding), n_categories + 1)[1:]
    is_share = not isinstance(least, numbers.Integral | None)
    is_rare: Array = totals < (sample.n_rows * least if is_share else least or 0)
    if most is not None and most <= np.count_nonzero(~is_rare):
        is_rare[np.argsort(totals, kind="stable")[: n_categories - most + 1]] = True
    return is_rare


def _dropped(drop: Any, at: int, categories: list[Any], is_rare: Array, width: int) -> int | None:
    """Return the column that `drop` takes out, if any."""
    if drop is None or isinstance(drop, str):
        return 0 if drop == "first" or (drop == "if_binary" and width == 2) else None
    frequent = [each for each, rare in zip(categories, is_rare, strict=True) if not rare]
    if (named := label(np.asarray(drop, object)[at])) not in frequent:
        raise NotCoveredError("the category to drop is absent or infrequent")
    return frequent.index(named)
