"""Questions about clusters that are already there."""
