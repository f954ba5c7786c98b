"""Soaks: `make soak`, described in test/README.md."""
