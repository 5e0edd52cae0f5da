"""The view of the caller's data that every algorithm reads. It needs no scikit-learn."""
