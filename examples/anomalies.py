"""Learns what benign tumours look like, and flags those that lie far from every centre.

The data is the Wisconsin diagnostic breast cancer set of Wolberg, Street and Mangasarian, as
scikit-learn ships it.
"""

import matplotlib.pyplot as plt
import numpy as np
from _show import show
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kmeans import KMeans

FALSE_POSITIVE_RATE = 0.1


def main() -> Figure:
    X, is_benign = load_breast_cancer(return_X_y=True)
    malignant = X[is_benign == 0]
    train, calibrate, benign = np.array_split(
        np.random.default_rng(0).permutation(X[is_benign == 1]), 3
    )
    detector = make_pipeline(StandardScaler(), KMeans(4, n_init=10, random_state=0)).fit(train)

    # The centres sit close to their own training rows, so other rows must set the threshold.
    threshold = np.quantile(-detector.score_samples(calibrate), 1 - FALSE_POSITIVE_RATE)
    distances = {
        "benign": -detector.score_samples(benign),
        "malignant": -detector.score_samples(malignant),
    }
    for name, values in distances.items():
        print(f"Flagged {np.mean(values > threshold):.0%} of {len(values)} {name} tumours.")
    everything = np.concatenate(list(distances.values()))
    area = roc_auc_score(np.arange(len(everything)) >= len(benign), everything)
    print(f"The area under the ROC curve is {area:.2f}.")

    figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    bins = np.geomspace(everything.min(), everything.max(), 40)
    for name, values in distances.items():
        ax.hist(values, bins, histtype="stepfilled", alpha=0.6, edgecolor="0.3", label=name)
    ax.axvline(threshold, color="black", linestyle="dashed", label="threshold")
    ax.set(xscale="log", xlabel="distance to the nearest centre", ylabel="tumours")
    ax.set_xticks([2, 5, 10, 20, 50], ["2", "5", "10", "20", "50"])
    ax.minorticks_off()
    ax.locator_params(axis="y", integer=True)
    ax.set_title("New tumours, scored by a model of benign ones")
    ax.legend(frameon=False)
    return figure


if __name__ == "__main__":
    show(main())
