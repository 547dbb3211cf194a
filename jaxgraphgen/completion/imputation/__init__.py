"""Conversion of estimates to the user's tags and columns, and to a frame of predictions."""
