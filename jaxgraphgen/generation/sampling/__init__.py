"""Sampling of new nodes and their edges from a summary, without access to the original."""
