"""The ShadowCast paper's tables and figures. Run `python -m experiments.shadowcast --help`."""
