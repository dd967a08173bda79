"""Bring what fastlearn 0.2.0 stored up to date: files of format 1, and pickled results."""

import json
from typing import Any

import numpy as np

from fastlearn.study.decomposition import _sparse_votes
from fastlearn.study.decomposition._losses import LOSSES
from fastlearn.study.decomposition._state import StudyState, settings_of
from fastlearn.study.design._configurations import GIVEN_PREDICTIONS
from fastlearn.study.design._description import Unsaved, public_name
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Costs, Sums
from fastlearn.study.engine._merging import Totals
from fastlearn.study.storage._contents import Header
from fastlearn_kernels.arrays import Array

_FIGURES = ("fit_time", "predict_time", "model_size", "train_loss", "n_degenerate")


def upgraded(header: Header, arrays: dict[str, Array]) -> tuple[Header, dict[str, Array]]:
    """Return the contents of a file in today's format."""
    if header["version"] > 1:
        return header, arrays
    header = _with_public_names(header)
    header["settings"] = settings = _settings_of(header["settings"])
    truth = Truth(arrays["test/observed"], None, probabilities=arrays.get("test/probabilities"))
    for at, saved in enumerate(header["configurations"]):
        # JSON has no NaN, which was written as {"float": "nan"}.
        figures = {k: v["float"] if isinstance(v, dict) else v for k, v in saved["totals"].items()}
        parts = (arrays.get(f"{at}/{name}") for name in ("sums", "notes", "predictions"))
        figures["n_fits"] = saved["n_replicates"]
        saved |= {"n_failed": 0, "first_error": "", "path_reason": ""}
        for collector, sums in _by_collector(settings["loss"], truth, figures, *parts).items():
            arrays |= {f"{at}/{collector}/{name}": each for name, each in sums.items()}
    return header, arrays


def _with_public_names(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_public_names(each) for each in value]
    if not isinstance(value, dict):
        return value
    renamed = {name: _with_public_names(each) for name, each in value.items()}
    is_estimator = value.keys() == {"class", "params", "repr"}
    return renamed | {"class": public_name(*value["class"])} if is_estimator else renamed


def _settings_of(settings: dict[str, Any]) -> dict[str, Any]:
    """The command had an encoder of its own. Its models and its data tell as well what that was."""
    is_command = "fastlearn.cli._encoding" in json.dumps(settings["identity"])
    added = {"ordered": False, "guards_leaks": False}
    return settings | added | ({"identity": None} if is_command else {})


def _by_collector(
    loss: str, truth: Truth, figures: dict[str, Any], sums: Any, notes: Any, kept: Any
) -> dict[str, Sums]:
    """Sort a configuration's totals under the collectors that make them now."""
    is_sparse = LOSSES[loss]._takes == "labels" and _sparse_votes.suit(
        sums.shape[1], truth.probabilities
    )
    by_collector = {
        loss: _sparse_votes.from_dense(sums, truth.observed)
        if is_sparse
        else {"sums": sums, "notes": notes},
        f"train_{loss}": {"total": np.array([float(figures["train_loss"])])},
        Costs.name: {"totals": np.array([[float(figures[name]) for name in Costs.FIELDS]])},
    }
    return by_collector if kept is None else by_collector | {LOSSES[loss]._takes: {"kept": kept}}


class ReleaseObject:
    """Stands in for a private class in a pickle of 0.2.0. A named tuple's fields arrive as `fields`."""

    fields: tuple[Any, ...]

    def __new__(cls, *fields: Any) -> "ReleaseObject":
        instance = super().__new__(cls)
        instance.fields = fields
        return instance


def state_of_release_pickle(pickled: dict[str, Any]) -> StudyState:
    """Return the state of a `Study` or a `Decomposition` from the attributes that 0.2.0 gave it."""
    if "_ledger" in pickled:
        saved = vars(pickled["_ledger"])
        settings, tallies = _settings_of(_with_public_names(saved["settings"])), saved["tallies"]
        names = ("configurations", "design", "test_indices", "test_features", "notes")
        configurations, design, test_indices, test_features, notes = map(saved.get, names)
    else:
        tallies, origin, notes = [pickled["_tally"]], pickled["_origin"], []
        fields = origin.fields if origin else (GIVEN_PREDICTIONS, None, None, None, None)
        configuration, seed, design, test_indices, test_features = fields
        configurations = [configuration]
        settings = settings_of([tallies[0].loss]) | {
            "seed": seed,
            "n_replicates": tallies[0].n_replicates,
            "keep_predictions": pickled["predictions"] is not None,
            "return_train_loss": pickled.get("train_loss") is not None,
            "sampler_options": design and design.sampler._options(),
        }
        if origin is None:  # `decompose` kept its predictions only as they are shown
            tallies[0].kept = _as_kept(pickled)
    for estimator in (each.estimator for each in configurations):
        if isinstance(estimator, Unsaved):
            estimator.description = _with_public_names(estimator.description)
    loss, truth = tallies[0].loss, tallies[0].truth
    state = StudyState(settings, configurations, [loss], truth, design, test_indices, test_features)
    state.notes = notes
    for tally in tallies:
        figures = dict(zip(_FIGURES, tally.totals.fields, strict=True), n_fits=tally.n_replicates)
        sums = _by_collector(loss.name, truth, figures, tally.sums, tally.notes, tally.kept)
        used = {each.name: sums.get(each.name) or each.start() for each in state.collectors()}
        state.totals.append(Totals(used, tally.n_replicates, tally.path))
    return state


def _as_kept(pickled: dict[str, Any]) -> Array:
    shown, tally = pickled["predictions"], pickled["_tally"]
    kind, values = tally.loss._takes, np.ma.getdata(shown)
    untested = np.int32(-1) if kind == "labels" else np.float64(np.nan)
    values = np.searchsorted(tally.truth.classes, values) if kind == "labels" else values
    kept = np.full((len(shown), *tally.truth.prediction_shape(kind)), untested)
    rows = slice(None) if pickled["_rows"] is None else pickled["_rows"]
    kept[:, rows] = np.where(np.ma.getmaskarray(shown), untested, values)
    return kept
