"""Asks `permafrost sql` and DuckDB the same random questions about the same random tables."""
