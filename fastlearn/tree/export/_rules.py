"""A tree as if-then rules."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any, overload

from fastlearn._compat.scikit_learn import Interval, validate_params
from fastlearn._compat.versioned import Versioned
from fastlearn.tree.export._conditions import Condition, literal, percent, rounded
from fastlearn.tree.export._outline import Node, Outline, outline_of


@dataclasses.dataclass(frozen=True)
class Rule:
    """The way to one leaf, and what it predicts. Several outputs make a tuple of each answer.

    Attributes
    ----------
    conditions : tuple of Condition
        At most one for each feature, in the order in which the tree first tests them.
    prediction : class or float
        What the tree predicts.
    confidence : float or None
        That class's share of the leaf's training weight. None for a regressor.
    support : float
        The leaf's share of all training weight.
    n_samples : int or float
        Its training rows.
    impurity : float
        Their impurity, by the tree's criterion.
    node : int
        The position in `tree_` of the node that predicts.
    """

    conditions: tuple[Condition, ...]
    prediction: Any
    confidence: Any
    support: float
    n_samples: float
    impurity: float
    node: int
    _conclusion: str = dataclasses.field(repr=False, compare=False)

    def __str__(self) -> str:
        premise = " and ".join(map(str, self.conditions))
        return f"if {premise} then {self._conclusion}" if premise else f"always {self._conclusion}"


class Rules(Versioned, Sequence[Rule]):
    """A sequence of rules that prints one to a line."""

    def __init__(self, rules: Sequence[Rule], notes: Sequence[str]) -> None:
        self._rules, self._notes = tuple(rules), notes

    def __len__(self) -> int:
        return len(self._rules)

    @overload
    def __getitem__(self, at: int) -> Rule: ...
    @overload
    def __getitem__(self, at: slice) -> "Rules": ...
    def __getitem__(self, at: int | slice) -> "Rule | Rules":
        return Rules(self._rules[at], self._notes) if isinstance(at, slice) else self._rules[at]

    def __repr__(self) -> str:
        return "\n".join([*map(str, self._rules), *self._notes])


@validate_params(
    {
        "max_depth": [Interval(numbers.Integral, 0, None, closed="left"), None],
        "show_missing": ["boolean", None],
        "precision": [Interval(numbers.Integral, 0, None, closed="left")],
    },
    prefer_skip_nested_validation=True,
)
def export_rules(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = None,
    show_missing: bool | None = None,
    precision: int = 3,
) -> Rules:
    """Return a tree as if-then rules, one for each leaf, from left to right.

    A row with no missing or unseen value satisfies exactly one rule, which gives the tree's
    prediction. In a binary tree, every row does.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier, DecisionTreeRegressor or MultiwayTreeClassifier
        A fitted tree, which may be a member of an ensemble.
    feature_names : array-like of str, default=None
        By default, the columns of the training frame, or "x[0]", "x[1]" and so on.
    class_names : array-like, default=None
        Names in place of `classes_`, in the same order. For several outputs, a list for each.
    max_depth : int, default=None
        Treat the nodes at this depth as leaves.
    show_missing : bool, default=None
        Whether the text says where missing numbers go. By default a binary tree's conditions do,
        unless they always go the way of more rows, which one last line then says. A multiway tree
        gets a last line if it was trained on missing values. `Condition.missing` is always set.
    precision : int, default=3
        Decimals in the text of predicted numbers, or more where they are small or close together.
        Thresholds are never rounded.

    Returns
    -------
    Rules
        Printing it gives the text. A rule has `conditions`, `prediction`, `confidence`, `support`,
        `n_samples`, `impurity` and `node`. A condition has `feature`, `name`, `lower`, `upper`,
        `categories` and `missing`.

    Examples
    --------
    >>> from fastlearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["a", "b", "b", "c"])
    >>> print(export_rules(tree, feature_names=["size"], show_missing=False))
    if size <= 1.5 then a  [support 25% (1 row), confidence 100%]
    if 1.5 < size <= 3.5 then b  [support 50% (2 rows), confidence 100%]
    if size > 3.5 then c  [support 25% (1 row), confidence 100%]
    """
    outline = outline_of(decision_tree, feature_names, class_names, show_missing)
    rules = []
    waiting: list[tuple[Node, int, dict[int, Condition]]] = [(Node(0), 0, {})]
    while waiting:
        node, depth, conditions = waiting.pop()
        branches = [] if depth == max_depth else outline.branches(node)
        if not branches:
            rules.append(_rule(outline, node, tuple(conditions.values()), precision))
        for condition, child in reversed(branches):
            earlier = conditions.get(condition.feature)
            merged = condition if earlier is None else earlier & condition
            waiting.append((child, depth + 1, {**conditions, condition.feature: merged}))
    return Rules(rules, outline.notes)


def _rule(outline: Outline, node: Node, conditions: tuple[Condition, ...], precision: int) -> Rule:
    prediction, (n_samples, support) = outline.prediction(node), outline.rows(node)
    impurity, confidence = float(outline.impurities[node.position]), None
    if outline.classes:
        shares = outline.values[node.position].max(axis=1).tolist()
        confidence = _by_output(shares)
        answer = _joined(list(map(literal, prediction)))
        quality = f"confidence {_joined(list(map(percent, shares)))}"
    else:
        ranges = zip(prediction, outline.value_ranges, strict=True)
        answer = _joined([rounded(value, precision, spread) for value, spread in ranges])
        quality = f"{outline.criterion} {rounded(impurity, precision)}"
    count = rounded(n_samples, 1)
    evidence = (
        f"support {percent(support)} ({count} {'row' if count == '1' else 'rows'}), {quality}"
    )
    conclusion = f"{answer}  [{'no training rows' if node.is_empty else evidence}]"
    return Rule(
        conditions,
        _by_output(prediction),
        confidence,
        support,
        n_samples,
        impurity,
        node.position,
        conclusion,
    )


def _by_output(answers: list[Any]) -> Any:
    return answers[0] if len(answers) == 1 else tuple(answers)


def _joined(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
