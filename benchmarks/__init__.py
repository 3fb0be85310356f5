"""Timings, kept out of the tests. `python -m benchmarks --help` lists the cases."""
