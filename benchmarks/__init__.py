"""Sweetbay beside its peers. `python -m benchmarks` prints every ratio."""
