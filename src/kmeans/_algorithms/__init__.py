"""The clustering algorithms: seeding, Lloyd's iteration, refinement and the variants.

They take a `FitData` and return a `FitResult`, and know nothing of estimators or scikit-learn.
"""
