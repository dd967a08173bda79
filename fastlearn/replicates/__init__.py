"""The protocol by which a learner shares work between the replicates of a study.

A learner opts in with the class attribute `replicate_capabilities`. The manual's page on fast paths
has a whole example, and `check_learner` tests one.
"""

from fastlearn._compat.public_names import publish
from fastlearn.replicates import pipelines  # noqa: F401, since it declares what a Pipeline can do
from fastlearn.replicates._capabilities import Capabilities, capabilities_of
from fastlearn.replicates._capacity import Capacity
from fastlearn.replicates._check import check_learner
from fastlearn.replicates._preparation import group_settings, prepare_pool
from fastlearn.replicates._protocol import (
    Bag,
    Declined,
    DegenerateError,
    FittedModel,
    Pool,
    Query,
    Replicate,
    SharedFit,
)
from fastlearn.replicates._rescaling import NotCoveredError, Rescaler, Rescaling
from fastlearn.replicates._seeding import ShuffledFolds

__all__ = [
    "Bag",
    "Capabilities",
    "Capacity",
    "Declined",
    "DegenerateError",
    "FittedModel",
    "NotCoveredError",
    "Pool",
    "Query",
    "Replicate",
    "Rescaler",
    "Rescaling",
    "SharedFit",
    "ShuffledFolds",
    "capabilities_of",
    "check_learner",
    "group_settings",
    "prepare_pool",
]
publish(__name__)
