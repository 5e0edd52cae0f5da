"""Pictures of clusters. Each function draws on `ax`, or on a new figure, and returns the axes."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("kmeans.plot needs Matplotlib: pip install matplotlib") from error

from ._clusters import clusters
from ._silhouette import silhouette
from ._steps import steps

__all__ = ["clusters", "silhouette", "steps"]
