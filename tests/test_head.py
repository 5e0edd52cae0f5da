"""The screen on leading principal components never changes a label."""

import numpy as np
import pytest
import reference
import samples
from conftest import LEVELS
from numpy.testing import assert_array_equal

from kmeans import KMeans
from kmeans._algorithms import fit_data, plan
from kmeans_core import native

pytestmark = [
    pytest.mark.filterwarnings("ignore:Number of distinct clusters"),
    pytest.mark.parametrize("simd_level", [x for x in LEVELS if x != "baseline"], indirect=True),
    pytest.mark.usefixtures("simd_level"),
]


def flat(rng, n, d):
    """The tail is zero, so its computed norm is all rounding."""
    return rng.normal(size=(n, 6)) @ rng.normal(size=(6, d))


def decaying(rng, n, d):
    return rng.normal(size=(n, d)) / np.arange(1, d + 1)


def ties(rng, n, d):
    return 1.0 * rng.integers(0, 4, (n, 5)) @ rng.integers(-2, 3, (5, d))


def near_ties(rng, n, d):
    return ties(rng, n, d) + 1e-6 * rng.normal(size=(n, d))


def parallel_tails(rng, n, d):
    """A few points share a direction that the axes miss, where heads bound distances tightly."""
    X = flat(rng, n, d)
    X[::50] += rng.uniform(1, 1.2, (len(X[::50]), 1)) * rng.normal(size=d)
    return X


def mixed_scales(rng, n, d):
    X = flat(rng, n, d)
    X[::37] *= 10.0 ** rng.integers(-30, 30, (len(X[::37]), 1))
    return X


def far_from_zero(rng, n, d):
    return decaying(rng, n, d) + 1e4


KINDS = [flat, decaying, ties, near_ties, parallel_tails, mixed_scales, far_from_zero]


def assert_exact_by_head(X, centers):
    index = native.CenterIndex(centers)
    labels = index.labels(X, 2, path=native.SearchPath.HEAD)
    assert index.last_path == native.SearchPath.HEAD
    assert_array_equal(labels, index.labels(X, 1, path=native.SearchPath.DIRECT))
    assert_array_equal(labels[:20], reference.labels_of(X[:20], centers))


@pytest.mark.parametrize(("d", "k", "dtype"), [(64, 37, "f8"), (131, 2100, "f4"), (200, 300, "f8")])
@pytest.mark.parametrize("kind", KINDS)
def test_searches_are_exact(kind, d, k, dtype):
    points = kind(np.random.default_rng(d), k + 333, d).astype(dtype)
    assert_exact_by_head(points[k:], points[:k])


@pytest.mark.parametrize("scale", [1e-30, 1, 30, 1e30])
def test_rows_unlike_the_centers_are_exact(scale):
    rng = np.random.default_rng(0)
    assert_exact_by_head(scale * rng.normal(size=(500, 130)), flat(rng, 400, 130))


def test_noise_gets_no_head():
    X = np.random.default_rng(0).random((3000, 128))
    index = native.CenterIndex(X)
    index.labels(X[:200], 1, path=native.SearchPath.HEAD)
    assert index.last_path == native.SearchPath.INT8


@pytest.mark.parametrize(
    ("algorithm", "k"), [("lloyd", 70), ("hamerly", 2060), ("yinyang", 300), ("elkan", 40)]
)
@pytest.mark.parametrize("kind", [decaying, ties, parallel_tails, mixed_scales])
def test_fits_have_the_same_bits(kind, algorithm, k, monkeypatch):
    X = kind(np.random.default_rng(k), 2500, 98).astype("f4")
    options = {"init": X[:k], "max_iter": 6, "tol": 0}
    expected = KMeans(k, algorithm="lloyd", **options).fit(X)
    n_axes = []

    class Dataset(native.Dataset):
        def enable_head(self):
            n_axes.append(super().enable_head())

    forced = plan.Plan(native.Algorithm[algorithm.upper()], 16, True, True, tries_head=True)
    monkeypatch.setattr(native, "Dataset", Dataset)
    monkeypatch.setattr(fit_data, "choose_plan", lambda *_: forced)
    model = KMeans(k, n_threads=2, **options).fit(X)
    assert n_axes[0] > 0
    assert samples.fingerprint(model) == samples.fingerprint(expected)
