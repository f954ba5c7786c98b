"""Random queries on random tables, compared between heap tables and files."""
