"""Colour quantisation, segmentation and compression of images.

Arrays need only NumPy. Files and Pillow images need Pillow.
"""

from ._compress import CompressedImage, compress
from ._quantize import QuantizedImage, quantize
from ._segment import SegmentedImage, segment

__all__ = ["CompressedImage", "QuantizedImage", "SegmentedImage", "compress", "quantize", "segment"]

# Pickles name the public path, so that modules can move.
CompressedImage.__module__ = QuantizedImage.__module__ = SegmentedImage.__module__ = __name__
