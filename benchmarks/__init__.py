"""Benchmarks. Each module runs with `python -m` and prints a table. Compare figures only within one run."""
