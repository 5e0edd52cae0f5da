"""The variants of k-means. Most supply their own steps to Lloyd's loop (see `base`)."""
