"""Saved models and training checkpoints."""
