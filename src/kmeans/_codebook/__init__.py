"""`Codebook` and its file. Loading these must import nothing beyond NumPy."""

from .codebook import Codebook, codebook_of

__all__ = ["Codebook", "codebook_of"]

Codebook.__module__ = "kmeans"  # Pickles name the public path.
