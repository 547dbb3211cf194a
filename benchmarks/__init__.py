"""Timings beside baselines, and measurements of quality. Run `python -m benchmarks --help`."""
