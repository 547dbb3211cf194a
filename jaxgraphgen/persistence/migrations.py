"""Migration of the records in a model that was saved in an earlier format."""

from typing import Any

type Fields = dict[str, Any]

# Format 1's class names that have changed.
_FORMAT_1_CLASS_NAMES = {
    "Settings": "ShadowCastConfig",
    "NodeTree": "SoftmaxTree",
    "NangSettings": "NangConfig",
    "TagCoding": "TagEncoder",
    "TableCoding": "TableEncoder",
    "ColumnCoding": "ColumnEncoder",
    "LevelCoding": "LevelEncoder",
    "Part": "SubModel",
    "Blend": "Ensemble",
    "NeighbourMean": "NeighborMean",
    "Smoothing": "FixedPriorGmrf",
    "TagField": "TagGmrf",
    "TableField": "TableGmrf",
    "Prior": "GmrfPrior",
    "Affine": "AffineMap",
    "Confidence": "Calibrator",
    "RowModel": "ResidualFactorModel",
    "NangMethod": "NangEstimator",
}
# Format 1's field names that have changed, by the current name of their class.
_FORMAT_1_FIELD_NAMES = {
    "GeneratorModel": {"settings": "config", "learning": "training_curves"},
    "SoftmaxTree": {"prior": "prior_logits", "slots": "paths"},
    "NangModel": {
        "settings": "config",
        "structure_codes": "structure_latents",
        "present_weight": "positive_weight",
    },
    "ColumnEncoder": {"centre": "mean"},
    "CompletionModel": {"parts": "submodels"},
    "SubModel": {"coding": "encoder", "blend": "ensemble", "confidence": "calibrator"},
    "Ensemble": {"methods": "estimators", "shares": "weights"},
    "TagGmrf": {
        "rankers": "ranker_params",
        "scale": "value_moments",
        "landmarks": "max_landmark_count",
    },
    "TableGmrf": {"own": "feature_weights", "shared": "correction"},
    "GmrfPrior": {"reach": "autocorrelation", "stiffness": "precision"},
    "AffineMap": {"centre": "center"},
    "Calibrator": {"rows": "residual_model", "weights": "params"},
    "NangEstimator": {"unit": "value_scale", "calibration": "platt_params"},
}
# Format 1's keys of a ranker's parameters.
_FORMAT_1_RANKER_KEYS = {
    "first": "input_kernel",
    "output": "output_kernel",
    "calibration": "calibration_kernel",
    "bends": "segment_log_slopes",
    "range": "node_feature_range",
}


def migrate_record(version: int, class_name: str, fields: Fields) -> tuple[str, Fields]:
    """Converts one record to the current format.

    Args:
        version: The format in which the record was saved.
        class_name: Its class name in that format.
        fields: Its field values by their names in that format. Nested records are already migrated.

    Returns:
        The current class name and fields.
    """
    if version == 1:
        class_name = _FORMAT_1_CLASS_NAMES.get(class_name, class_name)
        fields = _rename_keys(fields, _FORMAT_1_FIELD_NAMES.get(class_name, {}))
        if class_name == "GeneratorModel":
            fields["params"] = _extract_params({n: fields.pop(n) for n in ("generator", "caster")})
        elif class_name == "NangModel":
            fields["params"] = _extract_params(fields.pop("variables"))
        elif class_name in ("GmrfPrior", "FixedPriorGmrf"):
            fields["checks_change"] = False
        elif class_name == "TagGmrf":
            fields["uses_cooccurrence"] = False
            fields["ranker_params"] = [
                _rename_keys(params, _FORMAT_1_RANKER_KEYS) for params in fields["ranker_params"]
            ]
    return class_name, fields


def _rename_keys(fields: Fields, new_names: dict[str, str]) -> Fields:
    return {new_names.get(name, name): value for name, value in fields.items()}


def _extract_params(variables: dict[str, Fields]) -> Fields:
    """Format 1 holds each network's Flax variables, and {} for an absent network."""
    return {name: collections["params"] for name, collections in variables.items() if collections}
