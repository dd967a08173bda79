"""Collectors of mlxtend's three terms. They add up in its order, and so give its bits."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlearn._data.targets import as_numbers
from fastlearn.study.decomposition._losses import ZeroOne
from fastlearn.study.decomposition._tally import LossSums, Tally
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Array

# Squared errors are summed over this many predictions at a time, which bounds the memory.
_BLOCK_PREDICTIONS = 2**22


@dataclass(frozen=True)
class VoteTerms:
    truth: Array  # by case: positions among the classes
    classes: Any
    n_rounds: int
    name = "terms"

    @functools.cached_property
    def _votes(self) -> LossSums:
        return LossSums(ZeroOne(), Truth(self.truth, self.classes))

    def start(self) -> Sums:
        return self._votes.start() | {"losses": np.zeros(self.n_rounds)}

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        labels = fitted.on_test_rows("labels")[0].ravel()
        return [(labels, np.count_nonzero(labels != self.truth) / len(labels))]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        labels, sums["losses"][number] = part
        self._votes.merge(sums, number, (None, labels))

    def finalise(self, sums: Sums) -> tuple[float, float, float]:
        tally = Tally(ZeroOne(), self._votes.truth, self.n_rounds, sums["sums"], sums["notes"])
        terms = tally.split()[2]
        return (
            float(sums["losses"].mean()),
            float(terms["bias"].mean()),
            float(terms["variance"].mean()),
        )


@dataclass(frozen=True)
class SquaredTerms:
    truth: Array  # by case: numbers
    classes: Any  # of a classifier, whose labels are taken for numbers; or None
    n_rounds: int
    name = "terms"

    def start(self) -> Sums:
        n_cases = len(self.truth)
        block_size = min(max(_BLOCK_PREDICTIONS // n_cases, 1), self.n_rounds)
        return {
            "block": np.empty((block_size, n_cases)),
            "main": np.zeros(n_cases),
            "squares": np.zeros(()),
            "losses": np.zeros(self.n_rounds),
        }

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        values = fitted.on_test_rows("numbers")[0].ravel()
        values = values if self.classes is None else as_numbers(self.classes, "y_train")[values]
        return [(values, np.add.reduce(np.square(values - self.truth)) / len(values))]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        place, main = number % len(sums["block"]), sums["main"]
        sums["block"][place], sums["losses"][number] = part
        if place + 1 == len(sums["block"]) or number + 1 == self.n_rounds:
            # Chan's rule joins this block's mean and squares to those of the earlier ones.
            block, n_before = sums["block"][: place + 1], number - place
            centre, share = block.mean(axis=0), len(block) / (number + 1)
            between = n_before * share * np.sum((centre - main) ** 2)
            sums["squares"] += np.sum((block - centre) ** 2) + between
            main += share * (centre - main)

    def finalise(self, sums: Sums) -> tuple[float, float, float]:
        bias = np.mean((sums["main"] - self.truth) ** 2)
        variance = sums["squares"] / (self.n_rounds * len(self.truth))
        return float(sums["losses"].mean()), float(bias), float(variance)
