"""Every method and function takes the same values of n_threads."""

from functools import partial

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from estimators import ESTIMATORS, rows_for
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import kmeans
import kmeans.dask
import kmeans.plot

X = np.random.default_rng(0).normal(size=(40, 2)) + np.tile(20 * np.eye(2), (20, 1))
LABELS = np.arange(len(X)) % 2
IMAGE = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)

METHODS = (
    *("predict", "predict_proba", "transform", "nearest_centers", "score", "score_samples"),
    *("representatives", "partial_fit", "fit", "fit_predict", "fit_transform"),
)
FUNCTIONS = {
    "k_means": partial(kmeans.k_means, X, 2),
    "kmeans_plusplus": partial(kmeans.kmeans_plusplus, X, 2),
    "choose_k": partial(kmeans.choose_k, X, [2, 3], random_state=0),
    "choose_k with an estimator": lambda n_threads: kmeans.choose_k(
        X, [2, 3], estimator=kmeans.KMeans(n_threads=n_threads), random_state=0
    ),
    "silhouette_samples": partial(kmeans.metrics.silhouette_samples, X, LABELS),
    "silhouette_score": partial(kmeans.metrics.silhouette_score, X, LABELS),
    "plot.silhouette": partial(kmeans.plot.silhouette, X, LABELS, ax=Figure().subplots()),
    "quantize": partial(kmeans.image.quantize, IMAGE, 2),
    "quantize with colours to spare": partial(kmeans.image.quantize, IMAGE, 256),
    "apply": lambda n_threads: kmeans.image.quantize(IMAGE, 2).apply(IMAGE, n_threads=n_threads),
    "segment": partial(kmeans.image.segment, IMAGE, 2),
    "compress": partial(kmeans.image.compress, IMAGE, 2),
}


def assert_follows_the_rule(call):
    for n_threads in (0, -2, 1.0, -1.0, "2"):
        with pytest.raises(ValueError, match=r"'n_threads' .* at least 1, -1 or None"):
            call(n_threads=n_threads)
    for n_threads in (None, -1, 1, np.int8(2), 2**70):
        call(n_threads=n_threads)


def assert_methods_follow_the_rule(model, rows):
    def call(method, n_threads):
        model.set_params(n_threads=n_threads)
        method(rows)

    model.fit(rows)
    for name in filter(partial(hasattr, model), METHODS):
        assert_follows_the_rule(partial(call, getattr(model, name)))


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sp.csr_array])
@pytest.mark.parametrize("cls", ESTIMATORS)
def test_methods(cls, form):
    assert_methods_follow_the_rule(cls(2, random_state=0), form(rows_for(cls, X)))


def test_methods_on_precomputed_distances():
    assert_methods_follow_the_rule(kmeans.KMedoids(2, metric="precomputed"), cdist(X, X))


def test_methods_on_dask():
    assert_methods_follow_the_rule(kmeans.dask.KMeans(2, init=X[:2]), da.from_array(X))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    assert_follows_the_rule(FUNCTIONS[name])
