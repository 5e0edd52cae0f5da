"""A codebook's file: an .npz archive of `codebook_format`, `metric` and `centers`, never pickled.

Users keep these files, so every later release must read them. The archive's CRCs detect damage.
"""

import io
import os
import zipfile
from contextlib import nullcontext
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import FloatArray

FORMAT = 1

File = str | os.PathLike[str] | IO[bytes]


def _opened(file: File, mode: str) -> Any:
    return nullcontext(file) if hasattr(file, "read") else open(os.fspath(file), mode)


def write_codebook(file: File, centers: FloatArray, metric: str) -> None:
    with _opened(file, "wb") as stream:  # Given a name, NumPy would add a suffix to it.
        np.savez(stream, codebook_format=FORMAT, metric=metric, centers=centers)


def read_codebook(file: File) -> tuple[FloatArray, str]:
    """Return the centres and the name of the metric, or raise a ValueError with the cause."""
    with _opened(file, "rb") as stream:
        arrays = _read_arrays(stream if stream.seekable() else io.BytesIO(stream.read()))
    version = _field(arrays, "codebook_format", "iu", 0, "an integer")
    if version > FORMAT:
        raise ValueError(
            f"It has format {version}, from a later release of kmeans, and this release reads "
            f"format {FORMAT}. Please upgrade."
        )
    if version < 1:
        raise ValueError(f"There is no format {version}.")
    metric = _field(arrays, "metric", "U", 0, "a string")
    return _field(arrays, "centers", "f", 2, "a matrix of floats"), str(metric)


def _read_arrays(stream: IO[bytes]) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(stream) as archive:
            # A member is read whole, so that its CRC is checked before its header is believed.
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
            }
    except MemoryError:
        raise
    except Exception as error:  # The archive, its codecs and NumPy each have errors of their own.
        raise ValueError(f"It is damaged, or is no .npz file of plain arrays ({error}).") from None


def _field(
    arrays: dict[str, NDArray[Any]], name: str, kinds: str, ndim: int, expected: str
) -> NDArray[Any]:
    if name not in arrays:
        raise ValueError(f"It has no {name!r}, so it is damaged or is not from Codebook.save.")
    array = arrays[name]
    if array.dtype.kind not in kinds or array.ndim != ndim:
        raise ValueError(
            f"Its {name!r} should be {expected}, but is {array.dtype} of shape {array.shape}."
        )
    return array
