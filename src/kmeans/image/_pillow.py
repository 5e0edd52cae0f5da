"""Decoding of images and writing of indexed files, through Pillow."""

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._validation.parameters import as_option
from .._validation.warn import warn
from ._colors import Colors, add_channels, all_opaque, as_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

File = str | os.PathLike[str] | IO[bytes]

MAX_INDEXED_COLORS = 256

# Their further frames are previews or layers. Many cameras write MPO and call it JPEG.
_STILL_FORMATS = ("MPO", "PSD")


def _pillow() -> ModuleType:
    try:
        import PIL.Image
        import PIL.ImageOps
    except ImportError as error:
        raise ImportError(
            "Reading and writing image files needs Pillow, which comes with the extra 'image': "
            "pip install 'kmeans-core[image]'"
        ) from error
    return PIL


def is_pillow_image(image: object) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(image, module.Image)


def decode_file(path: str | os.PathLike[str]) -> Colors:
    with _pillow().Image.open(path) as picture:
        return decode(picture)


def decode(picture: "Image") -> Colors:
    """Return the pixels in their EXIF orientation, with any transparency as an alpha channel."""
    if getattr(picture, "is_animated", False) and picture.format not in _STILL_FORMATS:
        raise ValueError(
            "The image is an animation, or has several pages. Pass one frame: open it with Pillow, "
            "call seek(frame), and pass its copy()."
        )
    upright = _pillow().ImageOps.exif_transpose(picture)
    if upright.mode == "F":
        return np.asarray(upright)
    if upright.mode.startswith("I"):
        return _decode_16_bit_grey(upright)
    mode = "L" if upright.mode in ("1", "L", "LA", "La") else "RGB"
    return np.asarray(upright.convert(mode + "A" if upright.has_transparency_data else mode))


def _decode_16_bit_grey(picture: "Image") -> Colors:
    """Decode integer grey of more than 8 bits, which Pillow's conversions would clip at 255."""
    values = np.asarray(picture)
    grey = values.astype(np.uint16)
    if not np.array_equal(grey, values):
        raise ValueError(
            f"The image has 32-bit values from {values.min()} to {values.max()}, which do not fit "
            "in 16 bits. Pass an array of floats scaled to 0..1."
        )
    if "transparency" not in picture.info:
        return grey
    alpha = np.where(grey == picture.info["transparency"], 0, 65535).astype(np.uint16)
    return np.stack([grey, alpha], axis=-1)


def indexed_image(palette: Colors, indices: NDArray[Any]) -> "Image":
    if len(palette) > MAX_INDEXED_COLORS:
        raise ValueError(
            f"An indexed image holds at most {MAX_INDEXED_COLORS} colours, and this palette has "
            f"{len(palette)}. Ask for fewer, or use to_array()."
        )
    entries = as_bytes(add_channels(palette, rgb=True, alpha=True))
    picture: Image = _pillow().Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(entries[:, :3].tobytes())
    if not all_opaque(entries):
        picture.info["transparency"] = entries[:, 3].tobytes()
    return picture


def save_indexed(palette: Colors, indices: NDArray[Any], file: File, format: str | None) -> None:
    if format is None and isinstance(file, str | os.PathLike):
        format = Path(file).suffix[1:]
        if format.lower() not in ("png", "gif"):
            raise ValueError(f"An indexed image is saved as .png or .gif, not as {str(file)!r}.")
    format = format.lower() if isinstance(format, str) else format
    is_gif = as_option("format", format, ("png", "gif")) == "gif"
    picture = indexed_image(palette, indices)
    if is_gif and "transparency" in picture.info:
        picture = _with_one_transparent_entry(picture)
    # To optimise a GIF is to renumber its palette.
    picture.save(file, format, optimize=not is_gif)


def _with_one_transparent_entry(picture: "Image") -> "Image":
    """Merge the mostly transparent entries into one, which is all that GIF can store."""
    alpha = np.frombuffer(picture.info.pop("transparency"), np.uint8)
    if ((alpha > 0) & (alpha < 255)).any():
        warn(
            "GIF has no partial transparency, so each pixel became either opaque or fully "
            "transparent, whichever is nearer. PNG keeps it.",
            UserWarning,
        )
    transparent_index = int(alpha.argmin())
    if alpha[transparent_index] < 128:
        entries = np.arange(MAX_INDEXED_COLORS)
        entries[np.flatnonzero(alpha < 128)] = transparent_index
        picture = picture.point(entries.tolist())
        picture.info["transparency"] = transparent_index
    return picture
