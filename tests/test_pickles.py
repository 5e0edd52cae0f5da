"""A pickled model opens, whole, in every later release."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from estimators import ESTIMATORS
from numpy.testing import assert_array_equal, assert_equal

import kmeans
import kmeans.dask

# The models in pickles/ have two clusters of these rows. The spherical one saw a column of 3s too.
ROWS = [[1], [2], [10], [12]]

pytestmark = pytest.mark.parametrize("cls", [*ESTIMATORS, kmeans.dask.KMeans])


def rows_for(cls):
    return np.c_[ROWS, [3] * 4] if cls is kmeans.SphericalKMeans else np.array(ROWS)


def path_for(cls):
    name = f"{cls.__module__}.{cls.__name__}".removeprefix("kmeans.")
    return Path(__file__).parent / "pickles" / f"{name}-1.pickle"


def test_a_pickle_names_only_a_public_class_and_numpy(cls):
    model = cls(2).fit(rows_for(cls))
    saved = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(saved) if isinstance(text, str)}
    modules = {text for text in texts if text.startswith(("kmeans", "sklearn", "scipy", "dask"))}
    assert modules in ({"kmeans"}, {"kmeans.dask"})
    assert_equal(vars(pickle.loads(saved)), vars(model))


def test_a_pickle_of_format_1_opens_whole(cls):
    saved, rows = pickle.loads(path_for(cls).read_bytes()), rows_for(cls)
    refit = cls(**saved.get_params()).fit(rows)
    assert type(saved) is cls
    assert_equal(vars(saved), vars(refit))
    assert_array_equal(saved.predict(rows), refit.labels_)
    assert_array_equal(saved.transform(rows), refit.transform(rows))


def test_a_pickle_from_a_later_release_is_refused(cls):
    with pytest.raises(ValueError, match="later release"):
        cls().__setstate__({"_pickle_format": 2})
