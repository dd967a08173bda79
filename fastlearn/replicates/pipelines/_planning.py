"""Choose for each Pipeline how much of its work the replicates share."""

from collections.abc import Iterator, Sequence
from typing import Any

import sklearn
from sklearn.pipeline import Pipeline

from fastlearn.replicates._capabilities import capabilities_of, shares_work
from fastlearn.replicates._preparation import offers_for, why_unshared
from fastlearn.replicates._protocol import Declined, FittedModel, Pool, Query, Replicate, SharedFit
from fastlearn.replicates._refit import is_pairwise, single_threaded
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines._blocks import are_equal_blocks
from fastlearn.replicates.pipelines._chains import Chain, grouped
from fastlearn.replicates.pipelines._front import REFUSALS, Front
from fastlearn.replicates.pipelines._refitting import Refitting
from fastlearn.replicates.pipelines._rescaling import FrontRescaler
from fastlearn.replicates.pipelines._sources import POOL
from fastlearn.replicates.pipelines._steps import find_uncovered

Offer = SharedFit | Declined


def prepare_pipelines(settings: Sequence[Pipeline], pool: Pool) -> list[Offer]:
    offers: list[Offer] = []
    chains = []
    for at, pipeline in enumerate(settings):
        if reason := _why_whole(pipeline, pool):
            offers.append(Declined([at], reason))
        else:
            chains.append(Chain.of(at, single_threaded(pipeline)))
    starts = [(each.n_covered, each.transformers[: each.n_covered or 1]) for each in chains]
    for group in grouped(chains, starts):
        offers += _prepare_alike(group, pool)
    return offers


def _why_whole(pipeline: Pipeline, pool: Pool) -> str | None:
    """Return why only the Pipeline's own `fit` will do, if so."""
    try:
        pipeline._validate_params()
        pipeline._validate_steps()
    except (TypeError, ValueError) as error:
        return str(error)
    chain = Chain.of(0, pipeline)
    if not hasattr(chain.last.estimator, "predict"):
        return "The last step does not predict."
    if pool.sample_weight is not None and sklearn.get_config()["enable_metadata_routing"]:
        return "Metadata routing decides which steps get the weights."
    if chain.transformers and (is_pairwise(pipeline) or is_pairwise(chain.last.estimator)):
        return "A step takes a precomputed matrix."
    if pipeline.memory is not None and chain.n_covered < len(chain.transformers):
        return "The Pipeline keeps its transformers in its own memory."
    return None


def _prepare_alike(chains: list[Chain], pool: Pool) -> Iterator[Offer]:
    """Prepare Pipelines that have the same covered transformers, or else the same first one."""
    n_covered, front, refusal = chains[0].n_covered, None, None
    if n_covered and pool.serves_once:
        refusal = "Each replicate is a fresh sample, so its transformers have nothing to share."
    elif n_covered:
        try:
            front = Front([each.estimator for each in chains[0].transformers[:n_covered]], pool)
        except REFUSALS as error:
            refusal = f"The transformers are refitted for each replicate, because {_cause(error)}."
    reasons: dict[int, str] = {}
    keys = [(_why_no_front(each), each.last.prefix, type(each.last.estimator)) for each in chains]
    for group in grouped(chains, keys):
        reason = refusal or _why_no_front(group[0])
        for offer in (
            [Declined(range(len(group)), reason)] if reason else _share(group, front, pool)
        ):
            served = [group[at] for at in offer.positions]
            if isinstance(offer, Declined):
                reasons |= {each.position: offer.reason for each in served}
            else:
                yield _Sharing(offer, served, front, pool)
    left = [each for each in chains if each.position in reasons]
    for group in grouped(left, [reasons[each.position] for each in left]):
        reason, first = reasons[group[0].position], group[0]
        # A refitted step may read the names or the types of its columns, which a front does not give.
        usable = front if front is not None and front.has_their_type else None
        if first.transformers and (usable or len(group) > 1):
            yield Refitting(group, pool, usable, reason)
        else:
            yield Declined([each.position for each in group], reason)


def _cause(error: Exception) -> str:
    is_ours = isinstance(error, NotCoveredError)
    return str(error) if is_ours else f"of this error: {str(error).splitlines()[0].rstrip('.')}"


def _why_no_front(chain: Chain) -> str | None:
    """Return why the last step cannot be given a front's output for the whole pool, if so."""
    if chain.n_covered < len(chain.transformers):
        name = type(find_uncovered(chain.transformers[chain.n_covered].estimator)).__name__
        return f"{name} is refitted for each replicate, and so are the steps after it."
    return None if shares_work(chain.last.estimator) else why_unshared(chain.last.estimator)


def _share(chains: Sequence[Chain], front: Front | None, pool: Pool) -> list[Offer]:
    """Return what the last steps, all of one class, offer for the front's output."""
    lasts, everyone = [each.last.estimator for each in chains], range(len(chains))
    if front is None:
        return offers_for(lasts, pool)
    name, rescaled = type(lasts[0]).__name__, capabilities_of(lasts[0]).prepare_rescaled
    is_steady = front.is_steady
    if not front.has_their_type and any(map(_finds_categories, lasts)):
        return [Declined(everyone, f"{name} reads the names or the types of its columns.")]
    if not (rescaled or is_steady):
        return [
            Declined(
                everyone,
                f"{name} shares no work between columns that each replicate transforms in its own way.",
            )
        ]
    try:
        rescaler = FrontRescaler(front) if rescaled else None
        X = front.form.write(front.of_pool, POOL)
        queries = {
            each: X if table is pool.X else front.form.write(front.of_pool, Query(each))
            for each, table in pool.queries.items()
        }
        inner = pool._replace(X=X, queries=queries)
        offers = offers_for(lasts, inner, rescaler) if rescaler else []
        if not is_steady or (offers and not any(isinstance(each, Declined) for each in offers)):
            return offers
        return [
            each if isinstance(each, Declined) else _IfUnchanged(each, front)
            for each in offers_for(lasts, inner)
        ]
    except REFUSALS as error:
        return [
            Declined(everyone, f"{name} is refitted for each replicate, because {_cause(error)}.")
        ]


def _finds_categories(estimator: Any) -> bool:
    return any(
        name.endswith("categorical_features") and value is not None
        for name, value in estimator.get_params().items()
    )


class _IfUnchanged:
    """A learner's ordinary shared fit. It serves the replicates whose front is the pool's."""

    def __init__(self, shared_fit: SharedFit, front: Front) -> None:
        self._shared_fit, self._front = shared_fit, front
        self.positions, self.block_size = shared_fit.positions, shared_fit.block_size

    def fit(self, replicates: Sequence[Replicate]) -> Sequence[FittedModel]:
        for replicate in replicates:
            if not are_equal_blocks(self._front.fit(replicate.counts), self._front.of_pool):
                raise NotCoveredError("it has other categories or fill values than the pool")
        return self._shared_fit.fit(replicates)


class _Sharing:
    """The `SharedFit` of Pipelines whose last step shares its work. It refits what that cannot serve."""

    def __init__(
        self, shared_fit: SharedFit, chains: Sequence[Chain], front: Front | None, pool: Pool
    ) -> None:
        self._shared_fit, self._prefix = shared_fit, chains[0].last.prefix
        self._refitting = None if front is None else Refitting(chains, pool, front, "")
        self.positions, self.block_size = [each.position for each in chains], shared_fit.block_size

    def fit(self, replicates: Sequence[Replicate]) -> Sequence[FittedModel]:
        try:
            return self._shared_fit.fit([each._replace(prefix=self._prefix) for each in replicates])
        except REFUSALS as error:
            if self._refitting is None:
                raise
            reason = f"A replicate was refitted, because {_cause(error)}."
        if len(replicates) > 1:
            return [self.fit([each])[0] for each in replicates]
        return [self._refitting.fit_one(replicates[0], reason)]
