"""Colour quantisation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._validation.parameters import as_count, as_flag, as_n_threads, check_seed
from ._codebook import Encoder, Indices, count_uses, fit_codebook
from ._colors import (
    Colors,
    add_channels,
    all_opaque,
    as_bytes,
    has_alpha,
    is_grey,
    is_transparent,
    psnr,
)
from ._distinct import UniqueItems
from ._dither import diffuse_errors
from ._pillow import File, indexed_image, save_indexed
from ._read import read_pixels

if TYPE_CHECKING:
    from PIL.Image import Image

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class QuantizedImage:
    """An image as a palette and an index for each pixel. `quantize` makes one.

    Attributes
    ----------
    palette : ndarray of shape (n_colors, n_channels)
        Commonest first, in the image's own type: uint8, uint16 or floats.
    indices : ndarray of shape (height, width)
        Each pixel's entry: without dithering the nearest, and of several the first. uint8 for up
        to 256 entries.
    counts : ndarray of shape (n_colors,)
        The pixels of each entry.
    psnr : float
        The peak signal-to-noise ratio in decibels; infinite if nothing was lost.
    shape : tuple of int
        The shape of `to_array()`.
    """

    palette: Colors
    indices: Indices
    counts: NDArray[np.intp]
    psnr: float
    shape: Shape

    @property
    def hex(self) -> list[str]:
        """The palette as "#rrggbb", or as "#rrggbbaa" if it has alpha."""
        entries = as_bytes(add_channels(self.palette, rgb=True, alpha=False))
        return [f"#{entry.tobytes().hex()}" for entry in entries]

    def to_array(self) -> Colors:
        """Paint each pixel with its entry of the palette."""
        return self.palette.take(self.indices, axis=0).reshape(self.shape)

    def to_pillow(self) -> "Image":
        """Make a Pillow image of mode "P", which has at most 256 colours of 8 bits a channel."""
        return indexed_image(self.palette, self.indices)

    def save(self, file: File, format: str | None = None) -> None:
        """Write an indexed PNG or GIF, which has at most 256 colours of 8 bits a channel.

        GIF has no partial transparency: it is rounded to none or full, with a warning.

        Parameters
        ----------
        file : path or binary file
        format : {"png", "gif"}, default=None
            None goes by the path's suffix.
        """
        save_indexed(self.palette, self.indices, file, format)

    def apply(
        self, image: Any, *, dither: bool = False, n_threads: int | None = None
    ) -> "QuantizedImage":
        """Paint another image with this palette.

        Parameters
        ----------
        image : array-like, Pillow image or path
            Its size, type and channels may differ from the first image's. It may have
            transparency only if the palette has.
        dither : bool, default=False
        n_threads : int, default=None

        Returns
        -------
        quantized : QuantizedImage
            Its palette is this one in this order, so its `counts` may be unsorted, or 0.
        """
        as_flag("dither", dither)
        as_n_threads(n_threads)
        pixels, _ = read_pixels(image)
        _check_transparency(pixels, self.palette)
        pixels = _with_channels_of(pixels, self.palette)
        palette = _with_channels_of(self.palette, pixels)
        encoder, shape = Encoder(palette[:, None], n_threads), pixels.shape[:2] + self.shape[2:]
        if dither:
            result = _dithered(pixels, palette, encoder, shape)
        else:
            colors = _distinct_colors(pixels)
            result = _undithered(palette, colors, encoder.encode(colors.items), shape)
        return replace(result, palette=self.palette.copy())

    def __repr__(self) -> str:
        height, width = self.indices.shape
        return (
            f"<QuantizedImage: {width} x {height} pixels, {len(self.palette)} colours, "
            f"PSNR {self.psnr:.1f} dB>"
        )


def quantize(
    image: Any,
    n_colors: int,
    *,
    dither: bool = False,
    random_state: Any = None,
    n_threads: int | None = None,
) -> QuantizedImage:
    """Reduce an image to a few colours, by k-means on its distinct colours and their counts.

    Parameters
    ----------
    image : array-like, Pillow image or path
        An array has shape (height, width) or (height, width, channels): grey, grey and alpha, RGB
        or RGBA. It holds uint8, uint16, booleans, floats in 0..1, or other integers in 0..255.
    n_colors : int
        The most entries of the palette. An image with no more colours than this loses nothing.
        Fully transparent pixels share one entry, which is all zeros.
    dither : bool, default=False
        Pass each pixel's error on to its neighbours (Floyd-Steinberg). It hides bands in smooth
        areas, and lowers the PSNR.
    random_state : int, RandomState, Generator or None, default=None
    n_threads : int, default=None

    Returns
    -------
    quantized : QuantizedImage

    Examples
    --------
    >>> from kmeans.image import quantize
    >>> quantized = quantize([[0, 4, 250], [2, 2, 254]], 2, random_state=0)
    >>> quantized.hex, quantized.to_array().tolist()
    (['#020202', '#fcfcfc'], [[2, 2, 252], [2, 2, 252]])
    """
    n_colors = as_count("n_colors", n_colors)
    check_seed(random_state)
    as_flag("dither", dither)
    as_n_threads(n_threads)
    pixels, shape = read_pixels(image)
    colors = _distinct_colors(pixels)
    codes, nearest = fit_codebook(colors, n_colors, "n_colors", random_state, n_threads)
    palette = codes[:, 0]
    if not dither:
        return _undithered(palette, colors, nearest, shape)
    result = _dithered(pixels, palette, Encoder(codes, n_threads), shape)
    order = np.argsort(-result.counts, kind="stable")
    indices = order.argsort().astype(result.indices.dtype)[result.indices]
    return replace(result, palette=palette[order], indices=indices, counts=result.counts[order])


def _undithered(
    palette: Colors, colors: UniqueItems, nearest: Indices, shape: Shape
) -> QuantizedImage:
    """Build the result from `nearest`, the palette index of each distinct colour."""
    counts = count_uses(nearest, len(palette), colors.counts)
    quality = psnr(colors.items[:, 0], palette[nearest], colors.counts)
    indices = colors.expand(nearest).reshape(shape[:2])
    return QuantizedImage(palette, indices, counts, quality, shape)


def _dithered(pixels: Colors, palette: Colors, encoder: Encoder, shape: Shape) -> QuantizedImage:
    indices = diffuse_errors(pixels, encoder)
    counts = count_uses(indices, len(palette), None)
    return QuantizedImage(palette, indices, counts, psnr(pixels, palette[indices]), shape)


def _distinct_colors(pixels: Colors) -> UniqueItems:
    return UniqueItems(pixels.reshape(-1, 1, pixels.shape[2]))


def _with_channels_of(colors: Colors, other: Colors) -> Colors:
    return add_channels(colors, rgb=not is_grey(other), alpha=has_alpha(other))


def _check_transparency(pixels: Colors, palette: Colors) -> None:
    hidden_pixels, hidden_entries = is_transparent(pixels), is_transparent(palette)
    if hidden_entries.all() and not hidden_pixels.all():
        raise ValueError("The image has visible pixels, and the palette has no visible entry.")
    if (hidden_pixels.any() and not hidden_entries.any()) or (
        not has_alpha(palette) and not all_opaque(pixels)
    ):
        raise ValueError(
            "The image has transparency that no entry of the palette can show. Take the palette "
            "from an image with such pixels, or put this one on a background first."
        )
