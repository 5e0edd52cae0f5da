"""Local searches that move a converged k-means solution out of a poor optimum."""
