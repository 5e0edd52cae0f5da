"""Decoding of images and writing of indexed files, through Pillow."""

import os
import struct
import sys
from pathlib import Path
from types import ModuleType
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._validation.parameters import as_option
from .._validation.warn import warn
from ._colors import Colors, all_opaque, as_rgb_bytes, peak

if TYPE_CHECKING:
    from PIL.Image import Image

File = str | os.PathLike[str] | IO[bytes]

MAX_INDEXED_COLORS = 256

# Their further frames are previews or layers. Many cameras write MPO and call it JPEG.
_STILL_FORMATS = ("MPO", "PSD")

# Pillow may open a 16-bit file of these formats in its 32-bit mode, "I".
_16_BIT_FORMATS = ("PNG", "PPM")

# Pillow keeps the high byte of 16-bit colour. In the other byte order, that is the low byte.
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}

_TIFF_BITS_PER_SAMPLE, _TIFF_PLANAR_CONFIGURATION = 258, 284

# For each EXIF orientation, the Pillow transposition that makes the picture upright.
_TRANSPOSITIONS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def _pillow() -> ModuleType:
    try:
        import PIL.ExifTags
        import PIL.Image
    except ImportError as error:
        raise ImportError("Image files need Pillow: pip install pillow") from error
    return PIL


def is_pillow_image(image: object) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(image, module.Image)


def decode_file(path: str | os.PathLike[str]) -> Colors:
    with _pillow().Image.open(path) as picture:
        if not _has_deep_color(picture):
            return decode(picture)
        layout, _, order = _raw_mode(picture.tile[0]).partition(";16")
        is_planar = getattr(picture, "tag_v2", {}).get(_TIFF_PLANAR_CONFIGURATION) == 2
        key = picture.info.get("transparency")
        is_supported = picture.format in ("PNG", "TIFF") and not is_planar
        if not is_supported or layout not in ("RGB", "RGBA", "RGBX", "LA"):
            raise ValueError(
                f"Pillow reads only 8 bits a channel of this {picture.format} file, which has "
                "more. Pass an array from another reader, or Image.open(path) to accept 8 bits."
            )
    if layout == "LA":  # Its four bytes a pixel pass through RGBA unchanged.
        return _decode_as(path, "RGBA").view(">u2").astype(np.uint16)
    high, low = (_decode_as(path, f"{layout};16{o}") for o in (order, _OTHER_BYTE_ORDER[order]))
    pixels: NDArray[np.uint16] = high.astype(np.uint16) << 8 | low
    if key is None:
        return pixels
    return np.dstack([pixels, (pixels != key).any(axis=-1) * np.uint16(65535)])


def _raw_mode(tile: Any) -> str:
    """Return Pillow's name for the layout of a tile's bytes, if its decoder takes one."""
    return str(tile[3][0] if isinstance(tile[3], tuple) and tile[3] else tile[3])


def _has_deep_color(picture: Any) -> bool:
    """Tell whether a file that is not yet loaded has more bits a channel than Pillow's mode."""
    if picture.mode.startswith(("I", "F")) or not picture.tile:
        return False
    if picture.format == "TIFF":
        return bool(np.max(picture.tag_v2.get(_TIFF_BITS_PER_SAMPLE, 1)) > 8)
    decoder, _, _, arguments = picture.tile[0]
    if decoder in ("ppm", "ppm_plain") and picture.mode == "RGB":
        return bool(arguments[-1] > 255)
    return decoder == "SGI16" or _raw_mode(picture.tile[0]).endswith(";16B")


def _decode_as(path: str | os.PathLike[str], raw_mode: str) -> NDArray[Any]:
    """Decode a file as if its bytes had another layout of the same size, and no colour key."""
    with _pillow().Image.open(path) as picture:
        picture.info.pop("transparency", None)
        for index, tile in enumerate(picture.tile):
            arguments = (raw_mode, *tile[3][1:]) if isinstance(tile[3], tuple) else raw_mode
            fields = (*tile[:3], arguments)  # Newer Pillows want their own named tuple.
            picture.tile[index] = tile._make(fields) if hasattr(tile, "_make") else fields
        return decode(picture)


def decode(picture: "Image") -> Colors:
    """Return the pixels in their EXIF orientation, with any transparency as an alpha channel."""
    if getattr(picture, "is_animated", False) and picture.format not in _STILL_FORMATS:
        raise ValueError(
            "The image is an animation, or has several pages. Pass one frame: open it with Pillow, "
            "call seek(frame), and pass its copy()."
        )
    upright = _upright(_with_scaled_key(picture))
    if upright.mode == "F":
        return np.asarray(upright)
    if upright.mode.startswith("I"):
        return _decode_integer_grey(
            upright, picture.mode != "I" or picture.format in _16_BIT_FORMATS
        )
    mode = "L" if upright.mode in ("1", "L", "LA", "La") else "RGB"
    return np.asarray(upright.convert(mode + "A" if upright.has_transparency_data else mode))


def _with_scaled_key(picture: "Image") -> "Image":
    """Bring a PNG's transparent colour to 8 bits, where Pillow does so only for the pixels."""
    key = picture.info.get("transparency")
    if key is None or picture.mode not in ("L", "RGB"):
        return picture
    tiles = getattr(picture, "tile", None)  # They tell the file's depth, until it is loaded.
    raw_mode = tiles[0][3] if tiles else None
    if isinstance(key, tuple) and (raw_mode == "RGB;16B" or max(key) > 255):
        key = tuple(value >> 8 for value in key)
    elif raw_mode in ("L;2", "L;4") and key <= (white := 2 ** int(raw_mode[-1]) - 1):
        key *= 255 // white
    else:
        return picture
    picture = picture.copy()
    picture.info["transparency"] = key
    return picture


def _upright(picture: "Image") -> "Image":
    """Turn the picture as its EXIF data says, if that can be read.

    Pillow's `exif_transpose` also rewrites the data, which fails if any other tag is damaged.
    """
    picture.load()  # This already turns a TIFF, and drops its tag.
    try:
        orientation = picture.getexif().get(_pillow().ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, TypeError, OSError, struct.error):
        return picture
    name = _TRANSPOSITIONS.get(orientation)
    return picture.transpose(_pillow().Image.Transpose[name]) if name else picture


def _decode_integer_grey(picture: "Image", is_16_bit: bool) -> Colors:
    """Decode wide integers, which Pillow's conversions would clip at 255.

    Mode "I" has no white of its own. Like an array of int32, it is 8-bit if its values fit.
    """
    values = np.asarray(picture)
    grey = values.astype(np.uint16 if is_16_bit or values.max(initial=0) > 255 else np.uint8)
    if not np.array_equal(grey, values):
        raise ValueError(
            f"The image has 32-bit values from {values.min()} to {values.max()}, which do not fit "
            "in 16 bits. Pass an array of floats scaled to 0..1."
        )
    if "transparency" not in picture.info:
        return grey
    alpha = np.where(grey == picture.info["transparency"], 0, peak(grey.dtype)).astype(grey.dtype)
    return np.stack([grey, alpha], axis=-1)


def pillow_image(palette: Colors, alpha: bool, indices: NDArray[Any]) -> "Image":
    """Return an image that Pillow can save with its transparency, both as PNG and as GIF."""
    picture = _indexed_image(palette, alpha, indices)
    if "transparency" not in picture.info:
        return picture
    # Of an indexed image, Pillow's GIF writer takes no transparency but that of a single entry.
    if picture.info["transparency"].strip(b"\xff") == b"\0":
        picture.info["transparency"] = picture.info["transparency"].index(0)
        return picture
    return picture.convert("RGBA")


def _indexed_image(palette: Colors, alpha: bool, indices: NDArray[Any]) -> "Image":
    if len(palette) > MAX_INDEXED_COLORS:
        raise ValueError(
            f"An indexed image holds at most {MAX_INDEXED_COLORS} colours, and this palette has "
            f"{len(palette)}. Ask for fewer, or use to_array()."
        )
    entries = as_rgb_bytes(palette, alpha)
    picture: Image = _pillow().Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(entries[:, :3].tobytes())
    if not all_opaque(entries, alpha):
        picture.info["transparency"] = entries[:, 3].tobytes()
    return picture


def save_indexed(
    palette: Colors, alpha: bool, indices: NDArray[Any], file: File, format: str | None
) -> None:
    if format is None and isinstance(file, str | os.PathLike):
        format = Path(file).suffix[1:]
        if format.lower() not in ("png", "gif"):
            raise ValueError(f"An indexed image is saved as .png or .gif, not as {str(file)!r}.")
    format = format.lower() if isinstance(format, str) else format
    is_gif = as_option("format", format, ("png", "gif")) == "gif"
    picture = _indexed_image(palette, alpha, indices)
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
