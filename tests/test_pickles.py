"""A pickled model loads with all its state in every later release."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from estimators import ESTIMATORS
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import kmeans
import kmeans.dask

# The models in pickles/ have two clusters of these rows. The spherical one saw a column of 3s too.
ROWS = [[1], [2], [10], [12]]

estimators = pytest.mark.parametrize("cls", [*ESTIMATORS, kmeans.dask.KMeans])


def rows_for(cls):
    return np.c_[ROWS, [3] * 4] if cls is kmeans.SphericalKMeans else np.array(ROWS)


def path_for(cls):
    name = f"{cls.__module__}.{cls.__name__}".removeprefix("kmeans.")
    return Path(__file__).parent / "pickles" / f"{name}-1.pickle"


@estimators
def test_a_pickle_names_only_a_public_class_and_numpy(cls):
    model = cls(2).fit(rows_for(cls))
    saved = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(saved) if isinstance(text, str)}
    modules = {text for text in texts if text.startswith(("kmeans", "sklearn", "scipy", "dask"))}
    assert modules in ({"kmeans"}, {"kmeans.dask"})
    assert_equal(vars(pickle.loads(saved)), vars(model))


@estimators
def test_a_pickle_of_format_1_loads_with_all_its_state(cls):
    saved, rows = pickle.loads(path_for(cls).read_bytes()), rows_for(cls)
    refit = cls(**saved.get_params()).fit(rows)
    assert type(saved) is cls
    assert_equal(vars(saved), vars(refit))
    assert_array_equal(saved.predict(rows), refit.labels_)
    assert_array_equal(saved.transform(rows), refit.transform(rows))


@estimators
def test_a_pickle_from_a_later_release_is_refused(cls):
    with pytest.raises(ValueError, match="later release"):
        cls().__setstate__({"_pickle_format": 2})


def test_a_stream_pickled_by_0_2_0_continues_as_if_uninterrupted():
    """The pickle was saved after two batches. The last two bring new clusters, so they draw."""
    values = np.array([[0, 1, 3, 7], [2, 4, 5, 9], [90, 93, 98, 99], [6, 300, 301, 305]])
    batches = (values / 7).astype("f4")[:, :, None]
    path = Path(__file__).parent / "pickles" / "MiniBatchKMeans-stream-1.pickle"
    saved = pickle.loads(path.read_bytes())
    model = kmeans.MiniBatchKMeans(3, init="k-means++", random_state=0)
    for batch in batches[:2]:
        model.partial_fit(batch)
    assert_equal(vars(saved), vars(model))
    for batch in batches[2:]:
        assert_equal(vars(saved.partial_fit(batch)), vars(model.partial_fit(batch)))
    assert_allclose(np.sort(saved.cluster_centers_[:, 0]) * 7, [37 / 9, 95, 302], rtol=1e-6)
