"""The papers' tables and figures, and the baselines that only they need."""
