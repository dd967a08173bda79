"""Describe a sweep of a number by its best point and its peaks."""

from collections.abc import Iterator, Sequence
from typing import Any

from fastlearn.study.decomposition._result import Result
from fastlearn.study.report._ranking import by_loss, gap
from fastlearn.study.report._summary import by_model, coordinates, is_number, line_through, varying
from fastlearn.study.report._words import number

# Near a singular fit, a few wild replicates make both the peak and its interval. So a peak this many
# times as high as both its sides is named even if the interval is too wide to show it.
_TOWERING = 2


def describe_sweeps(results: Sequence[Result], level: float) -> Iterator[str]:
    """Yield a paragraph for each number that a model varies, through that model's least loss."""
    for model, group in by_model(results).items():
        best, keys = by_loss(group)[0], varying(group)
        for key in keys:
            if len(line := line_through(best, key, group)) > 1:
                held = [f"{k}={_show(at)}" for k, at in coordinates(best).items() if k in keys]
                held.remove(f"{key}={_show(coordinates(best)[key])}")
                subject = f"{model} with {', '.join(held)}" if held else model
                yield f"For {subject}, {_Sweep(line, key, level).describe()}"


def _show(value: Any) -> str:
    return f"{value:.7g}" if is_number(value) else str(value)


class _Sweep:
    def __init__(self, line: list[Result], key: str, level: float) -> None:
        self._line, self._key, self._level = line, key, level
        self._values = [_show(coordinates(each)[key]) for each in line]
        self._best = min(range(len(line)), key=lambda at: line[at].loss)

    def describe(self) -> str:
        best, last = self._best, len(self._line) - 1
        loss, place = number(self._line[best].loss), f"{self._key}={self._values[best]}"
        place += ", an end of the sweep" if best in (0, last) else ", inside the sweep"
        said = [f"the loss is lowest at {place}: {loss}."]
        if self._line[best].n_replicates < 2:
            return said[0]
        said += (self._end(at) for at in (0, last) if at != best)
        said += (dict(self._peaks("variance")) | dict(self._peaks("loss"))).values()
        first, final = (self._furthest_close(step) for step in (-1, 1))
        if first < final:
            span = f"{self._values[first]} to {self._values[final]}"
            said.append(f"No value from {span} is clearly worse than the lowest.")
        return " ".join(said)

    def _is_above(self, at: int, other: int, term: str) -> bool:
        return at != other and gap(self._line[at], self._line[other], term, self._level).low > 0

    def _furthest_close(self, step: int) -> int:
        at = self._best
        while 0 <= at + step < len(self._line) and not self._is_above(
            at + step, self._best, "loss"
        ):
            at += step
        return at

    def _end(self, at: int) -> str:
        return f"At {self._values[at]} it is {number(self._line[at].loss)}{self._cause(at)}."

    def _cause(self, at: int) -> str:
        """Name the term that is clearly higher than at the best point, and makes most of the rise."""
        point, best = self._line[at], self._line[self._best]
        term = "bias" if 2 * (point.bias - best.bias) > point.loss - best.loss else "variance"
        return f", with clearly more {term}" if self._is_above(at, self._best, term) else ""

    def _peaks(self, term: str) -> Iterator[tuple[int, str]]:
        heights = [getattr(each, term) for each in self._line]
        sides = [_troughs(heights, step) for step in (-1, 1)]
        for at, (height, *troughs) in enumerate(zip(heights, *sides, strict=True)):
            if max(heights[each] for each in troughs) >= height:
                continue
            peak = f"The {term} peaks at {self._values[at]}, with {number(height)}"
            if all(self._is_above(at, each, term) for each in troughs):
                yield at, f"{peak}{self._cause(at) if term == 'loss' else ''}."
            elif term == "loss" and all(height > _TOWERING * heights[each] for each in troughs):
                yield at, f"{peak}, but its interval is too wide to be sure of that."


def _troughs(heights: list[float], step: int) -> list[int]:
    """Return the lowest point on one side of each, before the curve gets higher.

    Of tied points, the first counts as the higher.
    """
    lowest = list(range(len(heights)))
    in_sight: list[int] = []  # the points on that side that no nearer one is higher than
    for at in range(len(heights))[::-step]:
        while in_sight and (heights[in_sight[-1]], -in_sight[-1]) < (heights[at], -at):
            lowest[at] = min(lowest[at], lowest[in_sight.pop()], key=heights.__getitem__)
        in_sight.append(at)
    return lowest
