"""Clusters the pixels of a photograph, with this library and with scikit-learn."""

import time

import numpy as np
import sklearn.cluster
from sklearn.datasets import load_sample_image

import kmeans

N_COLORS = 64


def main() -> None:
    pixels = load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32)
    print(f"{len(pixels):,} pixels of a photograph, in {N_COLORS} colours\n")
    seconds, models = {}, {}
    for name, library in {"kmeans": kmeans, "scikit-learn": sklearn.cluster}.items():
        start_time = time.perf_counter()
        models[name] = library.KMeans(N_COLORS, random_state=0).fit(pixels)
        seconds[name] = time.perf_counter() - start_time
        print(f"{name:14}{seconds[name]:7.3f} s   inertia {models[name].inertia_:,.0f}")
    print(f"\nscikit-learn took {seconds['scikit-learn'] / seconds['kmeans']:.1f} times as long.")

    model = models["kmeans"]
    print("\nThe commonest colours:")
    for j in np.argsort(-model.cluster_sizes_)[:5]:
        color = model.cluster_centers_[j].round().astype(np.uint8).tobytes().hex()
        print(f"  #{color}  {model.cluster_sizes_[j] / len(pixels):5.1%}")


if __name__ == "__main__":
    main()
