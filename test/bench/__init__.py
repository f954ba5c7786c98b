"""Benchmarks: `make bench`, described in test/README.md."""
