"""The file of a saved study or a checkpoint. `docs/large-studies.md` describes the format."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastlearn._files import replacing
from fastlearn.study._configurations import Configuration
from fastlearn.study._description import describe, rebuild
from fastlearn.study._design import Design
from fastlearn.study._ledger import Ledger
from fastlearn.study._losses import LOSSES
from fastlearn.study._samplers import SAMPLERS, Folds, Units
from fastlearn.study._tally import Figures, Tally
from fastlearn.study._truth import Truth
from fastlearn_kernels.arrays import Array

FORMAT = "fastlearn study"
FORMAT_VERSION = 1
_HEADER = "study.json"

Path = str | os.PathLike[str]


def write_ledger(ledger: Ledger, path: Path, *, compress: bool) -> None:
    arrays = {name: each for name, each in _arrays_of(ledger).items() if each is not None}
    header = _header_of(ledger) | {"arrays": sorted(arrays)}
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(path) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.writestr(_HEADER, json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _header_of(ledger: Ledger) -> dict[str, Any]:
    design = ledger.design
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "settings": ledger.settings,
        "notes": [str(each) for each in ledger.notes],
        "classes": describe(ledger.tallies[0].truth.classes) if _has_text_classes(ledger) else None,
        "design": design
        and {
            "sampler": design.sampler.name,
            "tests_the_pool": design.tests_the_pool,
        },
        "configurations": [
            describe_configuration(configuration)
            | {
                "n_replicates": tally.n_replicates,
                "path": tally.path,
                "totals": {name: describe(total) for name, total in tally.totals._asdict().items()},
            }
            for configuration, tally in zip(ledger.configurations, ledger.tallies, strict=True)
        ],
    }


def describe_configuration(configuration: Configuration) -> dict[str, Any]:
    return {name: describe(value) for name, value in configuration._asdict().items()}


def _has_text_classes(ledger: Ledger) -> bool:
    classes = ledger.tallies[0].truth.classes
    return classes is not None and classes.dtype == object


def _arrays_of(ledger: Ledger) -> dict[str, Array | None]:
    design, features = ledger.design, np.asarray(ledger.test_features)
    arrays = {f"test/{name}": each for name, each in ledger.tallies[0].truth._asdict().items()}
    arrays |= {
        "test/indices": ledger.test_indices,
        "test/features": None if features.dtype == object else features,
    }
    if _has_text_classes(ledger):
        del arrays["test/classes"]
    if design is not None:
        arrays |= {
            "pool/indices": design.pool_indices,
            "pool/groups": design.groups,
            "pool/strata": design.units.strata,
            "pool/folds": getattr(design.sampler, "planes", None),
        }
    for at, tally in enumerate(ledger.tallies):
        kept = None if tally.kept is None else tally.kept[: tally.n_replicates]
        arrays |= {f"{at}/sums": tally.sums, f"{at}/notes": tally.notes, f"{at}/predictions": kept}
    return arrays


def read_ledger(path: Path) -> Ledger:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(_HEADER))
                if header["format"] != FORMAT:
                    raise ValueError("another format")
                if header["version"] <= FORMAT_VERSION:
                    return _ledger_of(header, _read_arrays(archive))
        except _DAMAGE as error:
            raise ValueError(
                f"{os.fspath(path)} is damaged, or is not a fastlearn study "
                f"({type(error).__name__}: {error}). It was left as it is."
            ) from error
    raise ValueError(
        f"{os.fspath(path)} was saved by a newer fastlearn, in format {header['version']}. "
        "Upgrade to open it."
    )


# What a zip file, a header or an array raises when its bytes have changed.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _read_arrays(archive: zipfile.ZipFile) -> dict[str, Array]:
    if (name := archive.testzip()) is not None:
        raise ValueError(f"{name} fails its checksum")
    arrays = {}
    for name in archive.namelist():
        if name != _HEADER:
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
    return arrays


def _ledger_of(header: dict[str, Any], arrays: Mapping[str, Array]) -> Ledger:
    settings = header["settings"]
    if sorted(arrays) != header["arrays"]:
        raise ValueError("some of its arrays are missing")
    truth = Truth(*(arrays.get(f"test/{name}") for name in Truth._fields))  # type: ignore[arg-type]
    if header["classes"] is not None:
        truth = truth._replace(classes=rebuild(header["classes"]))
    loss = LOSSES[settings["loss"]](**settings["loss_options"])
    configurations, tallies = [], []
    for at, saved in enumerate(header["configurations"]):
        configurations.append(
            Configuration(*(rebuild(saved[name]) for name in Configuration._fields))
        )
        tally = Tally(loss, truth)
        totals = Figures(**{name: rebuild(total) for name, total in saved["totals"].items()})
        parts = arrays[f"{at}/sums"], arrays[f"{at}/notes"], arrays.get(f"{at}/predictions")
        tally.restore(saved["n_replicates"], *parts, totals, saved["path"])
        tallies.append(tally)
    design = header["design"] and _design_of(header["design"], settings, arrays)
    test_rows = arrays.get("test/indices"), arrays.get("test/features")
    return Ledger(settings, configurations, tallies, design, *test_rows, header["notes"])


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
