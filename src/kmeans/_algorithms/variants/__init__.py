"""The variants of k-means: their own steps for the one loop, or a loop of their own."""
