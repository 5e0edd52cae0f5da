"""Views of the caller's data."""
