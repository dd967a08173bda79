"""A study's options, as one frozen record."""

import dataclasses
import inspect
import numbers
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from fastlearn._parallel.threads import thread_count

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class StudyOptions:
    """The arguments of `run_study`, checked as far as they can be without reading the data."""

    X: Any = None
    y: Any = None
    _: dataclasses.KW_ONLY
    param_grid: Any = None
    train_sizes: Any = None
    X_test: Any = None
    y_test: Any = None
    test_size: float | None = None
    source: Any = None
    sampler: Any = "auto"
    train_size: float | None = None
    n_replicates: int | None = None
    precision: float | None = None
    loss: Any = "auto"
    sample_weight: Any = None
    groups: Any = None
    ordered: bool | str = "auto"
    preprocess: Any = None
    keep_predictions: bool = False
    return_train_loss: bool = False
    n_seeds: int = 1
    diversity: bool | str = "auto"
    instability: bool | str = "auto"
    advice: bool | str = "auto"
    statistics: Any = None
    scoring: Any = None
    n_jobs: int | None = None
    executor: Any = None
    checkpoint: Any = None
    progress: bool | str = "auto"
    random_state: Any = None
    memory_limit: int | None = None
    # False only to resume a checkpoint of 0.2.0, whose draws took no care of copies, order or targets.
    _guards_leaks: bool = True
    # The command's models whose `preprocess` becomes a step of a Pipeline. Their grids keep their names.
    _piped: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.n_replicates is not None and not is_count(self.n_replicates):
            raise ValueError(f"n_replicates must be a positive integer, got {self.n_replicates!r}.")
        limit = self.memory_limit
        if limit is not None and not (isinstance(limit, numbers.Real) and float(limit) > 0):
            raise ValueError(f"memory_limit must be a positive number of bytes, got {limit!r}.")
        precision = self.precision
        if precision is not None and not (
            isinstance(precision, numbers.Real) and 0 < precision < 1
        ):
            raise ValueError(
                f"precision must be a share of the loss, such as 0.02; got {precision!r}."
            )
        if not is_count(self.n_seeds):
            raise ValueError(f"n_seeds must be a positive integer, got {self.n_seeds!r}.")
        for name in ("ordered", "progress", "diversity", "instability", "advice"):
            if (value := getattr(self, name)) not in ("auto", True, False):
                raise ValueError(f"{name} must be 'auto', True or False, got {value!r}.")
            object.__setattr__(self, name, value if value == "auto" else bool(value))
        thread_count(self.n_jobs)
        client = getattr(sys.modules.get("distributed"), "Client", ())
        if self.executor is not None and not isinstance(self.executor, client):
            raise TypeError(f"executor must be a dask.distributed.Client, got {self.executor!r}.")
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise TypeError(f"checkpoint must be the path of a file, got {self.checkpoint!r}.")

    def list_sizes(self) -> list[Any]:
        """Return the training sizes as they were given. None stands for the sampler's own."""
        if self.train_sizes is None:
            return [self.train_size]
        if self.train_size is not None:
            raise ValueError("Give either train_size or train_sizes, not both.")
        sizes = list(self.train_sizes) if isinstance(self.train_sizes, Iterable) else []
        if not sizes or any(each is None for each in sizes):
            raise ValueError(f"train_sizes must list one or more sizes, got {self.train_sizes!r}.")
        return sizes


def is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) >= 1


def listing_options(*, but: tuple[str, ...] = ()) -> Callable[[Function], Function]:
    """Show a function's `**options` one by one, in its signature and so in `help`."""

    def decorate(function: Function) -> Function:
        signature, options = inspect.signature(function), inspect.signature(StudyOptions).parameters
        first = next(iter(signature.parameters.values()))
        listed = [
            first,
            *(each for name, each in options.items() if name not in but and name[0] != "_"),
        ]
        vars(function)["__signature__"] = signature.replace(parameters=listed)
        return function

    return decorate
