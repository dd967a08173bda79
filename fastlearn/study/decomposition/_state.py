"""All that is known of a study, finished or not. Results, files and checkpoints are views of it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Self

from fastlearn.study.decomposition._loss import TERMS, Loss
from fastlearn.study.decomposition._stages import MOST_STAGES, StageSums
from fastlearn.study.decomposition._tally import LossSums, TrainLoss
from fastlearn.study.decomposition.questions._asking import (
    Functions,
    leading_collectors,
    other_collectors,
)
from fastlearn.study.decomposition.questions._averaging import mean_collectors
from fastlearn.study.decomposition.questions._groups import N_PAIRS
from fastlearn.study.design._configurations import Configuration
from fastlearn.study.design._resampling import Design
from fastlearn.study.design._rounds import Rounds
from fastlearn.study.design._samplers import Auto
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Collector, Costs, Predictions
from fastlearn.study.engine._merging import Totals
from fastlearn_kernels.arrays import Ints


@dataclasses.dataclass
class StudyState:
    settings: dict[str, Any]  # JSON: what was run
    configurations: list[Configuration]
    losses: list[Loss]
    truth: Truth
    design: Design | None = None  # None for a source
    test_indices: Ints | None = None  # positions in X of the rows that may be tested
    test_features: Any = None  # of a source
    totals: list[Totals] = dataclasses.field(default_factory=list)  # by configuration
    notes: list[str] = dataclasses.field(default_factory=list)
    row_index: Any = None  # of the test rows in the user's frame, unless it counts them
    # By model, for its statistics: the columns that it sees, if they have names.
    feature_names: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    functions: Functions = dataclasses.field(default_factory=Functions)

    def collectors(self) -> list[Collector]:
        """Return what this study adds up."""
        n_stages = MOST_STAGES if self.is_calibrated else 1
        collectors = leading_collectors(self.settings, self.losses, self.truth, self.is_calibrated)
        collectors += (self._loss_sums(each, each._truth(self.truth)) for each in self.losses)
        if self.settings["return_train_loss"]:
            collectors += (TrainLoss(each, n_stages) for each in self.losses)
        collectors += other_collectors(
            self.settings,
            self.functions,
            self.losses,
            self.truth,
            is_calibrated=self.is_calibrated,
            has_one_model=len({each.model for each in self.configurations}) == 1,
        )
        if self.settings.get("source") is None:
            collectors += mean_collectors(self.losses, self.truth, self.is_calibrated)
        # The first replicate's predictions are always kept: a checkpoint is known again by them.
        n_kept = self.settings["n_replicates"] if self.settings["keep_predictions"] else 1
        return [*collectors, *self.predictions(n_kept), Costs(n_stages)]

    def predictions(self, n_kept: int) -> list[Predictions]:
        kinds = dict.fromkeys(each._takes for each in self.losses)
        return [
            Predictions(each, each, self.truth.prediction_shape(each), n_kept) for each in kinds
        ]

    @property
    def is_calibrated(self) -> bool:
        return self.design is not None and isinstance(self.design.sampler, Auto)

    def rounds(self, train_size: int | None) -> Rounds | None:
        return None if self.design is None else self.design.rounds(train_size)

    def _loss_sums(self, loss: Loss, truth: Truth) -> Collector:
        return StageSums(loss, truth) if self.is_calibrated else LossSums(loss, truth)

    @property
    def n_missing(self) -> int:
        """The fits that are still to be made."""
        return sum(self.settings["n_replicates"] - each.n_replicates for each in self.totals)

    def count_bytes(self) -> int:
        """Return the memory that the totals and their results will take. Sparse votes check their own."""
        truth, n_bytes = self.truth, 0
        one_row = truth._replace(observed=truth.observed[:1])
        for loss in self.losses:
            of_sums = len(truth.observed) * self._loss_sums(loss, one_row).start()["sums"].nbytes
            n_bytes += of_sums * (3 if self.settings["diversity"] else 1)
            n_numbers = len(TERMS) + (1 if loss._takes == "labels" else N_PAIRS + 6)
            n_bytes += truth.observed.size * 8 * n_numbers
            if self.settings["keep_predictions"]:
                # Labels are kept as codes, and again as they are shown.
                is_coded = loss._takes == "labels" and truth.classes is not None
                cell = 4 + truth.classes.itemsize if is_coded else 8  # type: ignore[union-attr]
                n_cells = math.prod(truth.prediction_shape(loss._takes))
                n_bytes += self.settings["n_replicates"] * n_cells * cell
        return len(self.configurations) * n_bytes

    def select(self, positions: Sequence[int], loss: Loss) -> Self:
        """Return the study of some configurations under one loss. It shares this one's arrays."""
        part = dataclasses.replace(
            self,
            settings=self.settings | settings_of([loss]),
            configurations=[self.configurations[at] for at in positions],
            losses=[loss],
        )
        names = [each.name for each in part.collectors()]
        part.totals = [
            dataclasses.replace(each, sums={name: each.sums[name] for name in names})
            for each in (self.totals[at] for at in positions)
        ]
        return part


def settings_of(losses: Sequence[Loss]) -> dict[str, Any]:
    """Return how a study's settings record its loss, or a list of several."""
    names, options = [each.name for each in losses], [each._options() for each in losses]
    is_one = len(losses) == 1
    return {
        "loss": names[0] if is_one else names,
        "loss_options": options[0] if is_one else options,
    }
