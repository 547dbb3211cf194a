"""Completion of a graph's labels, from its attributes and its edges."""
