"""Reduces a photograph to a few colours, and divides it into segments.

The photograph ships with scikit-learn. It is by danielbuechele on Flickr, under CC BY 2.0.
With a path as its argument, the script saves its picture there.
"""

import matplotlib.pyplot as plt
import numpy as np
from _show import show
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_image

from kmeans.image import quantize, segment

N_COLORS = 8
N_SEGMENTS = 60


def main() -> Figure:
    photo = load_sample_image("china.jpg")
    plain = quantize(photo, N_COLORS, random_state=0)
    dithered = plain.apply(photo, dither=True)
    segmented = segment(photo, N_SEGMENTS, random_state=0)

    n_distinct = len(np.unique(photo.reshape(-1, 3), axis=0))
    print(f"{n_distinct:,} colours reduced to {N_COLORS}, at a PSNR of {plain.psnr:.1f} dB:")
    for color, count in zip(plain.hex, plain.counts, strict=True):
        print(f"  {color}  {count / plain.indices.size:5.1%}")
    print(f"{N_SEGMENTS} segments of {segmented.counts[-1]:,} to {segmented.counts[0]:,} pixels")

    panels = {
        f"The photograph: {n_distinct:,} colours": photo,
        f"{N_COLORS} colours": plain.to_array(),
        f"{N_COLORS} colours, dithered": dithered.to_array(),
        f"{N_SEGMENTS} segments, each in its mean colour": segmented.to_array(),
    }
    figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
    for ax, (title, image) in zip(axes.flat, panels.items(), strict=True):
        ax.imshow(image)
        ax.set_title(title)
        ax.set_axis_off()
    return figure


if __name__ == "__main__":
    show(main())
