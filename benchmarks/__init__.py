"""Timings. They are run by scripts/benchmark, never by the tests."""
