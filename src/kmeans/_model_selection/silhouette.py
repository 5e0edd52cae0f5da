"""The silhouette method, which takes the greatest mean silhouette if it exceeds that of noise."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._analysis.silhouette import Estimate, mean_silhouette
from .._data.view import DataView
from .._distances.metric import Metric
from .._estimators.kmeans import KMeans
from .fits import KSearch
from .noise import UniformBox, classical_mds
from .result import KScores

_MARGIN = 0.05  # The best silhouette must exceed that of every draw of noise by this much.
_NOISE_DRAWS, _NOISE_ROWS = 3, 2000
_MDS_ROWS = 600  # Classical MDS takes time cubic in the rows, so it gets fewer.


def _score(search: KSearch, view: DataView, metric: Metric, model: Any) -> Estimate:
    """Estimate a model's mean silhouette without its outliers, or NaN if it is not defined."""
    labels, weights = np.asarray(model.labels_, np.intp), view.weights_or_ones
    rows = np.flatnonzero((labels >= 0) & (weights > 0))
    if not 1 < np.count_nonzero(np.bincount(labels[rows])) < max(len(rows), weights.sum()):
        return Estimate(math.nan, math.nan)
    if len(rows) < len(labels):
        view, labels = view.subset(rows), labels[rows]
    n_threads = search.fitter.n_threads
    return mean_silhouette(view, labels, metric, search.sample_size, search.rng, n_threads)


def _noise_score(search: KSearch, prepared: DataView, k: int) -> float:
    """Return the best mean silhouette of k clusters in a few draws of uniform noise."""
    fitter, metric, n_threads = search.fitter, search.fitter.metric, search.fitter.n_threads
    is_wide = fitter.view.is_sparse and fitter.view.shape[1] > _MDS_ROWS
    needs_mds = is_wide or metric.is_external or metric.kind == "haversine"
    rows, weights = fitter.sample(max(_MDS_ROWS if needs_mds else _NOISE_ROWS, 4 * k), search.rng)
    if needs_mds:
        # The rows get coordinates from their distances, which may behave as lengths or as squares.
        sample = prepared.select(rows, None)
        distances = metric.distances(sample, sample, n_threads)
        fitter = replace(fitter, estimator=KMeans(random_state=0, n_threads=n_threads or None))
        references = [
            (UniformBox(classical_mds(squared), use_pca=False), Metric(kind))
            for kind, squared in (("euclidean", distances**2), ("sqeuclidean", distances))
        ]
    else:
        references = [(UniformBox(fitter.view.take(rows), use_pca=True), metric)]
    scores = []
    for box, metric in references:
        for _ in range(_NOISE_DRAWS):
            noise = fitter.with_rows(box.draw(search.rng), weights)
            view = metric.prepare(noise.view, n_threads)
            scores.append(_score(search, view, metric, noise.fit(k)).value)
    return float(np.nan_to_num(scores).max())


def silhouette_scores(search: KSearch) -> KScores:
    """Score each k by its mean silhouette."""
    ks, metric = list(search.models), search.fitter.metric
    view = metric.prepare(search.fitter.view, search.fitter.n_threads)
    scores, errors = np.array([_score(search, view, metric, search.models[k]) for k in ks]).T
    if np.isnan(scores).all():
        verdict = "No clear k: a silhouette needs two clusters, and fewer than there are rows."
        return KScores(None, verdict, scores, errors)
    best = int(np.nanargmax(scores))
    k, score = ks[best], scores[best]
    noise_score = _noise_score(search, view, k)
    baseline = f"uniform noise gets {noise_score:.2f}"
    if score - errors[best] <= noise_score + _MARGIN:
        verdict = f"No clear k: the best silhouette is {score:.2f}, at k={k}, and {baseline}."
        return KScores(None, verdict, scores, errors)
    verdict = f"k={k} has the best silhouette, {score:.2f}, where {baseline}."
    if k == ks[-1]:
        verdict += " It is the largest k tried, so try more."
    return KScores(k, verdict, scores, errors)
