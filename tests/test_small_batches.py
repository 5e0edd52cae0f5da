"""An estimator keeps an index between small batches, and still follows `cluster_centers_`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kmeans
from kmeans._distances import kept_index
from kmeans._distances.cells import Cells

X = np.random.default_rng(0).normal(size=(1100, 64)).astype(np.float32)
ROWS, CENTERS = X[:16], X[76:]


def kept(model):
    return kept_index._entries[id(model.cluster_centers_)].center_index


def warm(cls=kmeans.KMeans, order="C"):
    model = cls.from_centers(CENTERS)
    model.cluster_centers_ = model.cluster_centers_.copy(order)
    model.predict(ROWS), model.predict(ROWS)
    assert kept(model) is not None
    return model


def assert_follows(model):
    order = model.transform(ROWS.astype(np.float64)).argsort(kind="stable")
    for _ in range(2):
        assert_array_equal(model.predict(ROWS), order[:, 0])
        assert_array_equal(model.nearest_centers(ROWS, 3)[1], order[:, :3])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("cls", [kmeans.KMeans, kmeans.SphericalKMeans])
def test_the_index_is_kept_until_a_centre_is_edited(cls, order):
    model = warm(cls, order)
    for row, center in enumerate([0, 500, 1023]):
        index = kept(model)
        assert_follows(model)
        assert kept(model) is index
        model.cluster_centers_[center] = cls.from_centers(ROWS).cluster_centers_[row]
        assert model.predict(ROWS)[row] == center
        assert_follows(model)


def test_one_bad_value_is_noticed():
    model = warm()
    model.cluster_centers_[-1, -1] = np.nan
    for _ in range(3):
        with pytest.raises(ValueError, match="cluster_centers_ contains NaN"):
            model.predict(ROWS)


def test_the_index_goes_with_the_array_and_is_in_no_pickle():
    model = warm()
    key = id(model.cluster_centers_)
    assert pickle.dumps(model) == pickle.dumps(kmeans.KMeans.from_centers(CENTERS))
    model.cluster_centers_ = model.cluster_centers_[::-2] + 1
    assert key not in kept_index._entries
    assert_follows(model)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_hierarchy_labels_a_few_rows_as_it_does_many(metric, monkeypatch):
    twins = np.r_[CENTERS[:200], CENTERS[:200]]
    model = kmeans.HierarchicalKMeans.from_centers(twins, metric=metric, n_probe=3, random_state=0)
    calls, by_row = [], Cells._search_by_row
    monkeypatch.setattr(Cells, "_search_by_row", lambda *args: calls.append(1) or by_row(*args))
    expected = model.predict(X)[:40]
    found = [model.predict(rows) for rows in np.split(X[:40], 20)]
    assert_array_equal(np.concatenate(found), expected)
    assert len(calls) == 20
