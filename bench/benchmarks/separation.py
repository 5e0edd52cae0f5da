"""The experiment of Kanungo et al. (2002): filtering does less work as clusters move apart."""

from kmeans import KMeans

from . import data

N, K = 100_000, 50


class Separation:
    param_names = ("separation", "d", "algorithm")
    params = ([0.1, 0.3, 1, 3, 10], [3, 6], ["filtering", "lloyd"])

    def setup(self, separation: float, d: int, algorithm: str) -> None:
        self.X = data.separated(N, d, K, separation)
        self.model = KMeans(
            K, max_iter=30, tol=0, algorithm=algorithm, refine="none", random_state=0
        )

    def time_fit(self, *params: object) -> None:
        self.model.fit(self.X)

    def track_pairs(self, *params: object) -> float:
        """Count the pairs of a candidate centre with a node or a row, in a typical iteration."""
        history = self.model.fit(self.X).history_
        return float((history["node_pairs"] + history["distances"]).mean())

    track_pairs.unit = "node-candidate pairs"
