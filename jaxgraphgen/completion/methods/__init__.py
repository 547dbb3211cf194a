"""The estimators that an ensemble combines. `base.Estimator` is their interface."""
