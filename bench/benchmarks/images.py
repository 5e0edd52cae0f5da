"""Quantisation, segmentation and compression of photographs."""

import numpy as np
from sklearn.datasets import load_sample_image

from kmeans.image import compress, quantize, segment

from . import data

IMAGES = {
    "china": lambda: load_sample_image("china.jpg"),
    "flower": lambda: load_sample_image("flower.jpg"),
    "floats": lambda: load_sample_image("china.jpg") / 255,
    # Nearly every colour is distinct, so counting them saves nothing.
    "noise": lambda: (256 * data.uniform(500 * 500, 3)).astype(np.uint8).reshape(500, 500, 3),
}


class Quantize:
    param_names = ("image", "n_colors", "dither")
    params = (list(IMAGES), [16, 256], [False, True])

    def setup(self, name: str, n_colors: int, dither: bool) -> None:
        image = IMAGES[name]()
        self.call = lambda: quantize(image, n_colors, dither=dither, random_state=0)

    def time_quantize(self, *params: object) -> None:
        self.call()

    def peakmem_quantize(self, *params: object) -> None:
        self.call()

    def track_psnr(self, *params: object) -> float:
        return self.call().psnr

    track_psnr.unit = "dB"


class Segment:
    param_names = ("n_segments",)
    params = ([8, 400],)

    def setup(self, n_segments: int) -> None:
        self.image = IMAGES["china"]()

    def time_segment(self, n_segments: int) -> None:
        segment(self.image, n_segments, random_state=0)


class Compress:
    param_names = ("block",)
    params = ([2, 4, 8],)

    def setup(self, block: int) -> None:
        image = IMAGES["china"]()
        self.call = lambda: compress(image, 256, block, random_state=0)

    def time_compress(self, block: int) -> None:
        self.call()

    def track_psnr(self, block: int) -> float:
        return self.call().psnr

    track_psnr.unit = "dB"
