"""A Pipeline as a flat list of steps."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

from sklearn.pipeline import Pipeline

from fastlearn.replicates._preparation import are_equal
from fastlearn.replicates.pipelines._steps import find_uncovered, is_skipped


class Link(NamedTuple):
    prefix: str  # of its parameters in the Pipeline, from which its seeds derive
    estimator: Any


class Chain(NamedTuple):
    position: int  # among the settings
    pipeline: Pipeline
    transformers: list[Link]
    last: Link

    @classmethod
    def of(cls, position: int, pipeline: Pipeline) -> Self:
        *transformers, last = _links(pipeline, "")
        kept = [each for each in transformers if not is_skipped(each.estimator)]
        return cls(position, pipeline, kept, last)

    @property
    def n_covered(self) -> int:
        """The number of leading transformers that are of covered classes."""
        uncovered = (find_uncovered(each.estimator) is not None for each in self.transformers)
        return [*uncovered, True].index(True)


def _links(pipeline: Pipeline, prefix: str) -> Iterator[Link]:
    for name, step in pipeline.steps:
        if type(step) is Pipeline:
            yield from _links(step, f"{prefix}{name}__")
        else:
            yield Link(f"{prefix}{name}__", step)


def grouped(chains: Sequence[Chain], keys: Sequence[Any]) -> list[list[Chain]]:
    """Return the chains in groups of equal keys, which may hold estimators."""
    groups: list[tuple[Any, list[Chain]]] = []
    for chain, key in zip(chains, keys, strict=True):
        group = next((group for first, group in groups if are_equal(key, first)), None)
        if group is None:
            groups.append((key, group := []))
        group.append(chain)
    return [group for _, group in groups]
