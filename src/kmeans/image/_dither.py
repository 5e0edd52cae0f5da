"""Floyd-Steinberg error diffusion."""

import numpy as np

from ._codebook import Encoder, Indices
from ._colors import Colors, is_transparent, premultiply


def diffuse_errors(pixels: Colors, encoder: Encoder) -> Indices:
    """Return the indices of a row-by-row scan, of shape (height, width), a wavefront at a time.

    A pixel takes error from its left and from the three pixels above it, so all pixels with the
    same x + 2y are independent. In the flattened image they are evenly spaced.
    """
    height, width, n_channels = pixels.shape
    margins = ((0, 1), (1, 1))  # They take the error that leaves the image.
    stride = width + 2
    targets = np.pad(premultiply(pixels, encoder.alpha, encoder.dtype), (*margins, (0, 0)))
    targets = targets.reshape(-1, n_channels).astype(np.float64, copy=False)
    transparent = np.pad(is_transparent(pixels, encoder.alpha), margins).ravel()
    indices = np.zeros(len(targets), encoder.index_dtype)
    # Error that no entry can make up for would grow without end, and smear.
    low, high = encoder.points.min(axis=0), encoder.points.max(axis=0)
    shares = {stride - 1: 3 / 16, 1: 7 / 16, stride: 5 / 16, stride + 1: 1 / 16}

    for step in range(width + 2 * (height - 1)):
        top, bottom = max(0, (step - width) // 2 + 1), min(height - 1, step // 2)
        if top > bottom:
            continue
        start, stop = top * width + step + 1, bottom * width + step + 2
        line = slice(start, stop, width)
        errors = targets[line].clip(low, high)
        indices[line] = encoder.nearest_visible(errors)
        errors -= encoder.points[indices[line]]
        errors[transparent[line]] = 0
        for offset, share in shares.items():
            targets[start + offset : stop + offset : width] += share * errors

    indices[transparent] = encoder.transparent_index
    return indices.reshape(-1, stride)[:-1, 1:-1].copy()
