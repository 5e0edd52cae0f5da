"""Segments a table of patients, as one would customers: scale, cluster, and profile.

The data is the diabetes study of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn
ships it.
"""

import matplotlib.pyplot as plt
from _show import show
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import StandardScaler

from kmeans import KMeans, describe, plot

NAMES = {
    "bp": "blood pressure",
    "s1": "cholesterol",
    "s3": "HDL",
    "s5": "log triglycerides",
    "s6": "glucose",
    "target": "progression",
}
MEASURES = ["age", "bmi", "blood pressure", "cholesterol", "HDL", "log triglycerides", "glucose"]


def main() -> Figure:
    patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns=NAMES)
    # Unscaled, cholesterol would count for far more than triglycerides, by its units alone.
    scaled = StandardScaler().fit_transform(patients[MEASURES])
    model = KMeans(4, n_init=10, random_state=0).fit(scaled)

    # In the table's own units, and with the disease's progression, which the model never saw.
    columns = [*MEASURES, "progression"]
    description = describe(patients[columns], model.labels_)
    print(description)

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    plot.clusters(model, scaled, ax=left)
    left.set_title(f"{len(patients)} patients in 4 segments")
    effects = description.contrasts().pivot(index="column", columns="cluster", values="effect")
    profile = description.to_frame()
    image = right.imshow(effects.loc[columns], cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto")
    for row, column in enumerate(columns):
        for segment, mean in enumerate(profile[column]):
            right.text(segment, row, f"{mean:.1f}", ha="center", va="center")
    right.set_xticks(profile["cluster"], [f"{j} ({s:.0%})" for j, s in profile["share"].items()])
    right.set_yticks(range(len(columns)), columns)
    right.set(title="Their means", xlabel="segment (share)")
    figure.colorbar(image, label="standard deviations from the others")
    return figure


if __name__ == "__main__":
    show(main())
