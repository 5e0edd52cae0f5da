"""Floyd-Steinberg error diffusion."""

import numpy as np

from ._codebook import Encoder, Indices
from ._colors import Colors, as_points, is_clear


def diffuse_errors(pixels: Colors, encoder: Encoder) -> Indices:
    """The indices of the usual scan, row by row, but found a slanted line at a time.

    A pixel takes error from its left and from the three pixels above it, so all pixels with the
    same x + 2y are independent. In the flattened image they are evenly spaced.
    """
    height, width, n_channels = pixels.shape
    margins = ((0, 1), (1, 1))  # they catch the error that leaves the image
    pitch = width + 2
    wanted = np.pad(as_points(pixels, encoder.dtype), (*margins, (0, 0)))
    wanted = wanted.reshape(-1, n_channels).astype(np.float64, copy=False)
    clear = np.pad(is_clear(pixels), margins).ravel()
    indices = np.zeros(len(wanted), encoder.index_dtype)
    # Error that no entry can make up for would grow without end, and smear.
    least, greatest = encoder.points.min(axis=0), encoder.points.max(axis=0)
    shares = {pitch - 1: 3 / 16, 1: 7 / 16, pitch: 5 / 16, pitch + 1: 1 / 16}

    for step in range(width + 2 * (height - 1)):
        top, bottom = max(0, (step - width) // 2 + 1), min(height - 1, step // 2)
        if top > bottom:
            continue
        start, stop = top * width + step + 1, bottom * width + step + 2
        line = slice(start, stop, width)
        errors = wanted[line].clip(least, greatest)
        indices[line] = encoder.nearest_visible(errors)
        errors -= encoder.points[indices[line]]
        errors[clear[line]] = 0
        for offset, share in shares.items():
            wanted[start + offset : stop + offset : width] += share * errors

    indices[clear] = encoder.clear_index
    return indices.reshape(-1, pitch)[:-1, 1:-1].copy()
