"""Benchmarks, each run as `python -m bench.NAME`. They start servers through tests/support."""
