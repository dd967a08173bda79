"""What a picture of a tree shows. `_drawing` puts it on the page."""

import collections
import itertools
import math
import numbers
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from fastlearn._compat.scikit_learn import Interval, StrOptions, validate_params
from fastlearn.tree.export._conditions import (
    Condition,
    listing,
    literal,
    percent,
    printable,
    rounded,
    says_missing,
)
from fastlearn.tree.export._outline import Node, Outline, outline_of

_LINE_LENGTH = 30
_LABEL_LENGTH = 22
_LISTED_CATEGORIES = 6


class _Item(NamedTuple):
    parent: int  # its position among the items, or -1
    condition: Condition | None  # on the way from there
    node: Node | None  # None stands for a subtree that is left out
    tested: str | None = None


class _Options(NamedTuple):
    impurity: bool
    node_ids: bool
    proportion: bool
    precision: int


@validate_params(
    {
        "max_depth": [Interval(numbers.Integral, 0, None, closed="left"), None],
        "label": [StrOptions({"all", "root", "none"})],
        **{
            name: ["boolean"]
            for name in ("filled", "impurity", "node_ids", "proportion", "rounded")
        },
        "precision": [Interval(numbers.Integral, 0, None, closed="left"), None],
        "fontsize": [Interval(numbers.Real, 1, None, closed="left"), None],
        "fill_colors": ["array-like", None],
        "show_missing": ["boolean", None],
    },
    prefer_skip_nested_validation=True,
)
def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int | None = 3,
    ax: Any = None,
    fontsize: float | None = None,
    fill_colors: Any = None,
    show_missing: bool | None = None,
) -> list[Any]:
    """Draw a tree. A box names the feature that it tests, and each branch is labelled.

    Parameters
    ----------
    decision_tree, feature_names, class_names, show_missing
        As for `export_rules`.
    max_depth : int, default=None
        The depth of the last nodes to draw.
    label : {"all", "root", "none"}, default="all"
        Which boxes say what their numbers are.
    filled : bool, default=False
        Colour a box by its class, more strongly the purer it is, or by its predicted number. With
        several outputs, only by its purity.
    impurity, node_ids : bool, default=True and False
        Show each node's impurity, and its position in `tree_`.
    proportion : bool, default=False
        Show rows and classes as shares, not as counts.
    rounded : bool, default=False
        Round the corners of the boxes.
    precision : int or None, default=3
        Decimals, or more where numbers are small or close together. None does not round.
    ax : matplotlib.axes.Axes, default=None
        Where to draw, after clearing it. By default the current axes, or if there is no figure, a
        new one that is sized for the tree.
    fontsize : float, default=None
        By default the text is as large as the boxes allow, and grows as you zoom in. With a size that
        does not fit, the tree spills out of the axes, with a warning. Boxes never overlap.
    fill_colors : list of colours, default=None
        One for each class, in place of the colour-blind safe default.

    Returns
    -------
    list of matplotlib.text.Text
        The text of each box, depth first.
    """
    from fastlearn.plots._colors import ink_for
    from fastlearn.tree.export import _drawing, _palette

    outline = outline_of(decision_tree, feature_names, class_names, show_missing)
    options = _Options(impurity, node_ids, proportion, 17 if precision is None else precision)
    colors = _palette.node_colors(outline, fill_colors)
    items = _list_items(outline, max_depth)
    gaps = _threshold_gaps([item.condition for item in items if item.condition is not None])
    boxes = []
    for item in items:
        is_labelled = label == "all" or (label == "root" and item.parent < 0)
        lines = ["(...)"] if item.node is None else _lines(outline, item.node, options, is_labelled)
        color = colors[item.node.position] if filled and item.node is not None else (1.0, 1.0, 1.0)
        boxes.append(
            _drawing.Box(
                item.parent,
                label=[] if item.condition is None else _label(item.condition, gaps, options),
                lines=_wrap([] if item.tested is None else [f"{item.tested}?"]) + _wrap(lines),
                color=tuple(color),
                ink=ink_for(color),
            )
        )
    return _drawing.draw(boxes, ax, fontsize, rounded=rounded)


def _list_items(outline: Outline, max_depth: int | None) -> list[_Item]:
    """List what is drawn, each parent before its children, from left to right."""
    items: list[_Item] = []
    waiting: list[tuple[int, Condition | None, Node, int]] = [(-1, None, Node(0), 0)]
    while waiting:
        parent, condition, node, depth = waiting.pop()
        branches, position = outline.branches(node), len(items)
        tested = printable(branches[0].condition.name) if branches else None
        items.append(_Item(parent, condition, node, tested))
        if depth != max_depth:
            waiting.extend((position, *branch, depth + 1) for branch in reversed(branches))
        elif branches:
            items.append(_Item(position, None, None))
    return items


def _lines(outline: Outline, node: Node, options: _Options, is_labelled: bool) -> list[str]:
    at, precision = node.position, options.precision
    (n_samples, share), prediction = outline.rows(node), outline.prediction(node)
    facts = {}
    if options.node_ids and not node.is_empty:
        facts["node"] = f"#{at}"
    if options.impurity and not node.is_empty:
        facts[outline.criterion] = rounded(outline.impurities[at], precision)
    facts["samples"] = percent(share) if options.proportion else rounded(n_samples, 1)
    if not outline.classes:
        ranges = zip(prediction, outline.value_ranges, strict=True)
        facts["value"] = _listed([rounded(value, precision, spread) for value, spread in ranges])
    else:
        if not node.is_empty:
            scale = 1.0 if options.proportion else outline.weights[at]
            by_output = [
                ", ".join(
                    rounded(each * scale, min(precision, 10)) for each in shares[: len(names)]
                )
                for shares, names in zip(outline.values[at], outline.classes, strict=True)
            ]
            facts["value"] = _listed([f"[{each}]" for each in by_output])
        facts["class"] = _listed(list(map(_name, prediction)))
    return [f"{name} = {fact}" if is_labelled else fact for name, fact in facts.items()]


def _listed(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"


def _name(value: Any) -> str:
    return printable(str(value)) if isinstance(value, str) else literal(value)


def _threshold_gaps(conditions: Sequence[Condition]) -> dict[tuple[int, float], float]:
    """Return how near each feature's thresholds are to its next, which rounding must not hide."""
    gaps: dict[tuple[int, float], float] = collections.defaultdict(lambda: math.inf)
    cuts = sorted({(each.feature, each.upper) for each in conditions})
    for low, high in itertools.pairwise(cuts):
        if low[0] == high[0]:
            gaps[high] = high[1] - low[1]
            gaps[low] = min(gaps[low], gaps[high])
    return gaps


def _label(
    condition: Condition, gaps: dict[tuple[int, float], float], options: _Options
) -> list[str]:
    is_negated, listed = listing(condition)
    if condition.lower == math.inf or condition.categories == ():
        return ["missing"]
    if condition.categories is not None:
        names = list(map(_name, listed[: _LISTED_CATEGORIES + 1]))
        if len(listed) > len(names):
            names[-1] = f"and {len(listed) - _LISTED_CATEGORIES} more"
        text = ("any but " if is_negated else "") + ", ".join(names)
    elif condition.upper == math.inf and condition.lower == -math.inf:
        text = "not missing"
    else:
        sign, cut = ("≤", condition.upper) if condition.upper < math.inf else (">", condition.lower)
        # Enough decimals for two digits of the gap.
        detail = gaps[condition.feature, cut] * 10.0 ** min(options.precision - 2, 17)
        text = f"{sign} {rounded(cut, options.precision, detail)}"
    lines = textwrap.wrap(text, _LABEL_LENGTH, break_on_hyphens=False, break_long_words=False)
    return [*lines, "or missing"] if says_missing(condition) and not is_negated else lines


def _wrap(lines: list[str]) -> list[str]:
    return [
        part for line in lines for part in textwrap.wrap(line, _LINE_LENGTH, break_on_hyphens=False)
    ]
