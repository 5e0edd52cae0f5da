"""Metrics, and the queries of a fitted model."""
