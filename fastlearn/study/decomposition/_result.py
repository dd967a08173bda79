"""Finalise: from a configuration's merged sums to its terms, intervals and frames."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlearn._data.spelling import option
from fastlearn.replicates._refit import single_threaded
from fastlearn.replicates._seeding import seeded_clone
from fastlearn.study.decomposition._calibration import Calibration, Measurement
from fastlearn.study.decomposition._intervals import TalliedTerms, check_confidence
from fastlearn.study.decomposition._loss import TERMS, Loss
from fastlearn.study.decomposition._stages import measurements_of, replicates_by_stage
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.decomposition._tally import Tally, TrainLoss
from fastlearn.study.decomposition.questions._basis import Basis
from fastlearn.study.decomposition.questions._groups import Groups
from fastlearn.study.decomposition.questions._seeds import SEED_TERMS, seed_interval, seed_terms
from fastlearn.study.design._description import Unsaved, parameters_of
from fastlearn.study.design._options import is_count
from fastlearn.study.design._resampling import Design, learner_seed, other_seed
from fastlearn.study.design._seeds import fixed_seeds
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Costs
from fastlearn_kernels.arrays import Array, Ints

if TYPE_CHECKING:
    import pandas as pd

# With n predictions for a row, about 1 / n of its variance passes for bias.
_FEW_PREDICTIONS = 10


class Result:
    """One configuration under one loss. `Decomposition` documents it, and adds its pictures."""

    loss: float
    bias: float
    variance: float
    net_variance: float
    unbiased_variance: float | None
    biased_variance: float | None
    noise: float | None
    bayes_error: float | None

    seed_variance: float | None = None
    data_variance: float | None = None
    name: str | None = None
    model: str | None = None
    train_size: int | None = None
    train_loss: float | None = None
    model_size: float | None = None
    fit_time: float | None = None
    predict_time: float | None = None
    path: str | None = None
    path_reason: str | None = None
    random_state: int | None = None
    test_indices: Ints | None = None
    test_features: Any = None
    n_degenerate = 0

    def __init__(self, state: StudyState, position: int, loss: Loss) -> None:
        self._state, self._position, self._loss = state, position, loss
        self._configuration = configuration = state.configurations[position]
        self._sums, truth = state.totals[position].sums, loss._truth(state.truth)
        # In `measured`, a result is one stage of a configuration, and has only that stage's replicates.
        self._drawn_size, self._stage = configuration.stage_of or (configuration.train_size, 0)
        self._numbers: Any = range(state.totals[position].n_replicates)
        self._measurements: dict[int, Measurement] = {}
        self._estimate = estimate = self._estimate_terms(truth)
        n_fits, rounds = state.totals[position].n_replicates, state.rounds(self._drawn_size)
        self._basis = Basis(loss, truth, estimate, self._sums, n_fits, rounds, self._measurements)
        if configuration.stage_of is None:
            vars(self).update(seed_terms(self._basis))

        is_tested = getattr(estimate, "is_tested", np.True_)
        rows: Any = slice(None) if is_tested.all() else np.flatnonzero(is_tested)
        shape = (len(truth.observed), -1)
        terms = (name for name in TERMS if name in estimate.terms)
        self._terms = {name: estimate.terms[name].reshape(shape)[rows] for name in terms}
        self._truth, self._main = (
            truth.observed.reshape(shape)[rows],
            estimate.main.reshape(shape)[rows],
        )
        self._weights = None if truth.weights is None else truth.weights[rows]
        for name in TERMS:
            setattr(self, name, estimate.totals.get(name))
        self.classes, self.loss_name, self.n_replicates = (
            truth.classes,
            loss.name,
            len(self._numbers),
        )
        self.n_untested = len(truth.observed) - len(self._truth)
        self._rows = rows if self.n_untested else None
        self.predictions = self._kept_predictions(rows)
        self.params: dict[str, Any] = {}
        self.varied: dict[str, Any] = {}
        if configuration.estimator is not None:
            self._record_origin(rows)

    def _estimate_terms(self, truth: Truth) -> Any:
        """Return a `Calibration` under the default sampler, and else the `TalliedTerms`."""
        state, sums = self._state, self._sums[self._loss.name]
        rounds = state.rounds(self._drawn_size)
        if rounds is None:
            return TalliedTerms(Tally(self._loss, truth, len(self._numbers), **sums))
        self._measurements = stages = measurements_of(sums, rounds, len(self._numbers))
        if self._configuration.stage_of is not None:
            self._numbers = replicates_by_stage(rounds, len(self._numbers))[self._stage]
            is_anchor = rounds.stages[self._stage].n_parts == 1
            stages = (
                {0: stages[0]}
                if is_anchor
                else {k: v for k, v in stages.items() if k >= self._stage}
            )
        return Calibration(self._loss, truth, list(stages.values()), rounds.n_units)

    def _kept_predictions(self, rows: Any) -> Array | None:
        """Return them in the user's labels, masked where there are none."""
        state, kind = self._state, self._loss._takes
        if not state.settings["keep_predictions"]:
            return None
        kept = self._sums[kind]["kept"]
        if isinstance(self._numbers, range):
            kept = kept[: self.n_replicates, rows]
        else:
            kept = kept[self._numbers[self._numbers < len(kept)]]
        shown: Array = self.classes[kept] if self.classes is not None and kind == "labels" else kept
        is_missing = kept < 0 if kind == "labels" else np.isnan(kept)
        is_partial = state.design is not None and state.design.tests_the_pool
        return np.ma.masked_array(shown, is_missing) if is_partial or is_missing.any() else shown

    def _record_origin(self, rows: Any) -> None:
        state = self._state
        self.name, self.model, self.varied, estimator, self.train_size, *_ = self._configuration
        if len(state.losses) > 1:
            self.name += f": {self.loss_name}"
        is_unsaved = isinstance(estimator, Unsaved)
        self.params = (
            parameters_of(estimator.description) if is_unsaved else estimator.get_params(deep=False)
        )
        self.test_indices = None if state.test_indices is None else state.test_indices[rows]
        self.test_features, self.random_state = state.test_features, state.settings["seed"]
        self.path = state.totals[self._position].path
        self.path_reason = state.totals[self._position].path_reason or None
        costs = dict(zip(Costs.FIELDS, self._sums[Costs.name]["totals"][self._stage], strict=True))
        n_fits, self.n_degenerate = costs.pop("n_fits"), int(costs.pop("n_degenerate"))
        if state.settings["return_train_loss"]:
            costs["train_loss"] = self._sums[TrainLoss(self._loss).name]["total"][self._stage]
        for name, total in costs.items():
            setattr(self, name, None if np.isnan(total) else float(total / n_fits))

    @property
    def remarks(self) -> list[str]:
        """What to know before trusting the terms, in a sentence or two each."""
        state, design = self._state, self._state.design
        remarks = [*state.settings.get("remarks", ()), self._estimate.remark]
        if self._configuration.stage_of is not None:
            remarks[-1] = (
                "These fits overlap, so they show only the loss." * self._shows_only_the_loss
            )
        elif (totals := state.totals[self._position]).n_failed:
            remarks.append(
                f"{totals.n_failed:,} of the {totals.n_replicates:,} fits failed on their small part of "
                f"the pool, and are left out with their rounds. The first gave {totals.first_error}"
            )
        if design is not None and not state.is_calibrated:
            remarks.append(
                f"Under the {design.sampler.name} sampler the terms hold for this pool only: they are "
                "not those of fresh training sets."
            )
        remarks += self._remark_on_few_predictions(), self._remark_on_fixed_seed()
        return [each for each in remarks if each]

    @property
    def _shows_only_the_loss(self) -> bool:
        """Whether this is the result of the anchors in `measured`."""
        is_stage = self._configuration.stage_of is not None
        return is_stage and self._measurements[self._stage].losses.shape[1] == 1

    def _measured_state(self) -> StudyState:
        """Return the study whose configurations are this one's stages, the smallest first."""
        design, configuration = self._require_rounds("measured"), self._configuration
        stages = sorted(self._measurements, reverse=True)
        state = self._state.select([self._position] * len(stages), self._loss)
        for at, stage in enumerate(stages):
            size = design.in_rows(self._measurements[stage].size)
            state.configurations[at] = configuration._replace(
                name=f"{configuration.name} on {size:,} rows",
                train_size=size,
                stage_of=(self._drawn_size, stage),
            )
        return state

    def _require_rounds(self, wanted: str) -> Design:
        if self._state.design is None or not self._state.is_calibrated:
            raise ValueError(
                f"Only a study of data under the default sampler, 'auto', has {wanted}. For a learning "
                "curve under another sampler or on a source, give run_study some train_sizes."
            )
        return self._state.design

    def forecast(self, sizes: Any = None, confidence: float = 0.95) -> "pd.DataFrame":
        """Return the terms that larger training sets would give, from the trend over smaller ones.

        Parameters
        ----------
        sizes : int or sequence of int, default=None
            Numbers of rows, from this result's own up to four times that. By default two, three and four
            times.
        confidence : float, default=0.95

        Returns
        -------
        DataFrame
            Indexed by `train_size`, with each term and its interval, `<term>_low` and `<term>_high`.
        """
        import pandas as pd

        design = self._require_rounds("a forecast")
        check_confidence(confidence)
        n_rows = self.train_size or len(design.pool_indices)
        sizes = [2 * n_rows, 3 * n_rows, 4 * n_rows] if sizes is None else np.ravel(sizes).tolist()
        if not sizes or not all(is_count(each) and n_rows <= each <= 4 * n_rows for each in sizes):
            raise ValueError(
                f"sizes must be numbers of rows from {n_rows:,}, which were studied, to {4 * n_rows:,}. "
                f"The trend cannot be trusted further than that; got {sizes!r}."
            )
        n_units, rows = self._measurements[self._stage].size, []
        for size in sizes:
            terms = self._estimate.forecast(n_units * size / n_rows, confidence)
            rows.append(
                {
                    name + suffix: value
                    for name in self._terms
                    for suffix, value in zip(("", "_low", "_high"), terms[name], strict=True)
                }
            )
        return pd.DataFrame(rows, index=pd.Index(sizes, name="train_size"))

    def interval(self, term: str, confidence: float = 0.95) -> tuple[float, float]:
        """Return an interval for a term.

        Under the default sampler it covers the luck of the test rows, of the replicates and of the pool,
        and the doubt of the calibration. Under a named sampler it covers the first two, for this pool.

        Parameters
        ----------
        term : str
            "loss", "bias", "variance", or another term that is not None.
        confidence : float, default=0.95

        Returns
        -------
        low, high : float
        """
        if term not in (known := self._term_names):
            raise ValueError(f"term must be one of {', '.join(map(repr, known))}; got {term!r}.")
        check_confidence(confidence)
        if term in SEED_TERMS:
            return seed_interval(self._basis, term, confidence)
        low, high = self._estimate.interval(term, confidence)
        return float(low), float(high)

    @property
    def _term_names(self) -> list[str]:
        return [*self._terms, *(SEED_TERMS if self.seed_variance is not None else ())]

    def per_example(self) -> "pd.DataFrame":
        """Return the terms of each test row.

        Returns
        -------
        DataFrame
            Indexed by the row's position in X, or in the given test set. If that is a frame with an
            index of its own, by that index, and the `position` is a column. Besides the terms it has
            `y_true` and `main_prediction` (numbered, for several outputs), and `weight` if the rows
            are weighted.
        """
        columns = self._shown("y_true", self._truth) | self._shown("main_prediction", self._main)
        if self._weights is not None:
            columns["weight"] = self._weights
        columns |= {name: values.mean(axis=1) for name, values in self._terms.items()}
        return self._by_example(columns)

    def _by_example(self, columns: dict[str, Any]) -> "pd.DataFrame":
        import pandas as pd

        positions = self._rows if self.test_indices is None else self.test_indices
        frame, index = pd.DataFrame(columns, index=positions), self._state.row_index
        if index is None:
            return frame.rename_axis("row")
        index = index if self._rows is None else index[self._rows]
        return frame.assign(position=frame.index).set_axis(index)

    def _shown(self, name: str, values: Array) -> dict[str, Array]:
        """Return a column for each output of [row, output], in the user's labels."""
        shown = values if self.classes is None else self.classes[values]
        names = [name] if shown.shape[1] == 1 else [f"{name}_{at}" for at in range(shown.shape[1])]
        return dict(zip(names, shown.T, strict=True))

    def per_class(self, confidence: float | None = 0.95) -> "pd.DataFrame":
        """Return the terms averaged over the test rows of each true class.

        Parameters
        ----------
        confidence : float or None, default=0.95
            The level of the intervals. None leaves them out.

        Returns
        -------
        DataFrame
            Indexed by class, with the number of `examples` and their `share` of the test set's
            weight. Averaging a term by `share` gives its overall value. Each term's interval is in
            `<term>_low` and `<term>_high`, if there are two replicates.
        """
        import pandas as pd

        if self.classes is None:
            raise ValueError(f"per_class needs a classification loss, not {self.loss_name!r}.")
        groups = Groups(self._basis, self._truth.ravel(), self._stage, follows_fits=False)
        return self._by_group(groups, pd.Index(self.classes, name="class"), confidence)

    def _by_group(
        self, groups: Groups, names: "pd.Index", confidence: float | None
    ) -> "pd.DataFrame":
        import pandas as pd

        if confidence is not None:
            check_confidence(confidence)
        columns = {"examples": groups.sizes, "share": groups.shares}
        return pd.DataFrame(
            columns | groups.terms(list(self._terms), confidence), names[groups.present]
        )

    def train_indices(self, b: int) -> Ints:
        """Return the positions in X of replicate `b`'s training rows: ascending, with repeats.

        Parameters
        ----------
        b : int
            The replicate's number, from 0. A negative one counts from the last.
        """
        index, design = self._check_replicate(b), self._state.design
        if design is None:
            raise ValueError("A source draws fresh rows, which have no positions in any X.")
        return design.pool_indices[design.draw(index, self._drawn_size).replicate.rows()]

    def replicate_estimator(self, b: int, repeat: int = 0) -> Any:
        """Return an unfitted clone of the estimator, with the seeds that replicate `b` used.

        Parameters
        ----------
        b : int
            The replicate's number, from 0. A negative one counts from the last.
        repeat : int, default=0
            With `n_seeds`, which of the replicate's seeds. The terms come from the first.
        """
        index, estimator = self._check_replicate(b), self._configuration.estimator
        if isinstance(estimator, Unsaved):
            raise ValueError(f"A saved study holds only a description of {estimator!r}.")
        settings = self._state.settings
        if not 0 <= operator.index(repeat) < (n_seeds := settings.get("n_seeds") or 1):
            raise IndexError(f"There is no repeat {repeat}: each replicate has {n_seeds} seed(s).")
        seed = other_seed(learner_seed(settings["seed"], index), operator.index(repeat))
        return seeded_clone(single_threaded(estimator), seed)

    def _remark_on_fixed_seed(self) -> str | None:
        estimator = self._configuration.estimator
        if not hasattr(estimator, "get_params") or not fixed_seeds(estimator):
            return None
        return (
            "The estimator's random_state is held fixed in every replicate, so any variance that comes "
            f"from the seed is left out. {option('n_seeds')} varies it, and measures its part."
        )

    def _remark_on_few_predictions(self) -> str | None:
        design = self._state.design
        if not design or not design.tests_the_pool:
            return None
        mean = (
            self._loss._count(self._sums[self.loss_name]["sums"].sum(axis=0)).sum()
            / self._truth.size
        )
        if mean >= _FEW_PREDICTIONS:
            return None
        return (
            f"A row is tested by only {mean:.2g} replicates on average, so the variance is understated "
            "and the bias overstated; the loss is right. Use more replicates or splits, or a test set."
        )

    def _check_replicate(self, b: int) -> int:
        if self._configuration.estimator is None:
            raise ValueError("This decomposition is of given predictions, so it has no replicates.")
        if not -self.n_replicates <= operator.index(b) < self.n_replicates:
            raise IndexError(f"There is no replicate {b}: the study has {self.n_replicates}.")
        return int(self._numbers[operator.index(b)])

    def __repr__(self) -> str:
        estimator = self._configuration.estimator
        subject = "" if estimator is None else f" of {estimator!r}"
        facts = f"{self.loss_name} loss, {self.n_replicates:,} replicates"
        facts += f" of {self.train_size:,} rows" if self.train_size else ""
        facts += f" ({self.n_degenerate:,} degenerate)" if self.n_degenerate else ""
        facts += f", {len(self._truth):,} test rows"
        facts += f" ({self.n_untested:,} more were never tested)" if self.n_untested else ""
        lines = [f"Decomposition{subject}", *self.remarks, facts]
        for name in self._term_names:
            remark = "  (includes noise)" if name == "bias" and self.noise is None else ""
            lines.append(f"  {name:<18}{getattr(self, name):>#10.4g}{remark}")
        return "\n".join(lines)
