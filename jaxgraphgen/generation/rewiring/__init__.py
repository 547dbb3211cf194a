"""Rewiring: a double-edge swap Markov chain that replaces edges while preserving statistics."""
