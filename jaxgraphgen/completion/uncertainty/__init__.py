"""Calibrated probabilities and prediction intervals for the cells of a table."""
