"""Accuracy benchmarks. Each has a file, and a line in `catalog`."""
