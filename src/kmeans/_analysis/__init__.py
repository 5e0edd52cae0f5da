"""Descriptions and measures of an existing clustering."""
