"""A study's state as JSON and plain arrays, which is what files and pickles hold.

`docs/large-studies.md` describes them. They name no private class or module.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition._losses import LOSSES
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.design._configurations import Configuration
from fastlearn.study.design._description import describe, rebuild
from fastlearn.study.design._resampling import Design
from fastlearn.study.design._row_index import index_contents, index_of_contents
from fastlearn.study.design._samplers import SAMPLERS, Folds, Units
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Collector, Sums
from fastlearn.study.engine._merging import Totals
from fastlearn_kernels.arrays import Array

FORMAT = "fastlearn study"
FORMAT_VERSION = 2

Header = dict[str, Any]

_COUNTS = ("n_replicates", "path", "n_failed", "first_error", "path_reason")


def contents_of(state: StudyState) -> tuple[Header, dict[str, Array]]:
    design, classes = state.design, state.truth.classes
    has_text_classes = classes is not None and classes.dtype == object
    features = np.asarray(state.test_features)
    arrays = {f"test/{name}": each for name, each in state.truth._asdict().items()}
    arrays |= {
        "test/classes": None if has_text_classes else classes,
        "test/indices": state.test_indices,
        "test/features": None if features.dtype == object else features,
    }
    if design is not None:
        arrays |= {
            "pool/indices": design.pool_indices,
            "pool/groups": design.groups,
            "pool/strata": design.units.strata,
            "pool/folds": getattr(design.sampler, "planes", None),
        }
    row_index, of_index = index_contents(state.row_index)
    arrays |= of_index
    for at, totals in enumerate(state.totals):
        for collector, sums in totals.sums.items():
            arrays |= {f"{at}/{collector}/{name}": each for name, each in sums.items() if len(each)}
    arrays = {name: each for name, each in arrays.items() if each is not None}
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "settings": state.settings,
        "notes": [str(each) for each in state.notes],
        "classes": describe(classes) if has_text_classes else None,
        "row_index": row_index,
        "feature_names": state.feature_names,
        "design": design
        and {"sampler": design.sampler.name, "tests_the_pool": design.tests_the_pool},
        "configurations": [
            describe_configuration(each)
            | {name: getattr(totals, name) for name in (*_COUNTS, "probes")}
            for each, totals in zip(state.configurations, state.totals, strict=True)
        ],
        "arrays": sorted(arrays),
    }
    return header, arrays


def describe_configuration(configuration: Configuration) -> dict[str, Any]:
    return {name: describe(value) for name, value in configuration._asdict().items()}


class UnknownLossError(ValueError):
    """The study is under a loss whose code the reader did not supply."""


def _loss_of(name: str, options: dict[str, Any], custom: Sequence[Loss]) -> Loss:
    if name in LOSSES:
        return LOSSES[name](**options)
    for each in custom:
        if (each.name, each._options()) == (name, options):
            return each
    raise UnknownLossError(f"{name}{f' with {options}' if options else ''}")


def state_of(
    header: Header, arrays: Mapping[str, Array], custom: Sequence[Loss] = ()
) -> StudyState:
    """Undo `contents_of`. A file holds no code, so `custom` has to supply a user's own losses."""
    settings = header["settings"]
    truth = Truth(*(arrays.get(f"test/{name}") for name in Truth._fields))  # type: ignore[arg-type]
    if header["classes"] is not None:
        truth = truth._replace(classes=rebuild(header["classes"]))
    names, options = settings["loss"], settings["loss_options"]
    losses = [(names, options)] if isinstance(names, str) else zip(names, options, strict=True)
    state = StudyState(
        settings,
        [
            Configuration(*(rebuild(saved.get(name)) for name in Configuration._fields))
            for saved in header["configurations"]
        ],
        [_loss_of(name, each, custom) for name, each in losses],
        truth,
        header["design"] and _design_of(header["design"], settings, arrays),
        arrays.get("test/indices"),
        arrays.get("test/features"),
        notes=header["notes"],
        row_index=index_of_contents(header.get("row_index", []), arrays),
        feature_names=header.get("feature_names", {}),
    )
    collectors = state.collectors()
    for at, saved in enumerate(header["configurations"]):
        if not saved["n_replicates"] >= 0:
            raise ValueError("it has a negative number of replicates")
        sums = {each.name: _sums_of(each, arrays, f"{at}/{each.name}") for each in collectors}
        counts = {name: saved[name] for name in _COUNTS}
        state.totals.append(Totals(sums, **counts, probes=saved.get("probes", {})))
    return state


def _sums_of(collector: Collector, arrays: Mapping[str, Array], folder: str) -> Sums:
    """Kernels write to the sums, so their shape and their kind of number are checked."""
    sums = {}
    for name, empty in collector.start().items():
        # An array that may grow need not be there, if it has not.
        saved = arrays[f"{folder}/{name}"] if len(empty) else arrays.get(f"{folder}/{name}", empty)
        shape = tuple(fixed or grown for fixed, grown in zip(empty.shape, saved.shape, strict=True))
        if saved.shape != shape or saved.dtype.kind != empty.dtype.kind:
            raise ValueError(f"{folder}/{name} does not fit its test rows")
        sums[name] = np.require(saved, saved.dtype.newbyteorder("="), ["C", "W"])
    return sums


def _design_of(
    saved: dict[str, Any], settings: dict[str, Any], arrays: Mapping[str, Array]
) -> Design:
    if saved["sampler"] == Folds.name:
        sampler: Any = Folds(arrays["pool/folds"])
    else:
        sampler = SAMPLERS[saved["sampler"]](**settings["sampler_options"])
    indices, groups = arrays["pool/indices"], arrays.get("pool/groups")
    n_units = len(indices) if groups is None else int(groups.max()) + 1
    units = Units(n_units, arrays.get("pool/strata"), settings["seed"])
    return Design(sampler, units, indices, groups, saved["tests_the_pool"])
