"""The asv suite, and the data and peers that the scripts beside it share."""
