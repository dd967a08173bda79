"""Save a study as it goes, and pick it up again."""

import contextlib
import dataclasses
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastlearn._compat.warnings import warn
from fastlearn._data.spelling import option
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.design._description import describe, holds_code
from fastlearn.study.design._options import StudyOptions
from fastlearn.study.design._samplers import Folds
from fastlearn.study.engine._merging import Merger, Totals
from fastlearn.study.storage._contents import describe_configuration
from fastlearn.study.storage._format import Path, read_state, write_state
from fastlearn_kernels.arrays import Array

SECONDS_BETWEEN_WRITES = 2.0
# However large the file, writing it takes at most this share of the time.
_WRITING_SHARE = 0.1
# After Ctrl-C, a last write must not keep the user waiting longer than this.
_LAST_WRITE_SECONDS = 0.5
_MAY_DIFFER = ("n_replicates", "precision", "preprocess", "remarks", "typical", "versions")


class Checkpoint:
    """Does nothing if `path` is None."""

    def __init__(self, path: Path | None, loss: Any = None) -> None:
        self._path = None if path is None else os.fspath(path)
        exists = self._path is not None and os.path.exists(self._path)
        self._saved = read_state(self._path, loss) if self._path and exists else None
        self._due = self._write_seconds = 0.0
        self._n_missing: int | None = None  # in the file, if that is of this very call

    def adopt(self, options: StudyOptions, names_sampler: bool) -> StudyOptions:
        """Return the options with what the call leaves open taken from the saved study."""
        saved = self._saved
        if saved is None:
            return options
        adopted = {"random_state": saved.settings["seed"]} if options.random_state is None else {}
        if not any(each.n_replicates for each in saved.totals):
            return dataclasses.replace(options, **adopted)
        if saved.design and not names_sampler and not isinstance(saved.design.sampler, Folds):
            adopted["sampler"] = saved.design.sampler
        for name in ("diversity", "instability"):
            if getattr(options, name) == "auto":
                adopted[name] = saved.settings.get(name) or False
        if not saved.settings["guards_leaks"]:
            adopted |= {"ordered": False, "_guards_leaks": False}
        return dataclasses.replace(options, **adopted)

    def resume(self, state: StudyState, refit: Callable[[list[int]], dict[int, Totals]]) -> None:
        """Carry the saved replicates over to a new state of the same study.

        `refit` fits the first replicate of some configurations, and keeps its predictions.
        """
        saved, self._saved = self._saved, None
        # A study that failed before its first replicate must not block the corrected call.
        if saved is None or not any(each.n_replicates for each in saved.totals):
            return
        if difference := _difference(saved, state) or _changed_code(saved, state, refit):
            raise ValueError(
                f"The checkpoint {self._path} is of another study: {difference}. "
                "It was left as it is; give another path."
            )
        n_done, n_wanted = (
            max(t.n_replicates for t in saved.totals),
            state.settings["n_replicates"],
        )
        if n_done > n_wanted:
            raise ValueError(
                f"The checkpoint {self._path} already holds {n_done} replicates, so "
                f"{option('n_replicates')} cannot be {n_wanted}."
            )
        if saved.settings["versions"] != state.settings["versions"]:
            warn(
                f"The checkpoint was made with other versions ({saved.settings['versions']}), so the "
                "result may differ from that of an unbroken run.",
            )
        state.totals, state.notes = saved.totals, saved.notes
        if saved.settings["n_replicates"] == n_wanted:
            self._n_missing = state.n_missing

    @contextlib.contextmanager
    def keeping(self, state: StudyState, merger: Merger) -> Iterator[None]:
        """Write at the start, and at the end of the block, also if it fails."""
        self._state, self._merger = state, merger
        self._write()
        try:
            yield
        except BaseException:
            if self._write_seconds < _LAST_WRITE_SECONDS:
                with contextlib.suppress(OSError):
                    self._write()
            raise
        self._write()
        if self._path is not None and self._n_missing != state.n_missing:
            warn(
                f"The checkpoint {self._path} lacks the last replicates: it could not be replaced, "
                "perhaps because another program has it open. Keep this result with Study.save."
            )

    def write_if_due(self) -> None:
        if self._path is not None and time.monotonic() >= self._due:
            self._write()

    def write_again(self) -> None:
        """Write a finished study that has gained something besides replicates."""
        self._n_missing = None
        self._write()

    def _write(self) -> None:
        if self._path is None:
            return
        start = time.monotonic()
        with self._merger.paused() as is_whole:
            if not is_whole or self._state.n_missing == self._n_missing:
                return
            self._due = start + SECONDS_BETWEEN_WRITES
            try:
                write_state(self._state, self._path, compress=False)
            except PermissionError:
                # Windows refuses while another program has the file open. The next write tries again.
                if os.path.exists(self._path) and os.access(
                    os.path.dirname(self._path) or ".", os.W_OK
                ):
                    return
                raise
            self._n_missing = self._state.n_missing
        self._write_seconds = time.monotonic() - start
        self._due = max(self._due, start + self._write_seconds / _WRITING_SHARE)


def _difference(saved: StudyState, new: StudyState) -> str | None:
    for name, value in new.settings.items():
        is_unknown = name == "identity" and saved.settings[name] is None
        if name not in _MAY_DIFFER and not is_unknown and _differ(saved.settings.get(name), value):
            if name == "fingerprint":
                return "the data differ"
            if name == "identity":
                return "the sampler, the preprocessing or one of your functions differs"
            return f"its {name} is {saved.settings.get(name)!r}, not {value!r}"
    if len(saved.configurations) != len(new.configurations):
        return f"it has {len(saved.configurations)} configurations, not {len(new.configurations)}"
    for old, current in zip(saved.configurations, new.configurations, strict=True):
        before, now = describe_configuration(old), describe_configuration(current)
        for field in ("model", "train_size", "estimator", "varied"):
            if _differ(before[field], now[field]):
                was, wanted = repr(getattr(old, field)), repr(getattr(current, field))
                change = (
                    f"{was}, not {wanted}"
                    if was != wanted
                    else "another in some function or object"
                )
                return f"the {field} of {old.name} is {change}"
    return None


def _changed_code(
    saved: StudyState, new: StudyState, refit: Callable[[list[int]], dict[int, Totals]]
) -> str | None:
    """The user's own code may read anything, such as a global. Only a fit shows whether that changed."""
    if saved.settings["versions"] != new.settings["versions"]:
        return None
    kind = new.losses[0]._takes
    expected = {
        at: totals.sums[kind]["kept"][:1]
        for at, (each, totals) in enumerate(zip(new.configurations, saved.totals, strict=True))
        if totals.n_replicates and len(totals.sums[kind]["kept"])
        if holds_code([describe(each.estimator), new.settings["identity"]])
    }

    def agree(one: Array, other: Array) -> bool:
        return np.allclose(one, other, rtol=0, atol=1e-6 * np.nanstd(one), equal_nan=True)

    found = {at: each.sums[kind]["kept"] for at, each in refit(list(expected)).items()}
    changed = [at for at in expected if not agree(expected[at], found[at])]
    # An estimator that ignores its seeds differs from itself too, and so tells nothing.
    for at, again in refit(changed).items():
        if at in changed and agree(found[at], again.sums[kind]["kept"]):
            name = new.configurations[at].name
            return f"{name} now predicts otherwise, so something that its code reads has changed"
    return None


def _differ(one: Any, other: Any) -> bool:
    # As text, since 1 and 1.0 are different values of `max_features`.
    return len({json.dumps(_without_hints(each), sort_keys=True) for each in (one, other)}) > 1


def _without_hints(description: Any) -> Any:
    """Leave out what changes no result."""
    if isinstance(description, list):
        return [_without_hints(each) for each in description]
    if not isinstance(description, dict):
        return description
    # A Pipeline's `transform_input` acts only on routed metadata, and its default differs by release.
    hints = ("n_jobs", "verbose", "transform_input", *(("repr",) if "class" in description else ()))
    return {name: _without_hints(each) for name, each in description.items() if name not in hints}
