"""Ask a learner to prepare a pool."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fastlearn._compat.accelerate import would_help
from fastlearn._compat.twins import twin_class
from fastlearn.replicates._capabilities import OF_OTHER_LIBRARIES, capabilities_of
from fastlearn.replicates._protocol import Declined, Pool, SharedFit
from fastlearn.replicates._rescaling import Rescaler


def prepare_pool(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    """Return the shared fits that a learner offers. A learner that wraps another calls this on it.

    Parameters
    ----------
    settings : sequence of estimators
        Unfitted instances of one class.
    pool : Pool
        The data.

    Returns
    -------
    list of SharedFit
        A setting that is in none of them has been declined, and must be refitted.
    """
    return [each for each in offers_for(settings, pool) if not isinstance(each, Declined)]


def offers_for(
    settings: Sequence[Any], pool: Pool, rescaler: Rescaler | None = None
) -> list[SharedFit | Declined]:
    """Like `prepare_pool`, but every setting that is in no shared fit is declined with a reason."""
    capabilities = capabilities_of(settings[0])
    prepare = capabilities.prepare if rescaler is None else capabilities.prepare_rescaled
    if prepare is None:
        return [Declined([at], why_unshared(each)) for at, each in enumerate(settings)]
    name = type(settings[0]).__name__
    # Refitting tells the user so, with an error.
    if pool.sample_weight is not None and not any(map(takes_weights, settings)):
        return [Declined(range(len(settings)), f"{name} takes no weights.")]
    for setting in settings:
        if hasattr(setting, "_parameter_constraints"):
            setting._validate_params()
    offers = list(
        prepare(settings, pool) if rescaler is None else prepare(settings, pool, rescaler)
    )
    answered = {at for each in offers for at in each.positions}
    if left := [at for at in range(len(settings)) if at not in answered]:
        given = "these parameters and " + ("data" if rescaler is None else "transformers")
        offers.append(Declined(left, f"{name} shares no work between replicates with {given}."))
    return offers


def why_unshared(estimator: Any) -> str:
    """Return why an estimator whose class offers no shared fits is refitted."""
    kind = type(estimator)
    if twin_class(kind) is not None and would_help(estimator):
        return f"{kind.__name__} is scikit-learn's own class; fastlearn.accelerate swaps it."
    for parent in kind.__mro__[1:]:
        if parent in OF_OTHER_LIBRARIES or "replicate_capabilities" in vars(parent):
            return f"{kind.__name__} is a subclass of {parent.__name__}, and may fit differently."
    return f"{kind.__name__} has no fast path."


def takes_weights(estimator: Any) -> bool:
    """Say whether `fit` names `sample_weight`. A Pipeline gives them to its last step."""
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[-1][1]
    return bool(has_fit_parameter(estimator, "sample_weight"))


def group_settings(settings: Sequence[Any], *, ignoring: Collection[str]) -> list[list[int]]:
    """Return the positions of the settings, in groups whose parameters are equal but for some.

    Parameters
    ----------
    settings : sequence of estimators
        Instances of one class.
    ignoring : collection of str
        The parameters that may differ within a group.
    """
    groups: list[tuple[dict[str, Any], list[int]]] = []
    for position, setting in enumerate(settings):
        params = {
            name: value
            for name, value in setting.get_params(deep=False).items()
            if name not in ignoring
        }
        for first, positions in groups:
            if are_equal(params, first):
                positions.append(position)
                break
        else:
            groups.append((params, [position]))
    return [positions for _, positions in groups]


def are_equal(one: Any, other: Any) -> bool:
    # 1 and 1.0 differ: as `max_features`, one is a number and the other a share.
    if type(one) is not type(other):
        return False
    if isinstance(one, np.random.RandomState):
        return are_equal(one.get_state(), other.get_state())
    if isinstance(one, type) or one is other:
        return one is other
    if hasattr(one, "get_params") or type(one).__name__ == "make_column_selector":
        # Beside the parameters, this holds the choice of `set_output`, and a frozen estimator's fit.
        return are_equal(vars(one), vars(other))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(are_equal(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(are_equal, one, other))
    return np.array_equal(one, other, equal_nan=isinstance(one, float))
