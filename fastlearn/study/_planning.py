"""From a study's options to its empty state and its jobs. All is checked here, before any fit."""

import contextlib
import functools
import platform
from collections.abc import Callable, Collection, Iterator, Sequence
from importlib import metadata
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fastlearn._data.spelling import option
from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers
from fastlearn._version import __version__
from fastlearn.replicates import Pool
from fastlearn.replicates._refit import is_pairwise
from fastlearn.study.decomposition._loss_choice import choose_losses
from fastlearn.study.decomposition._losses import custom_losses
from fastlearn.study.decomposition._state import StudyState, settings_of
from fastlearn.study.decomposition.questions._asking import Functions, question_settings
from fastlearn.study.design._configurations import Setting, list_configurations, list_settings
from fastlearn.study.design._description import describe
from fastlearn.study.design._holdout import split_data
from fastlearn.study.design._options import StudyOptions, is_count
from fastlearn.study.design._preprocessing import check_preprocess, feature_names, preprocessed
from fastlearn.study.design._resampling import (
    DEFAULT_REPLICATES,
    Design,
    count_training_rows,
    strata_of,
)
from fastlearn.study.design._row_index import index_of_rows
from fastlearn.study.design._samplers import Auto, Bootstrap, Folds, Sampler, Units, check_sampler
from fastlearn.study.design._seeds import with_free_seeds
from fastlearn.study.design._sources import (
    SOURCE_TEST_SIZE,
    SOURCE_TRAIN_SIZE,
    FreshSamples,
    is_classification_source,
)
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Collector
from fastlearn.study.engine._jobs import Job, PoolJob, SourceJob
from fastlearn.study.engine._merging import Totals
from fastlearn.study.report._baseline import typical_targets
from fastlearn.study.storage._fingerprint import fingerprint

# Fewer rows than this are hashed before a thread has started.
_LARGE_ROWS = 5000


class StudyPlan:
    """A study that is ready to run. `data` is its pool or its source, and `state` has no replicate yet."""

    def __init__(self, estimators: Any, options: StudyOptions, seed: int, grid: Any = None) -> None:
        """`grid` is one more table that collectors may ask the replicates to predict."""
        self._options, self._seed = options, seed
        self._more_queries = {} if grid is None else {"grid": grid}
        self._settings = settings = list_settings(estimators, options.param_grid)
        if options.n_seeds > 1:
            settings[:] = map(with_free_seeds, settings)
        self._functions = Functions.of(options)
        self._losses = choose_losses([each.estimator for each in settings], options.loss)
        self._by_class = self._losses[0]._takes != "numbers"
        self._sampler = check_sampler(options.sampler)
        models = list(dict.fromkeys(each.model for each in settings))
        self._transformers = check_preprocess(options.preprocess, models)
        self.data: Pool | FreshSamples
        self._preprocessed: dict[str, Pool] = {}  # by model
        self._fitted_transformers: dict[str, Any] = {}
        self.state = self._on_rows() if options.source is None else self._on_source()

    @contextlib.contextmanager
    def fingerprinting(self) -> Iterator[None]:
        """Hash the data beside the block's work, or before it if a checkpoint needs the hash."""
        settings, options = self.state.settings, self._options
        overlaps = options.checkpoint is None and (settings["n_rows"] or 0) >= _LARGE_ROWS
        with Workers(options.n_jobs, worthwhile=overlaps) as workers:
            hashing = workers.submit(
                lambda: settings.update(fingerprint=fingerprint(*self._tables))
            )
            yield
            hashing.result()

    def _on_rows(self) -> StudyState:
        options, sampler, seed = self._options, self._sampler, self._seed
        tests_the_pool = _tests_the_pool(sampler, options)
        split = split_data(
            options,
            sampler,
            tests_the_pool=tests_the_pool,
            by_class=self._by_class,
            pairwise=self._is_pairwise(),
            seed=seed,
        )
        pool, groups = split.pool, split.pool_groups
        if not isinstance(sampler, Sampler):  # a splitter keeps the groups together itself
            given, copies = (None, groups) if options.groups is None else (groups, None)
            if given is not None and options.list_sizes() != [None]:
                raise ValueError(
                    "With groups and a splitter, set the training size on the splitter."
                )
            sampler = Folds.of(sampler, pool.X, pool.y, given, copies, seed, options.n_replicates)
            groups = None
        strata = strata_of(None if pool.classes is None else split.pool_truth, groups)
        units = Units(len(pool.y) if groups is None else int(groups.max()) + 1, strata, seed)
        design = Design(sampler, units, split.pool_indices, groups, tests_the_pool)
        n_replicates, sizes = design.resolve(options.n_replicates, options.list_sizes())
        own_rows = {"train": pool.X} if options.return_train_loss else {}
        self.data = pool._replace(
            queries={**pool.queries, **own_rows, **self._more_queries},
            memory_limit=options.memory_limit,
            train_share=design.train_share(sizes),
        )
        self._preprocess(self.data)
        self._tables = [options.X, np.asarray(options.y), options.X_test, split.truth.observed]
        self._tables += [pool.sample_weight, split.truth.weights, split.pool_groups]
        facts = {
            "sampler": sampler.name
            if sampler is self._sampler
            else describe(self._sampler)["repr"],
            "sampler_options": sampler._options(),
            "n_rows": len(pool.y),
            "ordered": split.is_ordered,
            "remarks": split.remarks,
            "typical": typical_targets(Truth(split.pool_truth, pool.classes, pool.sample_weight)),
            "n_groups": None if split.pool_groups is None else int(split.pool_groups.max()) + 1,
        }
        where: dict[str, Any] = {"design": design, "test_indices": split.test_indices}
        tested = options.X_test if split.test_indices is None else options.X
        where["row_index"] = index_of_rows(tested, split.test_indices)
        if self._functions.statistics:
            where["feature_names"] = self._feature_names(self.data)
        return self._start_state(facts, n_replicates, sizes, split.truth, **where)

    def _on_source(self) -> StudyState:
        options = self._options
        for name in ("X", "y", "X_test", "y_test", "sample_weight", "groups", "preprocess"):
            if getattr(options, name) is not None:
                raise ValueError(f"A source draws fresh samples, so it cannot be used with {name}.")
        if options.ordered is True:
            raise ValueError("A source draws independent rows, so it cannot be used with ordered.")
        if self._sampler not in (Auto(), Bootstrap()):
            raise ValueError("A source draws fresh samples, so it cannot be used with a sampler.")
        has_classes = is_classification_source(options.source)
        if has_classes != self._by_class:
            raise ValueError(
                f"{options.source!r} draws {'classes' if has_classes else 'numbers'}, which "
                f"loss={self._losses[0].name!r} does not take. Use a "
                f"{'classifier' if has_classes else 'regressor'}."
            )
        n_test = SOURCE_TEST_SIZE if options.test_size is None else options.test_size
        if not is_count(n_test):
            raise ValueError(f"With a source, test_size must be a number of rows, got {n_test!r}.")
        sizes = [
            count_training_rows(SOURCE_TRAIN_SIZE if each is None else each, None)
            for each in options.list_sizes()
        ]
        self.data = data = FreshSamples(
            options.source, int(n_test), self._seed, options.memory_limit
        )
        data.queries |= self._more_queries
        require_memory(data.row_bytes * max(sizes), f"A sample of {max(sizes):,} rows")
        X_test = data.queries["test"]
        self._tables = [X_test, data.truth.observed]
        facts = {"source": describe(options.source)["repr"]}
        n_replicates = options.n_replicates or DEFAULT_REPLICATES
        return self._start_state(facts, n_replicates, sizes, data.truth, test_features=X_test)

    def _preprocess(self, pool: Pool) -> None:
        """Fit each transformer once. One that uses the targets becomes a step of its estimators."""
        may_use_targets = not self._options._guards_leaks
        piped = self._options._piped if self._options._guards_leaks else ()
        for transformer in {
            id(each): each for each in self._transformers.values() if each is not None
        }.values():
            models = [model for model, each in self._transformers.items() if each is transformer]
            try:
                seen = preprocessed(pool, transformer, self._seed, may_use_targets=may_use_targets)
            except Exception as error:
                error.add_note(f"This happened in the preprocessing for {', '.join(models)}.")
                raise
            if seen is not None:
                self._fitted_transformers |= dict.fromkeys(models, seen[1])
                self._preprocessed |= {each: seen[0] for each in models if each not in piped}
            for at, (model, varied, estimator) in enumerate(self._settings):
                if model in models and model not in self._preprocessed:
                    steps = [("preprocess", clone(transformer)), ("model", estimator)]
                    self._settings[at] = Setting(model, varied, Pipeline(steps))

    def _feature_names(self, pool: Pool) -> dict[str, list[str]]:
        """The steps of a Pipeline may change the columns, so its last step's have no names."""
        found = {}
        for model, _, estimator in self._settings:
            fitted = self._fitted_transformers.get(model)
            if not isinstance(estimator, Pipeline):
                found[model] = feature_names(self._preprocessed.get(model, pool).X, fitted)
            elif model in self._options._piped:  # whose columns are the same in every replicate
                found[model] = feature_names(None, fitted)
        return {model: names for model, names in found.items() if names}

    def _is_pairwise(self) -> bool:
        answers = {is_pairwise(each.estimator) for each in self._settings}
        if len(answers) > 1:
            raise ValueError(
                "X cannot be a precomputed matrix for some estimators and not for others."
            )
        if True in answers and any(each is not None for each in self._transformers.values()):
            raise ValueError("preprocess cannot be used with a precomputed matrix.")
        return answers.pop()

    def _start_state(
        self,
        facts: dict[str, Any],
        n_replicates: int,
        sizes: Sequence[int | None],
        truth: Truth,
        **where: Any,
    ) -> StudyState:
        options = self._options
        used = {model: each for model, each in self._transformers.items() if each is not None}
        splitter = None if isinstance(self._sampler, Sampler) else self._sampler
        share_of_pool = None
        if isinstance(self.data, Pool) and not isinstance(self._sampler, Auto):
            share_of_pool = self.data.train_share
        questions = question_settings(
            options,
            self._functions,
            self._settings,
            self._losses[0],
            truth,
            n_replicates,
            share_of_pool,
        )
        settings = {
            "seed": self._seed,
            **settings_of(self._losses),
            "n_replicates": int(n_replicates),
            "n_test": len(truth.observed),
            "is_weighted": options.sample_weight is not None,
            "keep_predictions": bool(options.keep_predictions),
            "return_train_loss": bool(options.return_train_loss),
            **questions,
            "preprocess": {model: describe(each)["repr"] for model, each in used.items()} or None,
            **dict.fromkeys(("source", "sampler", "sampler_options", "n_rows", "n_groups")),
            "precision": options.precision and float(options.precision),
            "ordered": False,
            "guards_leaks": options._guards_leaks,
            "remarks": [],
            **facts,
            "fingerprint": None,  # until `fingerprinting` has ended
            "identity": describe([used, splitter, *self._own_code()]),
            "versions": _versions(),
        }
        configurations = list_configurations(self._settings, sizes)
        state = StudyState(
            settings, configurations, self._losses, truth, functions=self._functions, **where
        )
        require_memory(
            state.count_bytes(),
            f"Keeping the {'predictions' if options.keep_predictions else 'tallies'} of "
            f"{len(configurations):,} configuration(s) on {len(truth.observed):,} test rows",
        )
        collectors = state.collectors()
        state.totals = [Totals.start(collectors) for _ in configurations]
        return state

    def _own_code(self) -> list[Any]:
        """Return the user's functions that decide what is added up. A checkpoint knows them again."""
        classes = [type(each) for each in custom_losses(self._losses)]
        methods = [method for each in classes for method in (each.__call__, each.link)]
        given = (*self._functions.statistics.values(), *self._functions.scorers.values())
        return [*methods, *(each for each in given if each is not None)]

    def jobs(self, collectors: Sequence[Collector], wanted: Collection[int]) -> list[Job]:
        """Group the settings of some configurations by learner, and by the data that it sees."""
        configurations = self.state.configurations
        n_sizes = len(configurations) // len(self._settings)
        grouped: dict[tuple[type, int], list[range]] = {}
        for at in sorted({position // n_sizes for position in wanted}):
            model, _, estimator = self._settings[at]
            key = type(estimator), id(self._preprocessed.get(model))
            grouped.setdefault(key, []).append(range(at * n_sizes, (at + 1) * n_sizes))
        names = [
            each.name if len(configurations) > 1 else repr(each.estimator)
            for each in configurations
        ]
        return [
            self._job_maker(configurations[positions[0][0]].model)(
                estimators=[configurations[each[0]].estimator for each in positions],
                sizes=[each.train_size for each in configurations[:n_sizes]],
                positions=positions,
                names=[[names[at] for at in each] for each in positions],
                collectors=collectors,
            )
            for positions in grouped.values()
        ]

    def data_of(self, model: str) -> Pool | FreshSamples:
        """Return the data as a model sees it, after any preprocessing."""
        return self._preprocessed.get(model, self.data)

    def _job_maker(self, model: str) -> Callable[..., Job]:
        if isinstance(self.data, FreshSamples):
            with_own_rows = bool(self._options.return_train_loss)
            return functools.partial(SourceJob, samples=self.data, with_own_rows=with_own_rows)
        assert self.state.design is not None
        pool = self._preprocessed.get(model, self.data)
        return functools.partial(PoolJob, pool=pool, draw=self.state.design.draw)


def _tests_the_pool(sampler: Any, options: StudyOptions) -> bool:
    """A splitter gives only the training rows if there is a test set."""
    is_ours = isinstance(sampler, Sampler)
    if is_ours and not sampler._tests_the_pool:
        return False
    for name in ("test_size", "X_test") if is_ours else ("test_size",):
        if getattr(options, name) is not None:
            spelled = option("sampler", sampler.name if is_ours else sampler)
            raise ValueError(f"{spelled} chooses its own test rows, so it takes no {option(name)}.")
    return options.X_test is None


@functools.cache
def _installed() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("numba", "numpy", "scikit-learn", "scipy")}


def _versions() -> dict[str, str]:
    return {"fastlearn": __version__, "python": platform.python_version(), **_installed()}
