"""Runs the k-means tests that ship inside scikit-learn against our classes."""

import importlib.util
from unittest import mock

import numpy as np
import pytest
import sklearn.cluster
from sklearn.utils.estimator_checks import parametrize_with_checks

import kmeans

REPLACED = ["KMeans", "k_means", "kmeans_plusplus"]

LEFT_OUT = {
    "they call scikit-learn's private functions or attributes": [
        "test_relocate_empty_clusters",
        "test_kmeans_init_auto_with_initial_centroids",
        "test_euclidean_distance",
        "test_inertia",
        "test_n_init_auto",
        "test_is_same_clustering",
        "test_sample_weight_init",
        "test_sample_weight_zero",
    ],
    "verbose shows a progress bar, not scikit-learn's text": ["test_kmeans_verbose"],
}


def adapted_tests(module_name):
    spec = importlib.util.find_spec(module_name)
    module = importlib.util.module_from_spec(spec)
    with mock.patch.multiple(sklearn.cluster, **{name: getattr(kmeans, name) for name in REPLACED}):
        spec.loader.exec_module(module)
    assert module.KMeans is kmeans.KMeans
    left_out = {name for names in LEFT_OUT.values() for name in names}
    return {
        name: without_their_estimators(test)
        for name, test in vars(module).items()
        if name.startswith("test_") and "minibatch" not in name and name not in left_out
    }


def without_their_estimators(test):
    """Drop the parameters that would test a class which we do not replace."""

    def is_theirs(case):
        values = case if isinstance(case, tuple) else (case,)
        return any(value is sklearn.cluster.MiniBatchKMeans for value in values)

    for mark in getattr(test, "pytestmark", []):
        if mark.name == "parametrize" and any(map(is_theirs, mark.args[1])):
            mark.args[1][:] = [case for case in mark.args[1] if not is_theirs(case)]
    return test


globals().update(adapted_tests("sklearn.cluster.tests.test_k_means"))


@pytest.fixture(params=[42, 0, 1])
def global_random_seed(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


def expected_failures(estimator):
    reason = "draws follow row order, and this check shuffles the weighted rows"
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@parametrize_with_checks([kmeans.KMeans(3, n_init=2)], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)
