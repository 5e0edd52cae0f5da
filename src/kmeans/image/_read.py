"""Conversion of every accepted kind of image to an array of pixels."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._colors import Colors, has_alpha, is_transparent
from ._pillow import decode, decode_file, is_pillow_image

_SHAPES = "(height, width), or (height, width, channels) with 1 to 4 channels"


def read_pixels(image: Any) -> tuple[Colors, tuple[int, ...]]:
    """Return the pixels, of shape (height, width, channels), and the shape to give results.

    Fully transparent pixels are all zeros. The array may be the caller's: do not write to it.
    """
    if isinstance(image, str | os.PathLike):
        image = decode_file(image)
    elif is_pillow_image(image):
        image = decode(image)
    elif np.ma.is_masked(image):
        raise ValueError("The image has masked values. Fill them, or give it an alpha channel.")
    array = np.asarray(image)
    if array.dtype.kind not in "buif":
        raise TypeError(
            "The image must be an array of real numbers, a Pillow image or a path. Got "
            f"{type(image).__name__} with values of type {array.dtype}."
        )
    _check_shape(array.shape)
    pixels = np.atleast_3d(_as_colors(array))
    if has_alpha(pixels):
        pixels = pixels * ~is_transparent(pixels)[..., None]
    return pixels, array.shape


def _check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        cause = "It has no pixels."
    elif len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4):
        return
    elif len(shape) == 3 and shape[0] <= 4:
        cause = "If its channels come first, pass np.moveaxis(image, 0, -1)."
    elif len(shape) > 2:
        cause = "If it is an animation or a batch, pass one frame."
    else:
        cause = "It has too few dimensions."
    raise ValueError(f"The image has shape {shape}, and should have {_SHAPES}. {cause}")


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
