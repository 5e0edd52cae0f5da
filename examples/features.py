"""Gives a linear classifier the distances to k centres as features, in place of the pixels.

The data is the handwritten digits of Alpaydin and Kaynak, as scikit-learn ships them.
"""

import matplotlib.pyplot as plt
from _show import show
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kmeans import KMeans

KS = [10, 20, 50, 100, 200]


def main() -> Figure:
    X, y = load_digits(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def error(*first_steps: KMeans) -> float:
        """Inside the pipeline, the centres never see the fold that tests them."""
        pipeline = make_pipeline(*first_steps, StandardScaler(), RidgeClassifier(alpha=0.1))
        return 1 - cross_val_score(pipeline, X, y, cv=folds).mean()

    baseline = error()
    errors = [error(KMeans(k, random_state=0)) for k in KS]
    print(f"{X.shape[1]:3} pixels:    {baseline:5.1%} wrong")
    for k, wrong in zip(KS, errors, strict=True):
        print(f"{k:3} distances: {wrong:5.1%} wrong")

    figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    ax.axhline(baseline, color="grey", linestyle="dashed", label="on the 64 pixels")
    ax.plot(KS, errors, marker="o", label="on the distances to k centres")
    ax.set(xscale="log", xlabel="k", ylabel="digits misread, over 5 folds", ylim=(0, None))
    ax.set_xticks(KS, map(str, KS))
    ax.minorticks_off()
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.set_title("One linear classifier, on two kinds of feature")
    ax.legend(frameon=False)
    return figure


if __name__ == "__main__":
    show(main())
