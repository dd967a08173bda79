"""What the flags say, grouped by the stage that needs them. Each field is named after its flag."""

from pathlib import Path
from typing import Any, NamedTuple

FORMATS = ("csv", "tsv", "data", "parquet", "xlsx", "arff", "libsvm")
SAMPLERS = ("auto", "bootstrap", "stratified", "subsample", "disjoint", "out_of_bag", "repeated_cv")
TASK_OF_LOSS = {
    "zero_one": "classification",
    "balanced_zero_one": "classification",
    "kohavi_wolpert": "classification",
    "brier": "classification",
    "log_loss": "classification",
    "squared_error": "regression",
    "poisson": "regression",
}
MISSING: tuple[str, ...] = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
MISSING += ("#DIV/0!", "#VALUE!", "#NUM!", "#REF!")  # a spreadsheet's errors
MISSING += ("<NA>", "NaT", "\\N")  # as pandas and SQL dumps write a gap


class Layout(NamedTuple):
    """How a file is written."""

    format: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    quote: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    @property
    def marks(self) -> list[str]:
        """The texts that stand for a gap."""
        return [*(each for each in MISSING if each not in self.not_missing), *self.missing]


class Roles(NamedTuple):
    """What its columns are."""

    target: str | None = None
    task: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()


class StudyFlags(NamedTuple):
    """How the study runs."""

    sampler: str | None = None
    loss: Any = "auto"  # a name, or a CustomLoss
    replicates: int | None = None
    precision: float | None = None
    ordered: bool | None = None
    test_size: float | None = None
    train_size: tuple[float, ...] = ()
    seed: int | None = None
    jobs: int | None = None
    checkpoint: Path | None = None
    scheduler: str | None = None
    seeds: int = 1
    diversity: bool = False
    instability: bool = False
    advice: bool = False
    statistic: tuple[str, ...] = ()
    scoring: tuple[str, ...] = ()
    group_by: tuple[str, ...] = ()
