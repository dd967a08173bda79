"""The file of a saved study or a checkpoint: a ZIP archive of JSON and arrays."""

import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np

from fastlearn._data.files import replacing
from fastlearn.study.decomposition._losses import custom_losses
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.storage._contents import (
    FORMAT,
    FORMAT_VERSION,
    UnknownLossError,
    contents_of,
    state_of,
)
from fastlearn.study.storage._migrations import upgraded
from fastlearn_kernels.arrays import Array

_HEADER = "study.json"

Path = str | os.PathLike[str]


def write_state(state: StudyState, path: Path, *, compress: bool) -> None:
    header, arrays = contents_of(state)
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(path) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.writestr(_HEADER, json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_state(path: Path, loss: Any = None) -> StudyState:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(_HEADER))
                if header["format"] != FORMAT:
                    raise ValueError("another format")
                if header["version"] <= FORMAT_VERSION:
                    contents = upgraded(header, _read_arrays(archive, header["arrays"]))
                    return state_of(*contents, custom_losses(loss))
        except UnknownLossError as error:
            raise ValueError(
                f"{os.fspath(path)} is a study under the custom loss {error}, whose code it does not "
                "hold. In Python, pass that object as loss=. The file was left as it is."
            ) from None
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


def _read_arrays(archive: zipfile.ZipFile, names: list[str]) -> dict[str, Array]:
    if (name := archive.testzip()) is not None:
        raise ValueError(f"{name} fails its checksum")
    arrays = {}
    for name in archive.namelist():
        if name != _HEADER:
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
    if sorted(arrays) != names:
        raise ValueError("some of its arrays are missing")
    return arrays
