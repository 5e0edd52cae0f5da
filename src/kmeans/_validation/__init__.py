"""Checks of scalar parameters, and warnings. Neither needs scikit-learn."""
