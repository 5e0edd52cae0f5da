"""Conversion of every accepted kind of image to an array of pixels."""

import os
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._data.arrays import as_array
from .._validation.parameters import raise_invalid
from ._colors import Colors, is_transparent
from ._pillow import decode, decode_file, is_pillow_image

Alpha = bool | Literal["auto"]


def read_pixels(
    image: Any, alpha: Alpha, known_layout: tuple[int, bool] | None = None
) -> tuple[Colors, bool, tuple[int, ...]]:
    """Return pixels of shape (height, width, channels), whether they have alpha, and the own shape.

    Fully transparent pixels are all zeros. The array may be the caller's: do not write to it.
    `known_layout` is a number of channels, and what "auto" means for an array with so many.
    """
    is_auto = isinstance(alpha, str) and alpha == "auto"
    if not (is_auto or isinstance(alpha, bool | np.bool_)):
        raise_invalid("alpha", alpha, "True, False or 'auto'")
    if isinstance(image, str | os.PathLike) or is_pillow_image(image):
        image = decode(image) if is_pillow_image(image) else decode_file(image)
        n_channels = np.atleast_3d(image).shape[2]
        known_layout = n_channels, n_channels in (2, 4)
        if not is_auto and alpha and not known_layout[1]:
            raise ValueError("alpha=True, but the image has no transparency. Leave alpha out.")
    array = as_array(image, "image")
    if np.ma.is_masked(array):
        raise ValueError("The image has masked values. Fill them, or give it an alpha channel.")
    if array.dtype.type.__name__ == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind not in "buif":
        raise TypeError(
            "The image must be an array of real numbers, a Pillow image or a path. Got "
            f"{type(image).__name__} with values of type {array.dtype}."
        )
    _check_shape(array.shape)
    pixels = np.atleast_3d(array)
    has_alpha = _infer_alpha(pixels, known_layout) if is_auto else bool(alpha)
    if has_alpha and pixels.shape[2] == 1:
        raise ValueError("alpha=True, but the image has only one channel. Leave alpha out.")
    pixels = _as_colors(pixels)
    if has_alpha:
        pixels = pixels * ~is_transparent(pixels, has_alpha)[..., None]
    return pixels, has_alpha, array.shape


def _check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        cause = "It has no pixels."
    elif len(shape) > 3:
        cause = "If it is an animation or a batch, pass one frame."
    elif len(shape) < 2:
        cause = "It has too few dimensions."
    else:
        return
    expected = "(height, width) or (height, width, channels)"
    raise ValueError(f"The image has shape {shape}, and should have {expected}. {cause}")


def _infer_alpha(pixels: NDArray[Any], known_layout: tuple[int, bool] | None) -> bool:
    """Tell grey and RGB from RGBA, and refuse channels that are as likely a sensor's bands."""
    n_channels = pixels.shape[2]
    if known_layout and known_layout[0] == n_channels:
        return known_layout[1]
    is_16_bit = pixels.dtype.kind in "iu" and pixels.dtype.itemsize == 2
    if n_channels in (1, 3) or (n_channels == 4 and not is_16_bit):
        return bool(n_channels == 4)
    advice = "Pass alpha=True if the last is alpha, or alpha=False if all are bands."
    if n_channels > 4 and len(pixels) < n_channels:
        advice += " If its channels come first, pass np.moveaxis(image, 0, -1)."
    elif n_channels > 4:
        advice += " If it is an animation or a batch, pass one frame."
    raise ValueError(
        f"The image has shape {pixels.shape}, and its {n_channels} channels of {pixels.dtype} are "
        f"ambiguous. {advice}"
    )


def _as_colors(array: NDArray[Any]) -> Colors:
    """Check the range. The dtype alone sets white, as a guess would brighten dark images."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return np.where(array, np.uint8(255), np.uint8(0))
    if kind == "u" and size <= 2:
        return array.astype(f"u{size}", copy=False)
    low, high = array.min(), array.max()
    if np.isnan(low):
        row, column = np.argwhere(np.isnan(array))[0, :2]
        raise ValueError(f"The image contains NaN at row {row}, column {column}.")
    found = f"but this one has values from {low!s} to {high!s}"
    if kind == "f":
        if low < 0 or high > 1:
            raise ValueError(
                f"An image of floats must lie in 0..1, {found}. Divide it by the value of white "
                "(255, say), or clip it."
            )
        # Adding 0 turns -0.0 into 0.0, so that equal colours have equal bytes.
        return array.astype(np.float32 if size <= 4 else np.float64, copy=False) + 0
    if low < 0 or high > 255:
        raise ValueError(
            f"An image of {array.dtype} must lie in 0..255, {found}. Pass a 16-bit image as "
            "uint16, or scale it to floats in 0..1."
        )
    return array.astype(np.uint8)
