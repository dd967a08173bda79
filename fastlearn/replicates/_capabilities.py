"""What a learner declares about its work on replicates."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fastlearn.replicates._capacity import Capacity


@dataclasses.dataclass(frozen=True)
class Capabilities:
    """What a learner can do with replicates. Its class holds this as `replicate_capabilities`.

    Parameters
    ----------
    prepare : callable, default=None
        `prepare(settings, pool)` does the work that no replicate changes, and returns a list of
        `SharedFit`. The settings are unfitted instances of the class. One that is in no shared fit
        is cloned and refitted, and a `Declined` in the list can say why.
        A subclass does not inherit `prepare`, since it may fit differently.
    prepare_rescaled : callable, default=None
        `prepare_rescaled(settings, pool, rescaler)` is `prepare` for the last step of a Pipeline whose
        transformers scale the columns in each replicate's own way. `rescaler.fit(counts)` says how.
    prepare_transformer : callable, default=None
        For a transformer in a Pipeline. `prepare_transformer(setting, X, y)` returns a function from a
        replicate's counts to the fitted transformer, whose output is a dense matrix, row by row.
    capacity : callable, default=None
        `capacity(estimator, n_rows)` returns its `Capacity` for a fit on so many rows, or None. A
        study's advice then tries simpler and richer settings.
    tolerance : float, default=1e-8
        How far a replicate's predictions may be from those of a plain fit, as a share of their
        largest size; of labels, the share that may differ. 0 promises the same bits, which boosting
        needs of its members.
    parameters : dict, default={}
        Values that the learner's parameters take in every replicate, shared or refitted. With them, a
        category that a replicate lacks need not be an error.
    takes_targets : bool, default=False
        Its shared fits honour `Replicate.targets`.
    serves_ensembles : bool, default=False
        Bagging and boosting may share its work among their members. If its `fit` takes weights, its
        shared fits must then honour `Replicate.weights` and `Replicate.bag`.
    gives_estimators : bool, default=False
        Its shared fits have a method `estimator(model)`, which returns the model of their one setting
        as a fitted estimator. An ensemble then keeps that, and need not fit it again.
    fits_one_class : bool, default=False
        `estimator(model)` also works for a replicate that holds a single class.
    is_lazy : bool, default=False
        Its work is in predicting, so that is what an ensemble's members should share.
    fits_in_one_pass : bool, default=False
        A replicate costs about one pass over its rows, so threads pay only on larger data.
    """

    prepare: Callable[..., Sequence[Any]] | None = None
    _: dataclasses.KW_ONLY
    prepare_rescaled: Callable[..., Sequence[Any]] | None = None
    prepare_transformer: Callable[..., Callable[..., Any]] | None = None
    capacity: Callable[[Any, int], Capacity | None] | None = None
    tolerance: float = 1e-8
    parameters: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    takes_targets: bool = False
    serves_ensembles: bool = False
    gives_estimators: bool = False
    fits_one_class: bool = False
    is_lazy: bool = False
    fits_in_one_pass: bool = False


_NONE = Capabilities()
# For classes that cannot declare their own: a function from an instance to its capabilities.
OF_OTHER_LIBRARIES: dict[type, Callable[[Any], Capabilities]] = {}


def capabilities_of(estimator: Any) -> Capabilities:
    """Return what the estimator's own class declares. Of a parent's, only `parameters` carry over.

    Parameters
    ----------
    estimator : estimator
        An instance of any class.
    """
    learner = type(estimator)
    if learner in OF_OTHER_LIBRARIES:
        return OF_OTHER_LIBRARIES[learner](estimator)
    declared: Capabilities = getattr(learner, "replicate_capabilities", _NONE)
    if declared is _NONE or "replicate_capabilities" in vars(learner):
        return declared
    return Capabilities(parameters=declared.parameters)


def capacity_of(estimator: Any, n_rows: int) -> Capacity | None:
    declared = capabilities_of(estimator).capacity
    return None if declared is None else declared(estimator, n_rows)


def shares_work(estimator: Any) -> bool:
    """Say whether the estimator's own class has a fast path. A Pipeline's other steps may have none."""
    is_own = type(estimator) not in OF_OTHER_LIBRARIES
    return is_own and capabilities_of(estimator).prepare is not None
