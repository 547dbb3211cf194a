"""Heuristics for what a file does not declare: separator, header, column roles and types."""
