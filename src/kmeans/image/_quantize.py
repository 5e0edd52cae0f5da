"""Colour quantisation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._float_mode import in_default_mode, methods_in_default_mode
from .._validation.parameters import as_count, as_flag, as_n_threads, check_seed
from ._codebook import Encoder, Indices, count_uses, fit_codebook
from ._colors import (
    Colors,
    add_alpha,
    all_opaque,
    as_rgb_bytes,
    expand_grey,
    is_transparent,
    n_bands,
    psnr,
)
from ._distinct import UniqueItems
from ._dither import diffuse_errors
from ._pillow import File, pillow_image, save_indexed
from ._read import Alpha, read_pixels

if TYPE_CHECKING:
    from PIL.Image import Image

Shape = tuple[int, ...]


@methods_in_default_mode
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
    has_alpha : bool
        Whether the last channel of the palette is alpha.
    """

    palette: Colors
    indices: Indices
    counts: NDArray[np.intp]
    psnr: float
    shape: Shape
    has_alpha: bool

    def __setstate__(self, state: dict[str, Any]) -> None:
        # In pickles of 0.2.0, a second or fourth channel is always alpha.
        vars(self).update({"has_alpha": state["palette"].shape[1] in (2, 4)} | state)

    @property
    def hex(self) -> list[str]:
        """The palette as "#rrggbb", or as "#rrggbbaa" if it has alpha."""
        entries = as_rgb_bytes(self.palette, self.has_alpha)
        return [f"#{entry.tobytes().hex()}" for entry in entries]

    def to_array(self) -> Colors:
        """Paint each pixel with its entry of the palette."""
        return self.palette.take(self.indices, axis=0).reshape(self.shape)

    def to_pillow(self) -> "Image":
        """Make a Pillow image with at most 256 colours of 8 bits a channel.

        Its mode is "P", or with partial transparency "RGBA", which Pillow can also save as GIF.
        """
        return pillow_image(self.palette, self.has_alpha, self.indices)

    def save(self, file: File, format: str | None = None) -> None:
        """Write an indexed PNG or GIF, which has at most 256 colours of 8 bits a channel.

        GIF has no partial transparency: it is rounded to none or full, with a warning.

        Parameters
        ----------
        file : path or binary file
        format : {"png", "gif"}, default=None
            None goes by the path's suffix.
        """
        save_indexed(self.palette, self.has_alpha, self.indices, file, format)

    def apply(
        self,
        image: Any,
        *,
        alpha: Alpha = "auto",
        dither: bool = False,
        n_threads: int | None = None,
    ) -> "QuantizedImage":
        """Paint another image with this palette.

        Parameters
        ----------
        image : array-like, Pillow image or path
            Its size, type and channels may differ from the first image's. It may have
            transparency only if the palette has.
        alpha : bool or "auto", default="auto"
            As for `quantize`, but "auto" reads an array like the first if it has as many channels.
        dither : bool, default=False
        n_threads : int, default=None

        Returns
        -------
        quantized : QuantizedImage
            Its palette is this one in this order, so its `counts` may be unsorted, or 0.
        """
        as_flag("dither", dither)
        as_n_threads(n_threads)
        pixels, has_alpha, _ = read_pixels(image, alpha, (self.palette.shape[1], self.has_alpha))
        _check_transparency(pixels, has_alpha, self.palette, self.has_alpha)
        pixels, palette = _match_channels(pixels, has_alpha, self.palette, self.has_alpha)
        has_alpha, shape = has_alpha or self.has_alpha, pixels.shape[:2] + self.shape[2:]
        encoder = Encoder(palette[:, None], has_alpha, n_threads)
        if dither:
            result = _dithered(pixels, palette, encoder, shape)
        else:
            colors = _distinct_colors(pixels)
            result = _undithered(palette, has_alpha, colors, encoder.encode(colors.items), shape)
        return replace(result, palette=self.palette.copy(), has_alpha=self.has_alpha)

    def __repr__(self) -> str:
        height, width = self.indices.shape
        return (
            f"<QuantizedImage: {width} x {height} pixels, {len(self.palette)} colours, "
            f"PSNR {self.psnr:.1f} dB>"
        )


@in_default_mode
def quantize(
    image: Any,
    n_colors: int,
    *,
    alpha: Alpha = "auto",
    dither: bool = False,
    random_state: Any = None,
    n_threads: int | None = None,
) -> QuantizedImage:
    """Reduce an image to a few colours, by k-means on its distinct colours and their counts.

    Parameters
    ----------
    image : array-like, Pillow image or path
        An array has shape (height, width) or (height, width, channels). It holds uint8, uint16,
        booleans, floats in 0..1, or other integers in 0..255.
    n_colors : int
        The most entries of the palette. An image with no more colours than this loses nothing.
        Fully transparent pixels share one entry, which is all zeros.
    alpha : bool or "auto", default="auto"
        Whether the last channel is alpha. With False, any number of bands is taken. "auto" goes by
        the mode of a file or Pillow image, and takes an array for grey, RGB or RGBA. It refuses
        two channels, four of 16-bit integers, and more than four.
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
    pixels, has_alpha, shape = read_pixels(image, alpha)
    colors = _distinct_colors(pixels)
    codes, nearest = fit_codebook(colors, has_alpha, n_colors, "n_colors", random_state, n_threads)
    palette = codes[:, 0]
    if not dither:
        return _undithered(palette, has_alpha, colors, nearest, shape)
    result = _dithered(pixels, palette, Encoder(codes, has_alpha, n_threads), shape)
    order = np.argsort(-result.counts, kind="stable")
    indices = order.argsort().astype(result.indices.dtype)[result.indices]
    return replace(result, palette=palette[order], indices=indices, counts=result.counts[order])


def _undithered(
    palette: Colors, alpha: bool, colors: UniqueItems, nearest: Indices, shape: Shape
) -> QuantizedImage:
    """Build the result from `nearest`, the palette index of each distinct colour."""
    counts = count_uses(nearest, len(palette), colors.counts)
    quality = psnr(colors.items[:, 0], palette[nearest], alpha, colors.counts)
    indices = colors.expand(nearest).reshape(shape[:2])
    return QuantizedImage(palette, indices, counts, quality, shape, alpha)


def _dithered(pixels: Colors, palette: Colors, encoder: Encoder, shape: Shape) -> QuantizedImage:
    indices = diffuse_errors(pixels, encoder)
    counts = count_uses(indices, len(palette), None)
    quality = psnr(pixels, palette[indices], encoder.alpha)
    return QuantizedImage(palette, indices, counts, quality, shape, encoder.alpha)


def _distinct_colors(pixels: Colors) -> UniqueItems:
    return UniqueItems(pixels.reshape(-1, 1, pixels.shape[2]))


def _match_channels(
    pixels: Colors, alpha: bool, palette: Colors, palette_alpha: bool
) -> tuple[Colors, Colors]:
    """Return the pixels and the palette, each with the channels that only the other has."""
    own, wanted = n_bands(pixels, alpha), n_bands(palette, palette_alpha)
    if {own, wanted} == {1, 3}:
        pixels, palette = expand_grey(pixels, alpha), expand_grey(palette, palette_alpha)
    elif own != wanted:
        raise ValueError(
            f"The image has {own} bands and the palette {wanted}, not counting alpha. Pass an "
            "image with the palette's bands."
        )
    if alpha == palette_alpha:
        return pixels, palette
    return (pixels, add_alpha(palette)) if alpha else (add_alpha(pixels), palette)


def _check_transparency(pixels: Colors, alpha: bool, palette: Colors, palette_alpha: bool) -> None:
    hidden_pixels = is_transparent(pixels, alpha)
    hidden_entries = is_transparent(palette, palette_alpha)
    if hidden_entries.all() and not hidden_pixels.all():
        raise ValueError("The image has visible pixels, and the palette has no visible entry.")
    if (hidden_pixels.any() and not hidden_entries.any()) or (
        not palette_alpha and not all_opaque(pixels, alpha)
    ):
        raise ValueError(
            "The image has transparency that no entry of the palette can show. Take the palette "
            "from an image with such pixels, or put this one on a background first."
        )
