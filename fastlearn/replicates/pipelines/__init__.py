"""scikit-learn's Pipeline on a pool. Each replicate's transformers are those of its own rows.

The leading transformers that are *covered* make the *front*, which reads the pool once and is fitted
from a replicate's counts. The last step then shares its work if it can follow what a replicate changes
in the front's output. Whatever comes after the front is otherwise refitted, once for all the settings.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from sklearn.pipeline import Pipeline

from fastlearn.replicates._capabilities import (
    OF_OTHER_LIBRARIES,
    Capabilities,
    capabilities_of,
    capacity_of,
)
from fastlearn.replicates._capacity import Capacity
from fastlearn.replicates._protocol import Pool


def _prepare(settings: Sequence[Any], pool: Pool) -> list[Any]:
    # scikit-learn's transformers are slow to import, and most programs never get here.
    from fastlearn.replicates.pipelines._planning import prepare_pipelines

    return prepare_pipelines(settings, pool)


def _capacity(pipeline: Pipeline, n_rows: int) -> Capacity | None:
    name, last = pipeline.steps[-1]
    capacity = capacity_of(last, n_rows)
    return capacity and capacity._inside(f"{name}__")


def _capabilities(pipeline: Pipeline) -> Capabilities:
    own = Capabilities(_prepare)
    if not (isinstance(pipeline.steps, list | tuple) and pipeline.steps):
        return own
    last = capabilities_of(pipeline.steps[-1][1])
    tolerance = max(last.tolerance, own.tolerance)
    return dataclasses.replace(
        own, capacity=_capacity, tolerance=tolerance, fits_in_one_pass=last.fits_in_one_pass
    )


OF_OTHER_LIBRARIES[Pipeline] = _capabilities
