"""Segmentation by colour and position."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._estimators.kmeans import KMeans
from .._float_mode import in_default_mode, methods_in_default_mode
from .._validation.parameters import as_count, as_n_threads, as_number, check_seed
from ._colors import Colors, expand_grey, is_transparent, n_bands, peak, premultiply, unpremultiply
from ._read import Alpha, read_pixels
from ._regions import connected_segments, sum_by_region

# Far beyond these, one of colour and position has no effect, and float32 cannot hold the other.
_MIN_COMPACTNESS, _MAX_COMPACTNESS = 1e-6, 1e6

# The range of an image leaves out this share of its values at each end, such as hot pixels.
_EXTREME_SHARE = 0.001


@methods_in_default_mode
@dataclass(frozen=True, eq=False, repr=False)
class SegmentedImage:
    """An image divided into connected segments, largest first. `segment` makes one.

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


@in_default_mode
def segment(
    image: Any,
    n_segments: int,
    *,
    alpha: Alpha = "auto",
    compactness: float = 0.5,
    random_state: Any = None,
    n_threads: int | None = None,
) -> SegmentedImage:
    """Divide an image into connected areas of like colour.

    K-means clusters the pixels by colour and position. The clusters are cut into their connected
    pieces, and the neighbours that are most alike are merged until `n_segments` remain.

    Parameters
    ----------
    image : array-like, Pillow image or path
        As for `quantize`. Fully transparent pixels belong to no segment.
    n_segments : int
        The most segments. Each is connected through the sides of its pixels. Only if transparency
        cuts the image into more parts than this do segments reach across it.
    alpha : bool or "auto", default="auto"
        As for `quantize`.
    compactness : float, default=0.5
        How much position counts. To lie the side of an average segment apart is to differ by this
        much in one band, where the range of the image's own values is 1. Small values follow
        colour, and large ones give round cells.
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
    pixels, has_alpha, shape = read_pixels(image, alpha)
    visible = ~is_transparent(pixels, has_alpha)
    colors, positions = pixels[visible], np.argwhere(visible)
    labels = np.full(visible.shape, -1, np.int32)
    opacity = pixels[..., -1].copy() if has_alpha else None
    if not len(colors):
        no_counts = np.empty(0, np.intp)
        return SegmentedImage(labels, colors, np.empty((0, 2)), no_counts, opacity, shape)

    n_segments = min(n_segments, len(colors))
    side = math.sqrt(len(colors) / n_segments)
    unit_colors = _unit_colors(colors, has_alpha)
    features = np.hstack([unit_colors, positions * (compactness / side)], dtype=np.float32)
    model = KMeans(n_segments, random_state=random_state, n_threads=n_threads).fit(features)
    labels[visible] = model.labels_
    members = connected_segments(labels, features, n_segments)

    order = np.argsort(-np.bincount(members), kind="stable")
    labels[visible] = members = order.argsort()[members]
    counts = np.bincount(members)
    mean_colors, mean_positions = (
        sum_by_region(members, values) / counts[:, None]
        for values in (premultiply(colors, has_alpha), positions)
    )
    mean_colors = unpremultiply(mean_colors, has_alpha, pixels.dtype)
    return SegmentedImage(labels, mean_colors, mean_positions, counts, opacity, shape)


def _unit_colors(colors: Colors, alpha: bool) -> NDArray[np.float64]:
    """Scale the bands together by their range, so that neither bit depth nor exposure counts."""
    unit = colors.astype(np.float64)
    bands = unit[:, : n_bands(colors, alpha)]
    low, high = np.quantile(bands, [_EXTREME_SHARE, 1 - _EXTREME_SHARE], method="nearest")
    if low == high:
        low, high = bands.min(), bands.max()
    if colors.dtype == np.uint16:
        # Finer steps than 8 bits of the range cannot be seen, but would lead to another optimum.
        step = 2 ** max(0, int(high - low).bit_length() - 8)
        low, high = low // step, high // step
        np.floor(bands / step, out=bands)
    bands -= low
    bands /= (high - low) or 1
    # An extreme value stays distinct, but cannot outweigh the rest of the picture.
    bands.clip(-1, 2, out=bands)
    if alpha:
        unit[:, -1] /= peak(colors.dtype)
    # Grey is expanded so that it counts as much as the same picture in RGB.
    return expand_grey(premultiply(unit, alpha), alpha)
