"""The variants of k-means: their own steps for the one loop, or where they need it a loop of their own."""
