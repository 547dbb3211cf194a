"""Completion of node attributes: estimators, their ensemble, calibration and imputation."""
