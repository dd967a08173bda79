"""Save a study as it goes, and pick it up again."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from typing import Any

from fastlearn._warnings import warn
from fastlearn.study._ledger import Ledger
from fastlearn.study._storage import Path, describe_configuration, read_ledger, write_ledger

_SECONDS_BETWEEN_WRITES = 2.0
# However large the file, writing it takes at most this share of the time.
_WRITING_SHARE = 0.1
# After Ctrl-C, a last write must not keep the user waiting longer than this.
_LAST_WRITE_SECONDS = 0.5
_MAY_DIFFER = ("n_replicates", "versions")


class Checkpoint:
    """Does nothing if `path` is None."""

    def __init__(self, path: Path | None) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise TypeError(f"checkpoint must be the path of a file, got {path!r}.")
        self._path = None if path is None else os.fspath(path)
        exists = self._path is not None and os.path.exists(self._path)
        self._saved = read_ledger(self._path) if self._path and exists else None
        self._due = self._write_seconds = 0.0
        self._is_whole, self._is_ahead = True, self._saved is None

    @property
    def seed(self) -> int | None:
        return None if self._saved is None else int(self._saved.settings["seed"])

    def resume(self, ledger: Ledger) -> None:
        """Carry the saved replicates over to a new ledger of the same study."""
        saved, self._saved = self._saved, None
        # A study that failed before its first replicate must not block the corrected call.
        if saved is None or not any(each.n_replicates for each in saved.tallies):
            self._is_ahead = True
            return
        if (difference := _difference(saved, ledger)) is not None:
            raise ValueError(
                f"The checkpoint {self._path} is of another study: {difference}. "
                "It was left as it is; give another path."
            )
        n_done, n_wanted = (
            max(t.n_replicates for t in saved.tallies),
            ledger.settings["n_replicates"],
        )
        if n_done > n_wanted:
            raise ValueError(
                f"The checkpoint {self._path} already holds {n_done} replicates, so n_replicates "
                f"cannot be {n_wanted}."
            )
        if saved.settings["versions"] != ledger.settings["versions"]:
            warn(
                f"The checkpoint was made with other versions ({saved.settings['versions']}), so the "
                "result may differ from that of an unbroken run.",
            )
        for tally, old in zip(ledger.tallies, saved.tallies, strict=True):
            tally.restore(old.n_replicates, old.sums, old.notes, old.kept, old.totals, old.path)
        ledger.notes = saved.notes
        self._is_ahead = saved.settings["n_replicates"] != n_wanted

    @contextlib.contextmanager
    def keeping(self, ledger: Ledger) -> Iterator[None]:
        """Write at the start, and at the end of the block, also if it fails."""
        self._ledger = ledger
        self._write()
        try:
            yield
        except BaseException:
            if self._is_whole and self._write_seconds < _LAST_WRITE_SECONDS:
                with contextlib.suppress(OSError):
                    self._write()
            raise
        self._write()

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Around a change of the ledger. One that is interrupted halfway is never written."""
        self._is_whole, self._is_ahead = False, True
        yield
        self._is_whole = True
        if self._path is not None and time.monotonic() >= self._due:
            self._write()

    def _write(self) -> None:
        if self._path is None:
            return
        start = time.monotonic()
        if self._is_ahead:
            write_ledger(self._ledger, self._path, compress=False)
        self._is_ahead, self._write_seconds = False, time.monotonic() - start
        self._due = start + max(_SECONDS_BETWEEN_WRITES, self._write_seconds / _WRITING_SHARE)


def _difference(saved: Ledger, new: Ledger) -> str | None:
    for name, value in new.settings.items():
        if name not in _MAY_DIFFER and _differ(saved.settings.get(name), value):
            if name == "fingerprint":
                return "the data differ"
            if name == "identity":
                return "the sampler or the preprocessing differs"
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


def _differ(one: Any, other: Any) -> bool:
    # As text, since 1 and 1.0 are different values of `max_features`.
    return len({json.dumps(_without_hints(each), sort_keys=True) for each in (one, other)}) > 1


def _without_hints(description: Any) -> Any:
    """Leave out what changes no result."""
    if isinstance(description, list):
        return [_without_hints(each) for each in description]
    if not isinstance(description, dict):
        return description
    hints = ("n_jobs", "verbose", *(("repr",) if "class" in description else ()))
    return {name: _without_hints(each) for name, each in description.items() if name not in hints}
