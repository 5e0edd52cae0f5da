"""Many small problems in one call, and product quantisation."""

import numpy as np

import kmeans


class Many:
    def setup(self) -> None:
        self.X = np.random.default_rng(0).random((20_000, 128), "f4")
        self.quantizer = kmeans.ProductQuantizer(16, random_state=0).fit(self.X[:2000])

    def time_one_feature(self) -> None:
        kmeans.fit_many(self.X, 16)

    def time_four_features(self) -> None:
        kmeans.fit_many(self.X.reshape(-1, 200, 4), 5, random_state=0)

    def time_encode(self) -> None:
        self.quantizer.encode(self.X)
