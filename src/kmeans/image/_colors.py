"""Arithmetic on colours.

The last axis of every array here holds the channels: any number of bands, such as grey or RGB, and
then alpha where the flag `alpha` says so. Colours are compared as points, with the bands
multiplied by alpha, so that a difference counts as much as it shows.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Colors = NDArray[Any]  # The values are uint8, uint16, or floats in 0..1.
Premultiplied = NDArray[Any]  # These are colours premultiplied by alpha.


def peak(dtype: np.dtype[Any]) -> int:
    """Return the value of white, and of an opaque alpha."""
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def n_bands(colors: Colors, alpha: bool) -> int:
    return int(colors.shape[-1]) - alpha


def is_transparent(colors: Colors, alpha: bool) -> NDArray[np.bool_]:
    """Mark the colours that are fully transparent."""
    return np.equal(colors[..., -1], 0) if alpha else np.zeros(colors.shape[:-1], bool)


def all_opaque(colors: Colors, alpha: bool) -> bool:
    return not alpha or bool(colors[..., -1].min() == peak(colors.dtype))


def expand_grey(colors: Colors, alpha: bool) -> Colors:
    """Turn grey into RGB, and return any other colours as they are."""
    return colors[..., [0, 0, *range(colors.shape[-1])]] if n_bands(colors, alpha) == 1 else colors


def add_alpha(colors: Colors) -> Colors:
    return np.concatenate([colors, np.full_like(colors[..., :1], peak(colors.dtype))], axis=-1)


def rounded(values: NDArray[Any], dtype: np.dtype[Any]) -> Colors:
    """Return the nearest values that an image of this dtype can hold."""
    values = np.clip(values, 0, peak(dtype))
    return np.asarray(values if dtype.kind == "f" else np.rint(values), dtype)


def as_rgb_bytes(colors: Colors, alpha: bool) -> NDArray[np.uint8]:
    """Return 8-bit RGB, or RGBA if the colours have alpha."""
    if n_bands(colors, alpha) not in (1, 3):
        raise ValueError(
            f"The palette has {n_bands(colors, alpha)} bands, which are neither grey nor RGB. Use "
            "palette or to_array(), and choose the bands to show."
        )
    return rounded(expand_grey(colors, alpha) * (255 / peak(colors.dtype)), np.dtype(np.uint8))


def premultiply(colors: Colors, alpha: bool, dtype: np.dtype[Any] | None = None) -> Premultiplied:
    """Premultiply by alpha, and rescale to `dtype` if given. The result may be `colors` itself."""
    own_peak = peak(colors.dtype)
    points = colors
    if alpha:
        points = colors.astype(np.float64)
        points[..., :-1] *= points[..., -1:] / own_peak
    if dtype is not None and peak(dtype) != own_peak:
        points = np.multiply(points, peak(dtype), dtype=np.float64) / own_peak
    return points


def unpremultiply(points: Premultiplied, alpha: bool, dtype: np.dtype[Any]) -> Colors:
    """Undo `premultiply`, and round."""
    if alpha:
        opacity = points[..., -1:]
        plain = points[..., :-1] / np.where(opacity > 0, opacity / peak(dtype), 1)
        # A faint colour must not be rounded to full transparency.
        opacity = opacity if dtype.kind == "f" else np.maximum(opacity, opacity > 0)
        points = np.concatenate([plain, opacity], axis=-1)
    return rounded(points, dtype)


def psnr(
    original: Colors, copy: Colors, alpha: bool, counts: NDArray[np.intp] | None = None
) -> float:
    """Return the peak signal-to-noise ratio in decibels. `counts` weighs the first axis."""
    errors = np.subtract(
        premultiply(original, alpha, copy.dtype), premultiply(copy, alpha), dtype=np.float64
    )
    squares = np.square(errors, out=errors).reshape(len(errors), -1)
    mean_square = float(np.average(squares.mean(axis=1), weights=counts))
    return 10 * math.log10(peak(copy.dtype) ** 2 / mean_square) if mean_square else math.inf
