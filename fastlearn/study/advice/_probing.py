"""The extra fits that advice needs, called *probes*: which to make, and what to keep of them.

They come after the last replicate, so they change no other number and take no memory beside the study's
own fits. What they may cost follows from the study's *effort*: the rows of all its fits, counted in
training sets. The default study's is 46. Nothing is timed, so the advice is the same on every machine.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastlearn._compat.warnings import ignoring_warnings
from fastlearn.replicates import Capacity, Pool, Replicate, capabilities_of
from fastlearn.replicates._capabilities import capacity_of
from fastlearn.study.advice._average import bagged_losses, has_halves, slope_of_bootstraps
from fastlearn.study.advice._gains import Gains, ScoredRows, loss_by_row
from fastlearn.study.advice._ranking import best_of
from fastlearn.study.advice._settings import direction_of, last_step, n_training_rows
from fastlearn.study.advice._trials import Batch, TrialJob
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._stages import replicates_by_stage
from fastlearn.study.design._description import describe, holds_code
from fastlearn.study.design._samplers import Bootstrap, Stratified
from fastlearn.study.design._sources import FreshSamples
from fastlearn.study.engine._collectors import Predictions
from fastlearn.study.engine._jobs import Job, count_cells
from fastlearn.study.engine._merging import Merger, Totals
from fastlearn_kernels.arrays import Array

Run = Callable[[Sequence[Job], Merger], None]
Answer = dict[str, Array] | None  # a fit's predictions by their kind; None if it failed

# Efforts: the least that allows any probe on a source, that of a short study, and that of advice=True.
_LEAST_EFFORT, _SHORT, _AMPLE = 16, 30, 200
# On more rows than this, settings that share no fit are tried on a part of them.
_FEW_ROWS = 1000
_MOST_TEST_ROWS = 20_000
# A model is small if it has this many rows for each of its leaves or fitted numbers.
_ROWS_PER_NUMBER = 20
# A learner that works in predicting gets a share of the test rows, and as many more as are cheap.
_LAZY_SHARE, _LAZY_CELLS, _LAZY_ROWS = 1 / 8, 2**27, 600


def probe(
    results: Sequence[Result],
    data_of: Callable[[str], Pool | FreshSamples],
    wanted: bool | str,
    run: Run,
) -> bool:
    """Record the probes of a finished study in its totals. Return whether those have changed."""
    state = results[0]._state
    n_losses, has_changed = len(state.losses), False
    chosen = _choose(results, wanted)
    for at, totals in enumerate(state.totals):
        own = results[at * n_losses : (at + 1) * n_losses]
        stamp = [totals.n_replicates, wanted is True]
        # A finished checkpoint brings its probes. Those of fewer replicates are out of date.
        made_for = totals.probes.get("made_for", [None, False])
        if made_for[0] == stamp[0] and made_for[1] >= stamp[1]:
            continue
        found: dict[str, Any] = {}
        if at in chosen:
            found = _Probes(own, data_of(str(own[0].model)), wanted is True, run).make()
            found |= {"made_for": stamp} if found else {}
        # A file cannot bring back an estimator with code of the user's, to ask it for its capacity.
        description = describe(own[0]._configuration.estimator, briefly=True)
        if holds_code(description) and (direction := direction_of(own[0])):
            found["direction"] = direction
        has_changed |= found != totals.probes
        totals.probes = found
    return has_changed


def _choose(results: Sequence[Result], wanted: bool | str) -> set[int]:
    """Return the positions of the configurations to probe."""
    state = results[0]._state
    if wanted != "auto" or (state.design is not None and not state.is_calibrated):
        return set(range(len(state.totals))) if wanted is True else set()
    rivals: dict[tuple[Any, str], list[Result]] = {}
    for each in results:
        rivals.setdefault((each.model, each.loss_name), []).append(each)
    return {best_of(each)._position for each in rivals.values()}


def _fresh_sample(samples: FreshSamples, number: int, size: int) -> tuple[Pool, Replicate]:
    pool, draw = samples.draw(number, size, with_own_rows=False)
    return pool, draw.replicate


class _Probes:
    """Those of one configuration. `results` has one for each loss."""

    def __init__(
        self, results: Sequence[Result], data: Pool | FreshSamples, is_ample: bool, run: Run
    ) -> None:
        self._results, self._data, self._is_ample, self._run = results, data, is_ample, run
        self._result = result = results[0]
        self._estimator, self._n_rows = result._configuration.estimator, n_training_rows(result)
        self._learner, _ = last_step(self._estimator)
        n_replicates, rounds = result._basis.n_replicates, result._basis.rounds
        self._numbers: list[Any] = [range(n_replicates)]  # of the replicates, by stage
        effort: float = n_replicates
        if rounds is not None:
            self._numbers = replicates_by_stage(rounds, n_replicates)
            by_stage = zip(self._numbers, rounds.stages, strict=True)
            effort = sum(len(numbers) * stage.size for numbers, stage in by_stage) / rounds.size
        self._effort = _AMPLE if is_ample else round(effort)
        self._errors: list[str] = []

    def make(self) -> dict[str, Any]:
        """Return what they found, as JSON."""
        result, capacity = self._result, capacity_of(self._estimator, self._n_rows)
        is_quick = capacity is not None or result.path == "shared" or self._is_ample
        if not is_quick or (result._basis.rounds is None and self._effort < _LEAST_EFFORT):
            return {}
        # A warning about a setting that the user did not ask for would only mislead.
        with ignoring_warnings():
            return self._make(capacity)

    def _make(self, capacity: Capacity | None) -> dict[str, Any]:
        result = self._result
        found = self._steps(capacity) if capacity else {}
        if has_halves(result) and not self._has_coarse_votes(capacity):
            if self._is_ample and capacity is None:
                found |= self._slopes(*self._fit([0], [Batch([{}], True, 1, 2)])[0])
        elif self._effort >= _LEAST_EFFORT:
            found |= self._bagging()
        if isinstance(self._data, FreshSamples) and self._effort >= 2 * _LEAST_EFFORT:
            found |= self._doubling()
        return found | ({"error": self._errors[0]} if self._errors else {})

    def _has_coarse_votes(self, capacity: Capacity | None) -> bool:
        """Say whether the halves' votes hide most of what bagging would average: their probabilities.

        That is so for a small model whose size is limited outright, as a shallow tree's is, if it has
        more than two classes to choose from.
        """
        result = self._result
        if capacity is None or not capacity.richer or capacity.depends_on_rows:
            return False
        return (
            self._averages_probabilities
            and result.classes is not None
            and result.classes.size > 2
            and capabilities_of(self._learner).serves_ensembles
            and _ROWS_PER_NUMBER * (result.model_size or 0) <= self._n_rows
        )

    @property
    def _averages_probabilities(self) -> bool:
        """Whether bagging would choose its labels by probabilities."""
        has_labels = any(each._loss._takes == "labels" for each in self._results)
        is_flat = self._result._state.truth.observed.ndim == 1
        return has_labels and is_flat and hasattr(self._estimator, "predict_proba")

    def _steps(self, capacity: Capacity) -> dict[str, Any]:
        """Try the simpler and richer values. Beside them, two bootstraps tell `average` its slope."""
        rounds, is_short, stage = self._result._basis.rounds, self._effort < _SHORT, 0
        if rounds is not None and not self._is_ample:
            is_large = self._n_rows > _FEW_ROWS
            halvings = (is_short and is_large) if capacity.shares_fits else is_short + is_large
            stage = min(int(halvings), len(rounds.stages) - 1)
        simpler, richer = list(capacity.simpler), list(capacity.richer)
        if is_short:  # the far end of the richer settings is the costly one
            simpler, richer = simpler[::2], richer[: 2 if capacity.shares_fits else 1]
        # In turns, so that the first few hold both directions.
        ladders = [(each, "simplify") for each in simpler], [(each, "enrich") for each in richer]
        steps = [each for pair in itertools.zip_longest(*ladders) for each in pair if each]
        needs_slope = capacity.depends_on_rows and stage == 0 and has_halves(self._result)
        batch = Batch(
            [{}, *({capacity.parameter: value} for value, _ in steps)],
            capacity.shares_fits,
            n_alone=1 + (len(steps) if self._is_ample else 2 if is_short else 4),
            n_bootstraps=needs_slope * (2 if capacity.shares_fits or self._is_ample else 1),
        )
        n_sets = 1 if self._has_one_training_set else min(max(self._effort // 50, 1), 3)
        sets = self._fit(self._numbers[stage][:n_sets], [batch])
        rows, answers = sets[0]
        found = self._slopes(rows, [answers[0], *answers[1 + len(steps) :]]) if needs_slope else {}
        tried = [at for at in range(1 + len(steps)) if all(each[at] for _, each in sets)]
        if tried[:1] != [0] or len(tried) < 2:
            return found

        def gains(result: Result, rows: ScoredRows, answers: list[Any]) -> Gains:
            own, *others = (
                rows.losses(result._loss, answers[at][result._loss._takes]) for at in tried
            )
            return rows.gains(result._loss, own, others)

        found["steps"] = {
            "parameter": capacity.parameter,
            "values": [describe(steps[at - 1][0]) for at in tried[1:]],
            "actions": [steps[at - 1][1] for at in tried[1:]],
            "share_of_rows": 1 if rounds is None else rounds.stages[stage].size / rounds.size,
            "gains": self._by_loss(gains, sets),
        }
        return found

    def _slopes(self, rows: ScoredRows, answers: list[Any]) -> dict[str, Any]:
        if not all(answers):
            return {}
        slopes = {
            each.loss_name: slope_of_bootstraps(
                each, rows, [fit[each._loss._takes] for fit in answers]
            )
            for each in self._results
        }
        return {"slopes": slopes}

    def _bagging(self) -> dict[str, Any]:
        """Bag the first training set outright, where the study's own replicates cannot stand in."""
        n_members = min(max(self._effort // 9, 4), 16)
        more = ["probabilities"] * self._averages_probabilities
        sets = self._fit([0], [Batch([{}], True, 1, n_members)], more_kinds=more)
        if not all(sets[0][1]):
            return {}

        def gains(result: Result, rows: ScoredRows, answers: list[Any]) -> Gains:
            own = rows.losses(result._loss, answers[0][result._loss._takes])
            return rows.gains(result._loss, own, [bagged_losses(result, rows, answers)])

        return {"bagging": {"n_members": n_members, "gains": self._by_loss(gains, sets)}}

    def _doubling(self) -> dict[str, Any]:
        """A source can give twice the rows, so nothing need be forecast."""
        numbers = range(min(self._effort // _LEAST_EFFORT, 8))
        sets = self._fit(numbers, [Batch([{}], True, 1)], 2 * self._n_rows)
        if not all(answers[0] for _, answers in sets):
            return {}

        def gains(result: Result, rows: ScoredRows, answers: list[Any]) -> Gains:
            doubled = rows.losses(result._loss, answers[0][result._loss._takes])
            return rows.gains(result._loss, loss_by_row(result, rows), [doubled])

        return {"doubling": {"n_fits": len(sets), "gains": self._by_loss(gains, sets)}}

    def _by_loss(
        self, gains: Callable[..., Gains], sets: list[tuple[ScoredRows, list[Answer]]]
    ) -> dict[str, Any]:
        """Leave out a loss that is not finite for some probe, or whose rows have no weight."""
        found = {}
        for result in self._results:
            try:
                joined = Gains.joined([gains(result, *each) for each in sets])
            except ValueError as error:  # a custom loss refuses such a prediction
                self._errors.append(str(error))
                continue
            if np.isfinite(joined.sums).all() and joined.weights.sum(axis=1).all():
                found[result.loss_name] = joined.as_json()
        return found

    @property
    def _has_one_training_set(self) -> bool:
        """Whether the user's model is that of the whole pool, and there are rows to test it on."""
        design = self._result._state.design
        if design is None or design.tests_the_pool or self._n_rows != len(design.pool_indices):
            return False
        return self._result._state.is_calibrated or isinstance(
            design.sampler, Bootstrap | Stratified
        )

    def _sample(self, number: int, size: int) -> tuple[Callable[[], Any], ScoredRows, int]:
        """Return what gives a replicate's training set, the rows to test it on, and its cells."""
        data, design, tested = self._data, self._result._state.design, None
        sample: Callable[[], Any]
        if isinstance(data, FreshSamples):
            sample = functools.partial(_fresh_sample, data, number, size)
            n_cells = size * data.row_bytes // 8
        else:
            assert design is not None
            _, replicate, tested, *_ = design.draw(number, self._result.train_size)
            if self._has_one_training_set and not self._result._state.is_calibrated:
                replicate = replicate._replace(counts=np.ones_like(replicate.counts))
            sample = functools.partial(tuple, (data, replicate))
            n_cells = round(count_cells(data.X) * replicate.counts.mean())
        most = _MOST_TEST_ROWS
        if capabilities_of(self._learner).is_lazy and not self._is_ample:
            cheap = min(_LAZY_CELLS // max(n_cells, 1), _LAZY_ROWS * min(self._effort, 46) // 46)
            most = min(most, round(_LAZY_SHARE * len(self._result._truth)) + max(cheap, 100))
        return sample, ScoredRows.for_predictions(self._result, most, tested), n_cells

    def _fit(
        self,
        numbers: Sequence[int],
        batches: list[Batch],
        size: int | None = None,
        more_kinds: Sequence[str] = (),
    ) -> list[tuple[ScoredRows, list[Answer]]]:
        """Fit the batches on some replicates' rows. Return each one's test rows, and its slots' answers."""
        state, sets = self._result._state, []
        kinds = list(dict.fromkeys([*(each._takes for each in state.losses), *more_kinds]))
        n_slots = sum(each.n_slots for each in batches)
        for number in numbers:
            sample, rows, n_cells = self._sample(int(number), size or self._n_rows)
            n_rows = len(rows.positions)
            collectors = [
                Predictions(kind, kind, (n_rows, *state.truth.prediction_shape(kind)[1:]), 1)
                for kind in kinds
            ]
            job = TrialJob(
                estimators=[self._estimator] * n_slots,
                sizes=[None],
                positions=[[at] for at in range(n_slots)],
                names=[[str(self._result.name)]] * n_slots,
                collectors=collectors,
                sample=sample,
                tested=rows.positions,
                batches=batches,
                n_cells=n_cells,
            )
            totals = {at: Totals.start(collectors) for at in range(n_slots)}
            if n_rows:
                self._run([job], Merger(collectors, totals))
            self._errors += (each.first_error for each in totals.values() if each.first_error)
            answers: list[Answer] = [
                {kind: each.sums[kind]["kept"][0] for kind in kinds}
                if len(each.sums[kinds[0]]["kept"])
                else None
                for each in totals.values()
            ]
            sets.append((rows, answers))
        return sets
