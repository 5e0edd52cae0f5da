"""Compression by vector quantisation of blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._float_mode import in_default_mode, methods_in_default_mode
from .._validation.parameters import as_count, as_n_threads, check_seed
from ._codebook import Indices, fit_codebook
from ._colors import Colors, psnr
from ._distinct import UniqueItems
from ._read import Alpha, read_pixels


@methods_in_default_mode
@dataclass(frozen=True, eq=False, repr=False)
class CompressedImage:
    """An image as a codebook of blocks and an index for each block. `compress` makes one.

    Attributes
    ----------
    codebook : ndarray of shape (n_codes, block_height, block_width, n_channels)
        Commonest first, in the image's own type: uint8, uint16 or floats.
    indices : ndarray of shape (blocks_down, blocks_across)
        Each block's nearest code.
    psnr : float
        The peak signal-to-noise ratio in decibels; infinite if nothing was lost.
    shape : tuple of int
        The shape of the image.
    """

    codebook: Colors
    indices: Indices
    psnr: float
    shape: tuple[int, ...]

    @property
    def bits_per_pixel(self) -> float:
        """The size of the codebook and the indices, each in the fewest whole bits, by pixel."""
        index_bits = (len(self.codebook) - 1).bit_length()
        n_bits = 8 * self.codebook.nbytes + index_bits * self.indices.size
        return n_bits / (self.shape[0] * self.shape[1])

    def decode(self) -> Colors:
        """Rebuild the image, as an array."""
        return _join_blocks(self.codebook[self.indices], self.shape)

    def __repr__(self) -> str:
        return (
            f"<CompressedImage: {self.shape[1]} x {self.shape[0]} pixels, {len(self.codebook)} "
            f"codes, {self.bits_per_pixel:.2f} bits a pixel, PSNR {self.psnr:.1f} dB>"
        )


@in_default_mode
def compress(
    image: Any,
    n_codes: int = 256,
    block: int | tuple[int, int] = 4,
    *,
    alpha: Alpha = "auto",
    random_state: Any = None,
    n_threads: int | None = None,
) -> CompressedImage:
    """Cut an image into blocks, and replace each by the nearest of a few that k-means finds.

    Parameters
    ----------
    image : array-like, Pillow image or path
        As for `quantize`. Where blocks overhang it, its last row and column are repeated.
    n_codes : int, default=256
        The most codes. An image with no more distinct blocks than this loses nothing. Fully
        transparent blocks share one code.
    block : int or (int, int), default=4
        The side of a block in pixels, or its height and width. It shrinks to fit a smaller image.
    alpha : bool or "auto", default="auto"
        As for `quantize`.
    random_state : int, RandomState, Generator or None, default=None
    n_threads : int, default=None

    Returns
    -------
    compressed : CompressedImage

    Examples
    --------
    >>> from kmeans.image import compress
    >>> compressed = compress([[0, 90, 2, 92], [200, 9, 200, 9]], 2, (1, 2), random_state=0)
    >>> compressed.decode().tolist(), compressed.bits_per_pixel
    ([[1, 91, 1, 91], [200, 9, 200, 9]], 4.5)
    """
    n_codes = as_count("n_codes", n_codes)
    sides = block if isinstance(block, tuple | list) and len(block) == 2 else (block, block)
    height, width = (as_count("block", side, alternative=", or a pair of them") for side in sides)
    check_seed(random_state)
    as_n_threads(n_threads)
    pixels, has_alpha, shape = read_pixels(image, alpha)
    grid = _split_blocks(pixels, min(height, shape[0]), min(width, shape[1]))
    blocks = UniqueItems(grid.reshape(grid.shape[0] * grid.shape[1], -1, pixels.shape[2]))
    codes, nearest = fit_codebook(blocks, has_alpha, n_codes, "n_codes", random_state, n_threads)
    codebook = codes.reshape(-1, *grid.shape[2:])
    indices = blocks.expand(nearest).reshape(grid.shape[:2])
    quality = psnr(pixels, _join_blocks(codebook[indices], pixels.shape), has_alpha)
    return CompressedImage(codebook, indices, quality, shape)


def _split_blocks(pixels: Colors, height: int, width: int) -> Colors:
    """Split pixels into a grid of blocks, of shape (down, across, height, width, channels)."""
    overhang = ((0, -pixels.shape[0] % height), (0, -pixels.shape[1] % width), (0, 0))
    padded = np.pad(pixels, overhang, mode="edge")
    return padded.reshape(len(padded) // height, height, -1, width, pixels.shape[2]).swapaxes(1, 2)


def _join_blocks(grid: Colors, shape: tuple[int, ...]) -> Colors:
    """Undo `_split_blocks`, and crop the result to `shape`."""
    down, across, height, width, _ = grid.shape
    padded = grid.swapaxes(1, 2).reshape(down * height, across * width, -1)
    return np.ascontiguousarray(padded[: shape[0], : shape[1]]).reshape(shape)
