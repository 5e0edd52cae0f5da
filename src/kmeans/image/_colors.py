"""Arithmetic on colours.

The last axis of every array here holds the channels: grey, grey and alpha, RGB, or RGBA. Colours
are compared as points, with the other channels multiplied by alpha, so that a difference counts
as much as it shows.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Colors = NDArray[Any]  # The values are uint8, uint16, or floats in 0..1.
Points = NDArray[Any]  # These are colours premultiplied by alpha.


def peak(dtype: np.dtype[Any]) -> int:
    """Return the value of white, and of an opaque alpha."""
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def has_alpha(colors: Colors) -> bool:
    return colors.shape[-1] in (2, 4)


def is_grey(colors: Colors) -> bool:
    return bool(colors.shape[-1] < 3)


def is_transparent(colors: Colors) -> NDArray[np.bool_]:
    """Mark the colours that are fully transparent."""
    return np.equal(colors[..., -1], 0) if has_alpha(colors) else np.zeros(colors.shape[:-1], bool)


def all_opaque(colors: Colors) -> bool:
    return not has_alpha(colors) or bool(colors[..., -1].min() == peak(colors.dtype))


def add_channels(colors: Colors, *, rgb: bool, alpha: bool) -> Colors:
    """Return the same colours, expanded to three colour channels or given alpha as requested."""
    if rgb and is_grey(colors):
        colors = colors[..., [0, 0, *range(colors.shape[-1])]]
    if alpha and not has_alpha(colors):
        opaque = np.full_like(colors[..., :1], peak(colors.dtype))
        colors = np.concatenate([colors, opaque], axis=-1)
    return colors


def rounded(values: NDArray[Any], dtype: np.dtype[Any]) -> Colors:
    """Return the nearest values that an image of this dtype can hold."""
    values = np.clip(values, 0, peak(dtype))
    return np.asarray(values if dtype.kind == "f" else np.rint(values), dtype)


def as_bytes(colors: Colors) -> NDArray[np.uint8]:
    return rounded(colors * (255 / peak(colors.dtype)), np.dtype(np.uint8))


def as_points(colors: Colors, dtype: np.dtype[Any] | None = None) -> Points:
    """Premultiply by alpha, and rescale to `dtype` if given. The result may be `colors` itself."""
    own_peak = peak(colors.dtype)
    points = colors
    if has_alpha(colors):
        points = colors.astype(np.float64)
        points[..., :-1] *= points[..., -1:] / own_peak
    if dtype is not None and peak(dtype) != own_peak:
        points = np.multiply(points, peak(dtype), dtype=np.float64) / own_peak
    return points


def from_points(points: Points, dtype: np.dtype[Any]) -> Colors:
    """Undo `as_points`, and round."""
    if has_alpha(points):
        alpha = points[..., -1:]
        plain = points[..., :-1] / np.where(alpha > 0, alpha / peak(dtype), 1)
        # A faint colour must not be rounded to full transparency.
        alpha = alpha if dtype.kind == "f" else np.maximum(alpha, alpha > 0)
        points = np.concatenate([plain, alpha], axis=-1)
    return rounded(points, dtype)


def psnr(original: Colors, copy: Colors, counts: NDArray[np.intp] | None = None) -> float:
    """Return the peak signal-to-noise ratio in decibels. `counts` weighs the first axis."""
    errors = np.subtract(as_points(original, copy.dtype), as_points(copy), dtype=np.float64)
    squares = np.square(errors, out=errors).reshape(len(errors), -1)
    mean_square = float(np.average(squares.mean(axis=1), weights=counts))
    return 10 * math.log10(peak(copy.dtype) ** 2 / mean_square) if mean_square else math.inf
