"""What a study decides, in sentences: the best model, what to do next, and what more rows would give.

The page, a notebook and the terminal all show these. They claim no more than the intervals support.
"""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlearn.study.report._baseline import Baseline, baseline_of
from fastlearn.study.report._ranking import Misses, best_of, by_loss, gap, joint_level, misses_of
from fastlearn.study.report._summary import (
    by_model,
    interval_of,
    learning_curve,
    line_through,
    loss_label,
    name_of,
)
from fastlearn.study.report._sweeps import describe_sweeps
from fastlearn.study.report._words import (
    CONFIDENCE,
    count,
    estimate,
    listed,
    number,
    percent,
    with_range,
)

if TYPE_CHECKING:
    import pandas as pd

ACTIONS = {
    "more_data": "Get twice the rows",
    "average": "Average many fits",
    "simplify": "Use a simpler model",
    "enrich": "Use a richer model",
    "switch": "Switch to another model",
    "none": "Change nothing",
}


class Decision:
    """Of the results of a study under one loss."""

    def __init__(self, results: Sequence[Any]) -> None:
        self.results, self.best = list(results), best_of(results)
        self.level = joint_level(len(results))
        self._lowest, *self._rivals = by_loss(results)
        # The sizes in `measured` are steps towards a result, and have no advice of their own.
        self.is_of_stages = self.best._configuration.stage_of is not None
        misses = misses_of(self._lowest)
        # Kept only if the lowest loss, a model's or the baseline's, comes from ignoring rare classes.
        is_won_by_neglect = misses and (
            len(misses.ignored) or (misses.has_rare and self.baseline.loss < self._lowest.loss)
        )
        self._neglect = misses if is_won_by_neglect else None

    def summary(self) -> dict[str, str]:
        """Return the whole decision as a few short paragraphs, by their topic."""
        topics = {
            "Best": self.on_the_best(),
            "Next": self.on_what_to_do(),
            "Rows": self.on_the_curve(),
            "Sweep": describe_sweeps(by_model(self.results)[self.best.model], self.level),
        }
        return {topic: text for topic, said in topics.items() if (text := " ".join(said))}

    @property
    def has_winner(self) -> bool:
        """False if no configuration finds the rare classes that the least loss ignores."""
        return not (self._neglect and len(self._neglect.ignored) and self.best is self._lowest)

    def on_the_best(self) -> list[str]:
        name, label = name_of(self._lowest), loss_label(self.best)
        loss = estimate(self._lowest, "loss")
        neglect, against = self._neglect, [self._on_the_baseline()]
        if neglect and len(neglect.ignored):
            return self._on_neglect(neglect, name, label, loss)
        if neglect:
            against.append(
                "But the baseline ignores the rare classes: if every class counts alike, its loss is "
                f"{number(neglect.chance)}, and that of {name} is {number(neglect.balanced)}."
            )
        if not self._rivals:
            return [f"The {label} of {name} is {loss}.", *against]
        return [f"The best is {name}, whose {label} is {loss}.", *against, self._on_the_rivals()]

    @functools.cached_property
    def baseline(self) -> Baseline:
        return baseline_of(self.best, self.level)

    def _on_the_baseline(self, subject: str = "That") -> str:
        prediction, loss, margin = self.baseline
        gain = loss - self.best.loss
        if abs(gain) <= 1e-9 * loss:
            verdict = "the same as"
        elif math.isinf(margin):
            verdict = f"{'below' if gain > 0 else 'above'}, though without an interval,"
        elif not abs(gain) > margin:
            verdict = "not clearly different from"
        else:
            verdict = f"{percent(gain / loss)} below" if gain > 0 else "worse than"
        return (
            f"{subject} is {verdict} the {number(loss)} of the baseline, which always predicts "
            f"{prediction}."
        )

    def _on_the_rivals(self) -> str:
        if self.best.n_replicates < 2:
            return "Without intervals, its lead may be chance."
        gaps = {name_of(each): gap(each, self.best, "loss", self.level) for each in self._rivals}
        if close := [name for name, each in gaps.items() if not each.low > 0]:
            return f"It is not clearly ahead of {listed(close, 'or')}."
        name, (size, *interval) = next(iter(gaps.items()))
        return f"The next best, {name}, is clearly behind, by {with_range(size, interval)}."

    def _on_neglect(self, neglect: Misses, name: str, label: str, loss: str) -> list[str]:
        classes = listed([f"“{neglect.names[at]}”" for at in neglect.ignored])
        lowest, best = (self._standing(each) for each in (self._lowest, self.best))
        fault = (
            f"misses {lowest['rare rows missed']} of the rare class{'es' * (len(neglect.ignored) > 1)} "
            f"{classes} ({percent(neglect.shares[neglect.ignored].sum())} of the test rows)"
        )
        balanced = (
            f"{number(best['balanced loss'])}, and the baseline's is {number(neglect.chance)}"
        )
        if self.has_winner:
            return [
                f"If every class counts alike, the best is {name_of(self.best)}: its balanced loss is "
                f"{balanced}.",
                f"The lowest {label} is that of {name}, {loss}, but it {fault}.",
                f"The best misses {best['rare rows missed']}, at a {label} of "
                f"{estimate(self.best, 'loss')}.",
            ]
        return [
            f"No model is named the best: {name} has the lowest {label}, {loss}, but {fault}."
            if self._rivals
            else f"The {label} of {name} is {loss}, but it {fault}.",
            self._on_the_baseline("That loss"),
            f"If every class counts alike, its loss is {balanced}.",
        ]

    def standings(self) -> list[dict[str, Any]]:
        """Return the figures of the best, of its nearest rival and of the baseline."""
        rival = self._rivals[:1] if self.best is self._lowest else [self._lowest]
        baseline = {"name": "the baseline", "loss": self.baseline.loss}
        if self._neglect is not None:
            baseline["balanced loss"] = self._neglect.chance
            baseline["rare rows missed"] = percent(1) if len(self._neglect.ignored) else None
        return [*map(self._standing, [self.best, *rival]), baseline]

    def _standing(self, result: Any) -> dict[str, Any]:
        low, high = interval_of(result, "loss", CONFIDENCE) or (None, None)
        row = {"name": name_of(result), "loss": result.loss, "loss_low": low, "loss_high": high}
        if self._neglect is not None and (misses := misses_of(result)):
            row["balanced loss"] = misses.balanced
            if len(rare := self._neglect.ignored):
                missed = np.average(misses.rates[rare], weights=self._neglect.shares[rare])
                row["rare rows missed"] = percent(missed)
        return row

    @functools.cached_property
    def advice(self) -> "pd.DataFrame":
        """That of the best. A switch would lead back to a model that ignores rare classes."""
        advice: pd.DataFrame = self.best.advice()
        return advice[advice["action"] != "switch"] if self._neglect else advice

    def on_what_to_do(self) -> list[str]:
        if self._neglect is not None:
            return [
                "Judge the models by the loss “balanced_zero_one”, in which every class counts alike.",
                "A step that lowers the plain loss may only ignore rare classes more.",
            ]
        first, *others = self.advice.itertuples()
        if first.action == "none":
            return ["No step is advised.", first.evidence]
        gain = with_range(first.gain, (first.gain_low, first.gain_high))
        said = [
            f"{ACTIONS[first.action]}: that would lower the loss by {gain}, or "
            f"{percent(first.gain / self.best.loss)}.",
            first.evidence,
        ]
        if clear := [each for each in others if each.action in self.advice.attrs["clear"]]:
            also = (f"{ACTIONS[each.action].lower()} ({number(each.gain)})" for each in clear)
            said.append(f"Other clear gains: {', '.join(also)}.")
        return said

    def on_the_terms(self) -> str:
        best = self.best
        variance = "net variance" if best.biased_variance is not None else "variance"
        bias = "a bias, with the noise, of" if best.noise is None else "a bias of"
        parts = [
            f"{bias} {estimate(best, 'bias')}",
            f"a {variance} of {estimate(best, 'net_variance')}",
        ]
        parts += [] if best.noise is None else [f"a noise of {estimate(best, 'noise')}"]
        return f"The loss of {name_of(best)} is the sum of {listed(parts)}."

    @functools.cached_property
    def curve(self) -> "pd.DataFrame | None":
        """The best's learning curve, if the study has more than one size of it."""
        line = line_through(self.best, "train_size", self.results) or [self.best]
        curve = learning_curve(line, CONFIDENCE)
        return curve if len(curve) > 1 else None

    def on_the_curve(self) -> list[str]:
        if self.curve is None:
            return []
        measured = self.curve[~self.curve["is_forecast"]]
        so_far = " and ".join(
            f"{number(each.loss)} on {count(each.train_size, 'row')}"
            for each in measured.iloc[sorted({0, len(measured) - 1})].itertuples()
        )
        ahead = " and ".join(
            f"{with_range(each.loss, (each.loss_low, each.loss_high))} for {each.train_size:,}"
            for each in self.curve[self.curve["is_forecast"]].itertuples()
        )
        return [f"Its loss is {so_far}.", *([f"The forecast is {ahead}."] if ahead else [])]
