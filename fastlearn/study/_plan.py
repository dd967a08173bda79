"""Check a study's options against each other and its data, before anything is fitted."""

import dataclasses
import functools
import numbers
import platform
from collections.abc import Iterable, Sequence
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from fastlearn._memory import require_memory
from fastlearn._refit import is_pairwise
from fastlearn._version import __version__
from fastlearn.study._advice import warn_of_repeats
from fastlearn.study._configurations import Setting, choose_loss, list_configurations
from fastlearn.study._data import (
    SOURCE_TEST_SIZE,
    SOURCE_TRAIN_SIZE,
    Resampled,
    Sourced,
    check_preprocess,
    is_classification_source,
)
from fastlearn.study._description import describe
from fastlearn.study._design import DEFAULT_REPLICATES, Design, count_training_rows, strata_of
from fastlearn.study._fingerprint import fingerprint
from fastlearn.study._job import Job
from fastlearn.study._ledger import Ledger
from fastlearn.study._losses import Loss
from fastlearn.study._samplers import Bootstrap, Folds, Sampler, Units, check_sampler
from fastlearn.study._split import split_data
from fastlearn.study._tally import Tally, tally_bytes
from fastlearn.study._truth import Truth


class Options(NamedTuple):
    """The arguments of `run_study` that shape its result."""

    X: Any
    y: Any
    X_test: Any
    y_test: Any
    test_size: Any
    source: Any
    sampler: Any
    train_size: Any
    train_sizes: Any
    n_replicates: Any
    loss: Any
    sample_weight: Any
    groups: Any
    preprocess: Any
    keep_predictions: bool
    return_train_loss: bool
    memory_limit: Any


class Plan:
    """A study that is ready to run. Its ledger is still empty."""

    def __init__(self, settings: Sequence[Setting], options: Options, seed: int) -> None:
        _check_numbers(options)
        self._options, self._settings, self._seed = options, settings, seed
        self._loss = choose_loss([each.estimator for each in settings], options.loss)
        self._sampler = check_sampler(options.sampler)
        models = list(dict.fromkeys(each.model for each in settings))
        self._transformers = check_preprocess(options.preprocess, models)
        self._data: Resampled | Sourced
        self.ledger = self._on_rows() if options.source is None else self._on_source()

    def _on_rows(self) -> Ledger:
        options, sampler = self._options, self._sampler
        tests_the_pool = _tests_the_pool(sampler, options)
        split = split_data(
            options.X,
            options.y,
            options.X_test,
            options.y_test,
            test_size=options.test_size,
            tests_the_pool=tests_the_pool,
            sample_weight=options.sample_weight,
            groups=options.groups,
            by_class=self._loss._takes != "numbers",
            pairwise=self._is_pairwise(),
            seed=self._seed,
        )
        pool, groups = split.pool, split.pool_groups
        if not isinstance(sampler, Sampler):  # a splitter keeps the groups together itself
            if groups is not None and _list_sizes(options) != [None]:
                raise ValueError(
                    "With groups and a splitter, set the training size on the splitter."
                )
            sampler = Folds.of(sampler, pool.X, pool.y, groups, self._seed, options.n_replicates)
            groups = None
        strata = strata_of(None if pool.classes is None else split.pool_truth, groups)
        units = Units(len(pool.y) if groups is None else int(groups.max()) + 1, strata, self._seed)
        design = Design(sampler, units, split.pool_indices, groups, tests_the_pool)
        n_replicates, sizes = design.resolve(options.n_replicates, _list_sizes(options))
        own_rows = [pool.X] if options.return_train_loss and not tests_the_pool else []
        pool = pool._replace(
            queries=[*pool.queries, *own_rows],
            memory_limit=options.memory_limit,
            train_share=design.train_share(sizes),
        )
        self._data = Resampled(pool, design)
        data = [options.X, np.asarray(options.y), options.X_test, split.truth.observed]
        facts = {
            "sampler": sampler.name
            if sampler is self._sampler
            else describe(self._sampler)["repr"],
            "sampler_options": _options_of(sampler) if sampler is self._sampler else {},
            "n_rows": len(pool.y),
            "n_groups": None if split.pool_groups is None else int(split.pool_groups.max()) + 1,
            "fingerprint": fingerprint(
                *data, pool.sample_weight, split.truth.weights, split.pool_groups
            ),
        }
        ledger = self._start_ledger(facts, n_replicates, sizes, split.truth)
        ledger.design, ledger.test_indices = design, split.test_indices
        if sampler._repeats_rows:
            warn_of_repeats(ledger.configurations)
        return ledger

    def _on_source(self) -> Ledger:
        options = self._options
        for name in ("X", "y", "X_test", "y_test", "sample_weight", "groups", "preprocess"):
            if getattr(options, name) is not None:
                raise ValueError(f"A source draws fresh samples, so it cannot be used with {name}.")
        if self._sampler != Bootstrap():
            raise ValueError("A source draws fresh samples, so it cannot be used with a sampler.")
        has_classes = is_classification_source(options.source)
        if has_classes == (self._loss._takes == "numbers"):
            raise ValueError(
                f"{options.source!r} draws {'classes' if has_classes else 'numbers'}, which "
                f"loss={self._loss.name!r} does not take. Use a "
                f"{'classifier' if has_classes else 'regressor'}."
            )
        n_test = SOURCE_TEST_SIZE if options.test_size is None else options.test_size
        if not _is_count(n_test):
            raise ValueError(f"With a source, test_size must be a number of rows, got {n_test!r}.")
        sizes = [
            count_training_rows(SOURCE_TRAIN_SIZE if each is None else each, None)
            for each in _list_sizes(options)
        ]
        self._data = data = Sourced(options.source, int(n_test), self._seed, options.memory_limit)
        require_memory(data.row_bytes * max(sizes), f"A sample of {max(sizes):,} rows")
        facts = {
            "source": describe(options.source)["repr"],
            "fingerprint": fingerprint(data.X_test, data.truth.observed),
        }
        n_replicates = options.n_replicates or DEFAULT_REPLICATES
        ledger = self._start_ledger(facts, n_replicates, sizes, data.truth)
        ledger.test_features = data.X_test
        return ledger

    def _is_pairwise(self) -> bool:
        answers = {is_pairwise(each.estimator) for each in self._settings}
        if len(answers) > 1:
            raise ValueError(
                "X cannot be a precomputed matrix for some estimators and not for others."
            )
        if True in answers and any(each is not None for each in self._transformers.values()):
            raise ValueError("preprocess cannot be used with a precomputed matrix.")
        return answers.pop()

    def _start_ledger(
        self, facts: dict[str, Any], n_replicates: int, sizes: Sequence[int | None], truth: Truth
    ) -> Ledger:
        options, loss = self._options, self._loss
        configurations = list_configurations(self._settings, sizes)
        n_kept = n_replicates if options.keep_predictions else 0
        require_memory(
            len(configurations) * tally_bytes(loss, truth, n_kept),
            f"Keeping the {'predictions' if n_kept else 'tallies'} of {len(configurations):,} "
            f"configuration(s) on {len(truth.observed):,} test rows",
        )
        used = {model: each for model, each in self._transformers.items() if each is not None}
        settings = {
            "seed": self._seed,
            "loss": loss.name,
            "loss_options": _options_of(loss),
            "n_replicates": int(n_replicates),
            "n_test": len(truth.observed),
            "is_weighted": options.sample_weight is not None,
            "keep_predictions": bool(options.keep_predictions),
            "return_train_loss": bool(options.return_train_loss),
            "preprocess": {model: describe(each)["repr"] for model, each in used.items()} or None,
            **dict.fromkeys(("source", "sampler", "sampler_options", "n_rows", "n_groups")),
            **facts,
            "identity": describe(
                [used, None if isinstance(self._sampler, Sampler) else self._sampler]
            ),
            "versions": _versions(),
        }
        return Ledger(
            settings, configurations, [Tally(loss, truth) for _ in configurations], None, None
        )

    def jobs(self) -> list[Job]:
        """Fit the preprocessing, and group what is left to do by learner and by what it sees."""
        ledger, n_sizes = self.ledger, len(self.ledger.configurations) // len(self._settings)
        grouped: dict[tuple[type, int], list[list[int]]] = {}
        transformers = {id(each): each for each in self._transformers.values()}
        for at, (model, _, estimator) in enumerate(self._settings):
            positions = list(range(at * n_sizes, (at + 1) * n_sizes))
            if any(
                ledger.tallies[p].n_replicates < ledger.settings["n_replicates"] for p in positions
            ):
                key = type(estimator), id(self._transformers[model])
                grouped.setdefault(key, []).append(positions)
        seen = {
            key: self._preprocessed(transformers[key])
            for key in dict.fromkeys(key for _, key in grouped)
        }
        with_train_loss = bool(self._options.return_train_loss)
        return [
            Job(ledger.configurations, positions, seen[key], self._loss, with_train_loss)
            for (_, key), positions in grouped.items()
        ]

    def _preprocessed(self, transformer: Any) -> Resampled | Sourced:
        try:
            return (
                self._data
                if isinstance(self._data, Sourced)
                else self._data.preprocessed(transformer)
            )
        except Exception as error:
            models = [model for model, each in self._transformers.items() if each is transformer]
            error.add_note(f"This happened in the preprocessing for {', '.join(models)}.")
            raise


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) >= 1


def _check_numbers(options: Options) -> None:
    if options.n_replicates is not None and not _is_count(options.n_replicates):
        raise ValueError(f"n_replicates must be a positive integer, got {options.n_replicates!r}.")
    limit = options.memory_limit
    if limit is not None and not (isinstance(limit, numbers.Real) and float(limit) > 0):
        raise ValueError(f"memory_limit must be a positive number of bytes, got {limit!r}.")


def _list_sizes(options: Options) -> list[Any]:
    if options.train_sizes is None:
        return [options.train_size]
    if options.train_size is not None:
        raise ValueError("Give either train_size or train_sizes, not both.")
    sizes = list(options.train_sizes) if isinstance(options.train_sizes, Iterable) else []
    if not sizes or any(each is None for each in sizes):
        raise ValueError(f"train_sizes must list one or more sizes, got {options.train_sizes!r}.")
    return sizes


def _tests_the_pool(sampler: Any, options: Options) -> bool:
    """A splitter gives only the training rows if there is a test set."""
    if isinstance(sampler, Sampler) and not sampler._tests_the_pool:
        return False
    name = repr(sampler.name if isinstance(sampler, Sampler) else sampler)
    for option in ("test_size", *(("X_test",) if isinstance(sampler, Sampler) else ())):
        if getattr(options, option) is not None:
            raise ValueError(f"sampler={name} chooses its own test rows, so it takes no {option}.")
    return options.X_test is None


def _options_of(choice: Sampler | Loss) -> dict[str, Any]:
    return {name: describe(each) for name, each in dataclasses.asdict(choice).items()}  # type: ignore[call-overload]


@functools.cache
def _installed() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("numba", "numpy", "scikit-learn", "scipy")}


def _versions() -> dict[str, str]:
    return {"fastlearn": __version__, "python": platform.python_version(), **_installed()}
