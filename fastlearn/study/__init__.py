"""Bias/variance studies, with their samplers and losses."""

from fastlearn._compat.public_names import publish
from fastlearn.study._bias_variance import bias_variance
from fastlearn.study._boundaries import plot_boundaries
from fastlearn.study._decompose import decompose
from fastlearn.study._joining import join_studies
from fastlearn.study._run_study import run_study
from fastlearn.study._study import Decomposition, Study, load_study
from fastlearn.study.decomposition._custom_loss import CustomLoss
from fastlearn.study.decomposition._losses import (
    BalancedZeroOne,
    Brier,
    KohaviWolpert,
    LogLoss,
    Poisson,
    SquaredError,
    ZeroOne,
)
from fastlearn.study.design._samplers import (
    Auto,
    Bootstrap,
    Disjoint,
    OutOfBag,
    RepeatedCV,
    Stratified,
    Subsample,
)

__all__ = [
    "Auto",
    "BalancedZeroOne",
    "Bootstrap",
    "Brier",
    "CustomLoss",
    "Decomposition",
    "Disjoint",
    "KohaviWolpert",
    "LogLoss",
    "OutOfBag",
    "Poisson",
    "RepeatedCV",
    "SquaredError",
    "Stratified",
    "Study",
    "Subsample",
    "ZeroOne",
    "bias_variance",
    "decompose",
    "join_studies",
    "load_study",
    "plot_boundaries",
    "run_study",
]
publish(__name__)
