"""Learns to read digits from 50 labels, by choosing the rows to label and propagating from them."""

import matplotlib.pyplot as plt
import numpy as np
from _show import show
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from kmeans import KMeans, propagate_labels

N_LABELS = 50


def main() -> Figure:
    digits = load_digits()
    X, X_test, y, y_test = train_test_split(digits.data / 5, digits.target, random_state=0)
    model = KMeans(N_LABELS, random_state=0).fit(X)
    representatives = model.representatives(X)[:, 0]

    partial_labels = np.full_like(y, -1)
    partial_labels[representatives] = y[representatives]  # Only these rows need labels.
    propagated = propagate_labels(model, X, partial_labels, fraction=0.8)

    trials = {
        f"{N_LABELS} random rows": (np.arange(N_LABELS), y),
        f"{N_LABELS} representatives": (representatives, y),
        "their labels, propagated": (np.flatnonzero(propagated >= 0), propagated),
        f"all {len(y):,} labels": (np.arange(len(y)), y),
    }
    for name, (rows, labels) in trials.items():
        classifier = LogisticRegression(max_iter=1000).fit(X[rows], labels[rows])
        print(f"{name:28}{classifier.score(X_test, y_test):6.1%} right")

    figure, axes = plt.subplots(5, N_LABELS // 5, figsize=(7, 3.9), layout="constrained")
    for ax, row in zip(axes.flat, representatives[y[representatives].argsort()], strict=True):
        ax.imshow(X[row].reshape(8, 8), cmap="binary")
        ax.set_axis_off()
    figure.suptitle(f"The {N_LABELS} digits nearest the centres")
    return figure


if __name__ == "__main__":
    show(main())
