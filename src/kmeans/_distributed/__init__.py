"""A fit on rows that lie in parts, wherever those are kept and by whatever runs their tasks."""
