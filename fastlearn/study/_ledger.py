"""All that is known of a study, finished or not."""

from dataclasses import dataclass, field
from typing import Any

from fastlearn.study._configurations import Configuration
from fastlearn.study._design import Design
from fastlearn.study._tally import Tally
from fastlearn_kernels.arrays import Ints


@dataclass
class Ledger:
    settings: dict[str, Any]  # JSON: what was run
    configurations: list[Configuration]
    tallies: list[Tally]  # by configuration
    design: Design | None  # None for a source
    test_indices: Ints | None  # positions in X of the rows that may be tested
    test_features: Any = None  # of a source
    notes: list[str] = field(default_factory=list)

    @property
    def n_missing(self) -> int:
        """The fits that are still to be made."""
        return sum(self.settings["n_replicates"] - each.n_replicates for each in self.tallies)
