"""A result's answers to the questions beyond its terms, as frames."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastlearn._data.spelling import option
from fastlearn.study.decomposition._intervals import check_confidence
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition.questions._diversity import (
    diversity_terms,
    has_diversity,
    has_members,
)
from fastlearn.study.decomposition.questions._groups import Groups, number_groups
from fastlearn.study.decomposition.questions._instability import instability_of, reference_of
from fastlearn.study.decomposition.questions._scores import Score
from fastlearn.study.decomposition.questions._statistics import (
    Statistic,
    element_names,
    stability_of,
    values_of,
)
from fastlearn.study.design._description import Unsaved
from fastlearn_kernels.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

_ENDS = ("", "_low", "_high")


class Answers(Result):
    """`Decomposition` documents its attributes."""

    def per_group(self, labels: Any, confidence: float | None = 0.95) -> "pd.DataFrame":
        """Return the terms averaged over each group of test rows.

        Under the default sampler, a group whose rows' mean is clearly at odds with the fits of the
        wanted size is moved to those. The groups still average to the totals.

        Parameters
        ----------
        labels : array-like or data frame
            The group of each test row, or of each row of X if the test rows are among those. Several
            columns give a group for each combination, and gaps are a group too.
        confidence : float or None, default=0.95
            The level of the intervals. None leaves them out.

        Returns
        -------
        DataFrame
            Indexed by group, with the columns of `per_class`.
        """
        frame = self._by_group(*self._groups(labels), confidence)
        return frame.assign(examples=frame["examples"] // self._truth.shape[1])

    def group_gaps(
        self, labels: Any, reference: Any = None, confidence: float | None = 0.95
    ) -> "pd.DataFrame":
        """Return the terms of each group of test rows less those of one group.

        Parameters
        ----------
        labels : array-like or data frame
            As for `per_group`.
        reference : label, default=None
            The group to compare with; by default the one with the largest share.
        confidence : float or None, default=0.95
            The level of the intervals. None leaves them out.

        Returns
        -------
        DataFrame
            Indexed by the other groups, with the `reference`, and each term's gap and its interval.
        """
        import pandas as pd

        if confidence is not None:
            check_confidence(confidence)
        groups, names = self._groups(labels)
        names = names[groups.present]
        at = groups.shares.argmax() if reference is None else names.get_indexer([reference])[0]
        if at < 0:
            raise ValueError(
                f"No test row is in the group {reference!r}, only in {list(names[:10])}."
            )
        columns = {"reference": [names[at]] * len(names)}
        frame = pd.DataFrame(columns | groups.gaps(list(self._terms), int(at), confidence), names)
        return frame[np.arange(len(frame)) != at]

    def _groups(self, labels: Any) -> tuple[Groups, "pd.Index"]:
        """Return the groups of the tested cases, and their names."""
        state, n_tested = self._state, len(self._truth)
        by_length: dict[int, Any] = {len(state.truth.observed): self._rows}
        if state.design is not None and state.test_indices is not None:
            n_rows = max(state.design.pool_indices[-1], state.test_indices[-1]) + 1
            by_length[int(n_rows)] = self.test_indices
        by_length[n_tested] = slice(None)
        if np.ndim(labels) not in (1, 2) or len(labels) not in by_length:
            of_all = f", or of the {max(by_length):,} rows of X" * (max(by_length) > n_tested)
            raise ValueError(
                f"labels must name a group for each of the {n_tested:,} test rows{of_all}; got shape "
                f"{np.shape(labels)}."
            )
        rows = by_length[len(labels)]
        if hasattr(labels, "iloc") and state.row_index is not None:
            own = self._by_example({}).index
            if set(own) <= set(labels.index) and list(own) != list(labels.index[rows]):
                raise ValueError(
                    "labels has the index of X in another order, but is matched by position. Pass "
                    "labels.loc[X.index], or labels.to_numpy() if its order is right."
                )
        codes, names = number_groups(labels, rows)
        by_case = np.repeat(codes, self._truth.shape[1])
        return Groups(self._basis, by_case, self._stage, follows_fits=True), names

    @property
    def diversity(self) -> "pd.Series":
        """Of a forest or bagging: `loss = member_bias + member_variance - diversity`, with 95% intervals.

        A Series of those terms, each with `<term>_low` and `<term>_high`. On a source, the members'
        `noise` is a further term of the sum.
        """
        import pandas as pd

        return pd.Series(self._diversity(0.95), name=self.name)

    def _diversity(self, confidence: float) -> dict[str, float]:
        check_confidence(confidence)
        estimator = self._require_whole("diversity")
        if not self._has_diversity:
            if isinstance(estimator, Unsaved) or has_diversity(estimator, self._loss):
                raise ValueError(
                    f"The members of {self.name} were not measured. By default, only fastlearn's forests "
                    f"and bagging on their fast path are; {option('diversity', True)} measures others."
                )
            raise ValueError(
                f"{self.name} has no diversity. That needs an ensemble that averages fits of one "
                "learner: a forest, or bagging."
            )
        terms = diversity_terms(self._basis, confidence)
        return {name + end: terms[name][at] for name in terms for at, end in enumerate(_ENDS)}

    @property
    def _has_diversity(self) -> bool:
        totals = self._state.totals[self._position]
        is_whole = self._configuration.stage_of is None
        return is_whole and has_members(self._basis, totals.n_replicates - totals.n_failed)

    @property
    def _has_instability(self) -> bool:
        return reference_of(self._basis) is not None

    def _require_whole(self, wanted: str) -> Any:
        """Return the estimator, unless this is one size in `measured`, or given predictions."""
        configuration = self._configuration
        if configuration.estimator is None or configuration.stage_of is not None:
            kind = "given predictions have" if configuration.estimator is None else "measured has"
            raise ValueError(f"Only a study's own result has {wanted}; {kind} none.")
        return configuration.estimator

    def instability(self, confidence: float = 0.95) -> "pd.DataFrame":
        """Return how far each prediction of your model is from those that other rows would give.

        Your model is `replicate_estimator(0)`, fitted on the whole pool. Under the default sampler and
        on a source it is the first replicate, and the others are models of fresh training sets of that
        size. Under a named sampler they are its replicates.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals, which cover the luck of the replicates.

        Returns
        -------
        DataFrame
            Indexed like `per_example`, with your model's `prediction`. For classes, `disagreement` is
            the share of the other models that give another label. For numbers there is the
            `mean_absolute_difference`. Under a loss of probabilities there are both, and the
            `probability` that your model gives its label; the difference is then half the sum over
            the classes, which for two is that of either. Both have `_low` and `_high`.
        """
        check_confidence(confidence)
        self._require_whole("an instability")
        if (reference := reference_of(self._basis)) is None:
            raise ValueError(
                f"The instability of {self.name} was not measured. Under a named sampler it takes a fit "
                "of the whole pool, which by default is made only on a fast path, beside ten "
                f"replicates of half the pool or more. Run the study with {option('instability', True)}."
            )
        state, rows = self._state, slice(None) if self._rows is None else self._rows
        is_replicate = state.design is None or state.is_calibrated
        if is_replicate and self.n_replicates < 2:
            raise ValueError("On a source, the instability needs at least 2 replicates.")
        shape = (len(reference), self._truth.shape[1])
        by_class = self._loss._takes == "probabilities"
        predicted = reference.argmax(axis=-1) if by_class else reference
        columns = self._shown("prediction", predicted.reshape(shape)[rows])
        if by_class:
            columns["probability"] = reference.max(axis=-1).reshape(shape)[rows].mean(axis=1)
        for name, values in instability_of(self._basis, is_replicate, confidence).items():
            for end, each in zip(_ENDS, values, strict=True):
                columns[name + end] = each.reshape(shape)[rows].mean(axis=1)
        return self._by_example(columns)

    def _recorded(self, setting: str) -> dict[str, tuple[Statistic, Floats]]:
        """Return the "statistics" or the "scoring" that this estimator has, for all sizes."""
        found = {}
        for name in self._state.settings.get(setting) or ():
            is_score = setting == "scoring"
            collector = Score(name, truth=self._state.truth) if is_score else Statistic(name)
            if (values := values_of(self._basis, collector)) is not None:
                found[name] = collector, values
        return found

    @property
    def statistics(self) -> dict[str, Floats] | None:
        """Each of the study's `statistics` as [replicate, ...], with NaN where a replicate has none.

        The default sampler's replicates have several sizes, so do not average these: see `stability`.
        """
        if not self._state.settings.get("statistics"):
            return None
        recorded = self._recorded("statistics")
        return {name: values[self._numbers] for name, (_, values) in recorded.items()}

    @property
    def scores(self) -> "pd.DataFrame | None":
        """A row for each replicate, with its score under each scorer of `scoring`.

        The default sampler's replicates have several sizes, which a column `train_size` then gives. Do
        not average over them: see `stability`.
        """
        import pandas as pd

        if not (recorded := self._recorded("scoring")):
            return None
        columns = {name: values[self._numbers] for name, (_, values) in recorded.items()}
        design, rounds = self._state.design, self._basis.rounds
        if design is not None and rounds is not None:
            stages = (rounds.stages[rounds.place(each).stage] for each in self._numbers)
            columns["train_size"] = np.array([design.in_rows(each.size) for each in stages])
        return pd.DataFrame(columns).rename_axis("replicate")

    def stability(self, confidence: float = 0.95) -> "pd.DataFrame":
        """Return the mean and the standard deviation of each statistic and each score.

        Under the default sampler and on a source, they are those over fresh training sets of this
        result's size. Under a named sampler, they are those over its replicates.

        Parameters
        ----------
        confidence : float, default=0.95

        Returns
        -------
        DataFrame
            Indexed by `statistic` and `element`, which is a feature's name, a position, or "" for a
            single number. It has `mean` and `std`, each with `_low` and `_high`.
        """
        import pandas as pd

        check_confidence(confidence)
        features, frames, names = self._state.feature_names.get(str(self.model)), [], []
        for setting in ("scoring", "statistics"):
            for name, (collector, values) in self._recorded(setting).items():
                columns = stability_of(self._basis, collector, values, self._stage, confidence)
                frames.append(pd.DataFrame(columns, element_names(values.shape[1:], features)))
                names.append(name)
        if not frames:
            raise ValueError(
                f"{self.name or 'This result'} has no statistics or scores. Ask for them with "
                f"{option('statistics')} or {option('scoring')}."
            )
        return pd.concat(frames, keys=names, names=["statistic", "element"])
