"""Synthetic logs: a summary of the original's events, and sampling from it."""
