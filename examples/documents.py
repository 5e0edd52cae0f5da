"""Finds topics among docstrings of Python's standard library, and names them by their top terms."""

import importlib
import inspect

import matplotlib.pyplot as plt
import numpy as np
from _show import show
from matplotlib.figure import Figure
from sklearn.feature_extraction.text import TfidfVectorizer

from kmeans import SphericalKMeans

MODULES = ["decimal", "logging", "mailbox", "tarfile", "threading"]
N_TOPICS, N_TERMS = 7, 5


def docstrings(module_name: str) -> list[str]:
    """Return the distinct docstrings of 10 words or more in a module's classes and functions."""
    members = [
        member
        for member in vars(importlib.import_module(module_name)).values()
        if getattr(member, "__module__", None) == module_name
    ]
    methods = [method for cls in filter(inspect.isclass, members) for method in vars(cls).values()]
    texts = {item.__doc__ or "" for item in filter(callable, members + methods)}
    return sorted(text for text in texts if len(text.split()) >= 10)


def main() -> Figure:
    texts, sources = zip(*((text, m) for m in MODULES for text in docstrings(m)), strict=True)
    vectorizer = TfidfVectorizer(
        stop_words="english",
        token_pattern=r"\b[a-z]{3,}\b(?!')",
        min_df=3,
        max_df=0.2,
        sublinear_tf=True,
    )
    X = vectorizer.fit_transform(texts)  # sparse, and it stays so
    model = SphericalKMeans(N_TOPICS, n_init=10, random_state=0).fit(X)

    # A centre is a mean document, so its largest entries are the cluster's top terms.
    terms = vectorizer.get_feature_names_out()
    topics = [", ".join(terms[np.argsort(-center)[:N_TERMS]]) for center in model.cluster_centers_]
    counts = np.zeros((N_TOPICS, len(MODULES)), int)
    np.add.at(counts, (model.labels_, [MODULES.index(source) for source in sources]), 1)
    print(f"{X.shape[0]} docstrings, {X.shape[1]} terms")
    for topic, count in zip(topics, counts, strict=True):
        source = f"{count.max() / count.sum():4.0%} from {MODULES[count.argmax()]}"
        print(f"{count.sum():4} docstrings, {source:20} {topic}")
    print(f"{counts.max(axis=1).sum() / len(texts):.0%} are from their cluster's main module.")

    figure, ax = plt.subplots(figsize=(9, 3.8), layout="constrained")
    order = np.argsort(counts.argmax(axis=1), kind="stable")
    for module, width, end in zip(MODULES, counts[order].T, counts[order].cumsum(1).T, strict=True):
        ax.barh(range(N_TOPICS), width, left=end - width, label=module)
    ax.set_yticks(range(N_TOPICS), [topics[j] for j in order])
    ax.invert_yaxis()
    ax.set(title="Each cluster's top terms, and where its texts came from", xlabel="docstrings")
    figure.legend(title="module", loc="outside right center", frameon=False)
    return figure


if __name__ == "__main__":
    show(main())
