"""Segmentation by colour and position."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._estimators.kmeans import KMeans
from .._validation.parameters import as_count, as_n_threads, as_number, check_seed
from ._colors import Colors, add_channels, as_points, from_points, has_alpha, is_transparent
from ._read import read_pixels

# Far beyond these, one of colour and position has no effect, and float32 cannot hold the other.
_MIN_COMPACTNESS, _MAX_COMPACTNESS = 1e-6, 1e6


@dataclass(frozen=True, eq=False, repr=False)
class SegmentedImage:
    """An image divided into segments, largest first. `segment` makes one.

    Attributes
    ----------
    labels : ndarray of shape (height, width)
        Each pixel's segment, or -1 where it is fully transparent.
    colors : ndarray of shape (n_segments, n_channels)
        Each segment's mean colour, in the image's own type: uint8, uint16 or floats.
    positions : ndarray of shape (n_segments, 2)
        Each segment's mean row and column.
    counts : ndarray of shape (n_segments,)
        The pixels of each segment.
    alpha : ndarray of shape (height, width) or None
        The image's alpha channel, if it has one.
    shape : tuple of int
        The shape of the image.
    """

    labels: NDArray[np.int32]
    colors: Colors
    positions: NDArray[np.float64]
    counts: NDArray[np.intp]
    alpha: Colors | None
    shape: tuple[int, ...]

    def to_array(self) -> Colors:
        """Paint each pixel with its segment's mean colour. It keeps its own alpha."""
        padded_colors = np.pad(self.colors, ((0, 1), (0, 0)))
        painted = padded_colors.take(self.labels, axis=0)
        if self.alpha is not None:
            painted[..., -1] = self.alpha
        return painted.reshape(self.shape)

    def boundaries(self) -> NDArray[np.bool_]:
        """Mark the pixels whose label differs from the one to their right or below."""
        marks = np.zeros(self.labels.shape, bool)
        marks[:-1] = self.labels[:-1] != self.labels[1:]
        marks[:, :-1] |= self.labels[:, :-1] != self.labels[:, 1:]
        return marks

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<SegmentedImage: {width} x {height} pixels, {len(self.colors)} segments>"


def segment(
    image: Any,
    n_segments: int,
    *,
    compactness: float = 0.5,
    random_state: Any = None,
    n_threads: int | None = None,
) -> SegmentedImage:
    """Divide an image into areas of like colour, by k-means on each pixel's colour and position.

    Parameters
    ----------
    image : array-like, Pillow image or path
        As for `quantize`. Fully transparent pixels belong to no segment.
    n_segments : int
        The most segments. A segment need not be connected.
    compactness : float, default=0.5
        How much position counts. To lie the side of an average segment apart is to differ by this
        much in one of red, green and blue, on a scale of 0..1. Small values follow colour, and
        large ones give round cells.
    random_state : int, RandomState, Generator or None, default=None
    n_threads : int, default=None

    Returns
    -------
    segmented : SegmentedImage

    Examples
    --------
    >>> from kmeans.image import segment
    >>> segment([[0, 0, 0, 255], [0, 0, 255, 255]], 2, random_state=0).labels.tolist()
    [[0, 0, 0, 1], [0, 0, 1, 1]]
    """
    n_segments = as_count("n_segments", n_segments)
    low, high = _MIN_COMPACTNESS, _MAX_COMPACTNESS
    expected = f"a number from {low:g} to {high:g}"
    as_number("compactness", compactness, lambda c: low <= c <= high, expected)
    check_seed(random_state)
    as_n_threads(n_threads)
    pixels, shape = read_pixels(image)
    visible = ~is_transparent(pixels)
    colors, positions = pixels[visible], np.argwhere(visible)
    labels = np.full(visible.shape, -1, np.int32)
    alpha = pixels[..., -1].copy() if has_alpha(pixels) else None
    if not len(colors):
        return SegmentedImage(labels, colors, np.empty((0, 2)), np.empty(0, np.intp), alpha, shape)

    n_segments = min(n_segments, len(colors))
    side = math.sqrt(len(colors) / n_segments)
    # Grey is expanded so that it counts as much as the same picture in RGB.
    unit_colors = as_points(add_channels(colors, rgb=True, alpha=False), np.dtype(np.float32))
    features = np.hstack([unit_colors, positions * (compactness / side)], dtype=np.float32)
    model = KMeans(n_segments, random_state=random_state, n_threads=n_threads).fit(features)

    order = np.argsort(-model.cluster_sizes_, kind="stable")
    labels[visible] = members = order.argsort()[model.labels_]
    counts = np.bincount(members)
    mean_colors, mean_positions = (
        np.column_stack([np.bincount(members, column) / counts for column in values.T])
        for values in (as_points(colors), positions)
    )
    mean_colors = from_points(mean_colors, pixels.dtype)
    return SegmentedImage(labels, mean_colors, mean_positions, counts, alpha, shape)
