"""Serialization of a record to a JSON tree and a list of plain arrays, without pickle.

A tree can name only the types in this file, so deserializing one cannot run arbitrary code.
"""

import dataclasses
import hashlib
import importlib
import json
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from jaxgraphgen.errors import InputError
from jaxgraphgen.persistence.migrations import migrate_record

# Every dataclass that a saved model may hold, and the module of this package that defines it.
# Class and field names are saved, so renaming one needs a new format and a migration.
RECORD_MODULES = {
    "Graph": "graph",
    "NodeLayout": "graph",
    "Tags": "attributes",
    "Table": "attributes",
    "Column": "attributes",
    "DateFormat": "dates",
    "Events": "events",
    "EventLayout": "events",
    "GeneratorModel": "generation.model",
    "ShadowCastConfig": "shadowcast.config",
    "SoftmaxTree": "shadowcast.hierarchical_softmax",
    "GraphSummary": "generation.summary.model",
    "BlockModel": "generation.summary.block_model",
    "Histograms": "generation.microaggregation",
    "WeightSummary": "generation.edge_weights",
    "WeightRankModel": "generation.weight_ranks",
    "EventSummary": "generation.events.summary",
    "DirectionModel": "generation.events.directions",
    "ConditionalDistribution": "generation.events.distributions",
    "EventColumnModel": "generation.events.columns",
    "TimeModel": "generation.events.times",
    "TimeGrid": "generation.events.grid",
    "ActivityProfile": "generation.events.activity",
    "WeeklyCycle": "generation.events.activity",
    "PeriodModel": "generation.events.periods",
    "AttributeSummary": "generation.attributes.summary",
    "RowModel": "generation.attributes.rows",
    "ColumnModel": "generation.attributes.rows",
    "StateModel": "generation.attributes.state_model",
    "PairConstraint": "generation.attributes.state_model",
    "NumberModel": "generation.attributes.number_model",
    "Ordering": "generation.attributes.orderings",
    "DateCycle": "generation.attributes.date_cycles",
    "DateOffset": "generation.attributes.orderings",
    "FeatureEncoder": "generation.attributes.trees",
    "Tree": "generation.attributes.trees",
    "TagSummary": "generation.attributes.summary",
    "LevelEncoder": "encoding",
    "TagEncoder": "encoding",
    "TableEncoder": "encoding",
    "ColumnEncoder": "encoding",
    "AsinhTransform": "transforms",
    "CompletionModel": "completion.model",
    "SubModel": "completion.model",
    "Ensemble": "completion.ensemble",
    "AffineMap": "completion.regression",
    "OverallMean": "completion.methods.baselines",
    "NeighborMean": "completion.methods.baselines",
    "FixedPriorGmrf": "completion.methods.baselines",
    "GmrfPrior": "completion.methods.gmrf",
    "TagGmrf": "completion.methods.tag_gmrf",
    "TableGmrf": "completion.methods.table_gmrf",
    "NangEstimator": "completion.methods.nang_estimator",
    "ColumnBooster": "completion.methods.boosting",
    "Forest": "completion.methods.forest",
    "Calibrator": "completion.uncertainty.calibrator",
    "ExtrapolationModel": "completion.uncertainty.extrapolation",
    "DrawModel": "completion.uncertainty.draw_model",
    "ResidualFactorModel": "completion.uncertainty.residual_factors",
    "NangModel": "nang.model",
    "NangConfig": "nang.config",
}

# A JSON scalar, or {type tag: components}.
type JsonTree = Any
type Arrays = list[np.ndarray]

# NumPy's dtype kinds that Orbax cannot store: objects, strings and times.
_UNSUPPORTED_DTYPE_KINDS = "OSUTmM"
_NUMERIC_DTYPE_KINDS = "biuf"


def serialize_record(record: object) -> tuple[JsonTree, Arrays]:
    """Separates a record's structure from its arrays.

    Args:
        record: Any nesting of scalars, lists, tuples, dicts, arrays, CSR arrays, pandas indexes
            and categoricals, and the dataclasses of `RECORD_MODULES`.

    Returns:
        The tree, and the numeric, non-empty arrays to which it refers by index.

    Raises:
        InputError: `record` contains another type.
    """
    arrays: Arrays = []
    return _serialize_value(record, arrays), arrays


def compute_fingerprint(record: object) -> str:
    """Hashes a record's contents.

    Args:
        record: Anything that `serialize_record` accepts.

    Returns:
        A hexadecimal SHA-256 digest of its structure, dtypes and values.
    """
    tree, arrays = serialize_record(record)
    digest = hashlib.sha256(json.dumps(tree).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _serialize_value(value: Any, arrays: Arrays) -> JsonTree:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind not in _UNSUPPORTED_DTYPE_KINDS:
        if value.size == 0:
            return {"empty": [value.shape, value.dtype.name]}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    type_tag, components = _decompose_value(value)
    return {type_tag: [_serialize_value(component, arrays) for component in components]}


def _decompose_value(value: Any) -> tuple[str, Iterable[Any]]:
    """Returns a key of `_CONSTRUCTORS`, and the arguments with which it rebuilds `value`."""
    match value:
        case np.generic():
            return "scalar", [value.item()]
        case tuple() | list():
            return "list" if isinstance(value, list) else "tuple", value
        case dict():
            return "dict", value.items()
        case jax.Array() if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
            return "key", [np.asarray(jax.random.key_data(value)), str(jax.random.key_impl(value))]
        case jax.Array():
            return "device", [np.asarray(value)]
        case sparse.csr_array():
            return "sparse", [value.data, value.indices, value.indptr, value.shape]
        case pd.Categorical():
            return "categorical", [value.codes, value.categories, value.ordered]
        case pd.Index():
            return _decompose_index(value)
        case _ if dataclasses.is_dataclass(value) and type(value).__name__ in RECORD_MODULES:
            names = [field.name for field in dataclasses.fields(value) if field.init]
            return "record", [type(value).__name__, {name: getattr(value, name) for name in names}]
    raise InputError(
        f"Cannot save a value of type {type(value).__name__}. "
        "Ids and labels must be text, numbers or tuples of them."
    )


def _decompose_index(index: pd.Index) -> tuple[str, Iterable[Any]]:
    if isinstance(index.dtype, pd.StringDtype):
        text = json.dumps(index.to_numpy(object, na_value=None).tolist())
        return "texts", [np.frombuffer(text.encode(), np.uint8)]
    values = index.to_numpy()
    return "index", [values if values.dtype.kind in _NUMERIC_DTYPE_KINDS else index.tolist()]


def deserialize_record(tree: JsonTree, arrays: Arrays, version: int) -> Any:
    """Inverts `serialize_record`.

    Args:
        tree, arrays: What it returned.
        version: The format in which they were written.

    Returns:
        The record, migrated to the current format.
    """
    if not isinstance(tree, dict):
        return tree
    ((type_tag, components),) = tree.items()
    if type_tag == "array":
        return arrays[components]
    if type_tag == "empty":
        return np.zeros(*components)
    values = [deserialize_record(component, arrays, version) for component in components]
    arguments = migrate_record(version, *values) if type_tag == "record" else values
    return _CONSTRUCTORS[type_tag](*arguments)


def import_record_class(class_name: str) -> Any:
    """Imports a saved class on demand, so that loading one job's model does not import the other.

    Args:
        class_name: A key of `RECORD_MODULES`.

    Returns:
        The dataclass.
    """
    return getattr(importlib.import_module(f"jaxgraphgen.{RECORD_MODULES[class_name]}"), class_name)


def _build_csr_array(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    matrix = sparse.csr_array((data, indices, indptr), shape=shape)
    matrix.check_format()  # Numba kernels use these indices without bounds checks
    return matrix


_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "scalar": lambda value: value,
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "dict": lambda *pairs: dict(pairs),
    "key": lambda data, impl: jax.random.wrap_key_data(data, impl=impl),
    "device": jax.device_put,
    "sparse": _build_csr_array,
    "categorical": pd.Categorical.from_codes,
    "texts": lambda data: pd.Index(json.loads(data.tobytes()), dtype="str"),
    "index": lambda values: pd.Index(values, tupleize_cols=False),
    "record": lambda class_name, fields: import_record_class(class_name)(**fields),
}
