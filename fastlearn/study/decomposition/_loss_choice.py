"""From a study's `loss` option to its losses."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils import get_tags

from fastlearn._data.spelling import option
from fastlearn.study.decomposition._custom_loss import CustomLoss
from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition._losses import LOSSES, custom_losses

_DEFAULT_LOSSES = {"classifier": "zero_one", "regressor": "squared_error"}
# A loss's sums are stored under its name, beside these.
_RESERVED = ("auto", "costs", "labels", "numbers", "probabilities", *LOSSES)


def check_loss(loss: Any) -> Loss:
    for each in custom_losses([loss]):
        _check_custom(each)
    if isinstance(loss, Loss):
        return loss
    if not isinstance(loss, str) or loss not in LOSSES:
        raise ValueError(
            f"loss must be one of {', '.join(map(repr, LOSSES))}, or a loss object, such as an "
            f"instance of your subclass of fastlearn.study.CustomLoss; got {loss!r}."
        )
    return LOSSES[loss]()


def _check_custom(loss: CustomLoss) -> None:
    kind = type(loss).__name__
    if not (isinstance(loss.name, str) and loss.name.isidentifier()) or loss.name in _RESERVED:
        raise ValueError(
            f"{kind}.name must be one word, and none of {', '.join(_RESERVED)}; got {loss.name!r}."
        )
    if loss.takes not in ("numbers", "probabilities"):
        raise ValueError(f"{kind}.takes must be 'numbers' or 'probabilities', got {loss.takes!r}.")
    if type(loss).__call__ is CustomLoss.__call__:
        raise TypeError(f"{kind} must define __call__(observed, predicted).")


def choose_losses(estimators: Sequence[Any], loss: Any) -> list[Loss]:
    """Return the loss, or each of a list, if all the estimators can be measured by it."""
    kinds = {
        get_tags(each).estimator_type if hasattr(each, "__sklearn_tags__") else None: type(
            each
        ).__name__
        for each in estimators
    }
    listed = loss if isinstance(loss, list | tuple) else [loss]
    losses = [_default_loss(kinds) if each == "auto" else check_loss(each) for each in listed]
    names = [each.name for each in losses]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"loss must list one or more losses, each once; got {names}.")
    if len({each._takes == "numbers" for each in losses}) > 1:
        raise ValueError(
            f"The losses of one study must be all for classes or all for numbers: {names}."
        )
    for chosen in losses:
        spelled = option("loss", chosen.name)
        if chosen._takes != "numbers" and "regressor" in kinds:
            raise ValueError(
                f"{spelled} is for classifiers, but {kinds['regressor']} is a regressor. "
                "Use 'squared_error'."
            )
        for each in estimators:
            if chosen._takes == "probabilities" and not hasattr(each, "predict_proba"):
                raise ValueError(f"{spelled} needs predict_proba, which {each!r} lacks.")
    return losses


def _default_loss(kinds: dict[Any, str]) -> Loss:
    """`kinds` names an estimator of each kind that the study has."""
    for kind, name in kinds.items():
        if kind not in _DEFAULT_LOSSES:
            raise ValueError(f"{name} is neither a classifier nor a regressor, so name the loss.")
    if len(kinds) > 1:
        raise ValueError(
            f"{kinds['classifier']} is a classifier and {kinds['regressor']} a regressor, but no "
            "loss suits both."
        )
    return check_loss(_DEFAULT_LOSSES[next(iter(kinds))])
