"""Conditions on one feature, and how they and the names and numbers in them are written."""

import dataclasses
import math
import re
from typing import Any, Self

import numpy as np

# Text that needs no quotes, unless it could be taken for a number or a word of the rules.
_PLAIN = re.compile(r"[^\W\d][\w\-./+]*")
_RESERVED = frozenset({"and", "or", "not", "in", "is", "if", "then", "missing", "True", "False"})


@dataclasses.dataclass(frozen=True)
class Condition:
    """What a rule asks of one feature.

    Attributes
    ----------
    feature : int
        The column's position.
    name : str
        Its name.
    lower, upper : float
        A number satisfies the condition if `lower < number <= upper`.
    categories : tuple or None
        For a categorical feature, those that satisfy it.
    missing : bool
        Whether a missing value does. An unseen category counts as missing.
    """

    feature: int
    name: str
    lower: float = -math.inf
    upper: float = math.inf
    categories: tuple[Any, ...] | None = None
    missing: bool = False
    _all_categories: tuple[Any, ...] = dataclasses.field(default=(), repr=False, compare=False)
    _mentions_missing: bool = dataclasses.field(default=True, repr=False, compare=False)

    def __and__(self, other: Self) -> Self:
        """Merge two conditions on one feature."""
        categories = self.categories
        if categories is not None and other.categories is not None:
            categories = tuple(filter(set(other.categories).__contains__, categories))
        return dataclasses.replace(
            self,
            lower=max(self.lower, other.lower),
            upper=min(self.upper, other.upper),
            categories=categories,
            missing=self.missing and other.missing,
        )

    def __str__(self) -> str:
        name, (is_negated, listed) = printable(self.name), listing(self)
        lower, upper = exact(self.lower), exact(self.upper)
        if self.lower >= self.upper or self.categories == ():
            return f"{name} is missing"
        if self.categories is not None:
            if not listed:
                return f"{name} is anything"
            signs = ("!=", "not in") if is_negated else ("=", "in")
            values = ", ".join(map(literal, listed))
            text = f"{signs[0]} {values}" if len(listed) == 1 else f"{signs[1]} {{{values}}}"
            text = f"{name} {text}"
        elif self.lower == -math.inf:
            text = f"{name} is not missing" if self.upper == math.inf else f"{name} <= {upper}"
        else:
            text = f"{name} > {lower}" if self.upper == math.inf else f"{lower} < {name} <= {upper}"
        return f"({text} or missing)" if says_missing(self) and not is_negated else text


def says_missing(condition: Condition) -> bool:
    return condition.missing and condition._mentions_missing


def listing(condition: Condition) -> tuple[bool, tuple[Any, ...]]:
    """Return whether it is shorter to list the categories that fail, and the ones to list.

    "Not a or b" is true of missing and unseen values too, so it serves only where those pass.
    """
    passing, known = condition.categories or (), condition._all_categories
    if not condition.missing or 2 * len(passing) <= len(known):
        return False, passing
    excluded = set(known).difference(passing)
    return True, tuple(filter(excluded.__contains__, known))


def printable(name: str) -> str:
    return name if name.isprintable() and name else repr(name)


def literal(value: Any) -> str:
    """Write a category or a class so that it cannot be taken for another."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return value if _PLAIN.fullmatch(value) and value not in _RESERVED else repr(value)
    return exact(value) if isinstance(value, float) else printable(str(value))


def exact(number: float) -> str:
    """Write the fewest digits that read back as the same float."""
    return repr(float(number) + 0.0).removesuffix(".0")


def rounded(number: float, decimals: int, detail: float = math.inf) -> str:
    """Round to some decimals, or further if as many digits of the number, or of `detail`, need it."""
    scale = min(abs(number), detail)
    if 0 < scale < 1:
        decimals = max(decimals, 1) - 1 - math.floor(math.log10(scale))
    return exact(round(float(number), decimals))


def percent(share: float) -> str:
    """Write a share. Only nothing is 0%, and only everything is 100%."""
    text = f"{share:.1%}".replace(".0%", "%")
    if text == "0%" and share > 0:
        return "<0.1%"
    return ">99.9%" if text == "100%" and share < 1 else text
