"""A scikit-learn transformer that imputes a data frame from a graph."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from jaxtyping import Int
from pandas.api import types
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxgraphgen import limits
from jaxgraphgen.attributes import Column, Kind, Table
from jaxgraphgen.completion.config import build_completion_config
from jaxgraphgen.completion.model import CompletionModel
from jaxgraphgen.completion.pipeline import fit_completion_model, impute_with_model
from jaxgraphgen.dates import SECONDS_PER_DAY, DateFormat
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.interop.dispatch import as_graph
from jaxgraphgen.monitor import NULL_MONITOR

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def _infer_kind(series: pd.Series) -> Kind:
    dtype = series.infer_objects().dtype
    if types.is_datetime64_any_dtype(dtype):
        return "date"
    if types.is_integer_dtype(dtype):
        return "integer"
    return "number" if types.is_float_dtype(dtype) else "category"


def _encode_series(name: str, kind: Kind, series: pd.Series) -> Column:
    if kind == "category":
        codes, levels = pd.factorize(series.astype(object))
        return Column(name, kind, np.where(codes < 0, np.nan, codes), levels)
    if kind == "date":
        seconds = (pd.to_datetime(series, utc=True) - _EPOCH).dt.total_seconds().to_numpy()
        resolution = 1 if np.nansum(seconds % SECONDS_PER_DAY) else SECONDS_PER_DAY
        return Column(name, kind, seconds, date_format=DateFormat("timestamp", resolution))
    values = series.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"Column {series.name!r} of X has an infinite value.")
    return Column(name, kind, values)


def _fill_series(series: pd.Series, column: Column, training_dtype: Any) -> pd.Series:
    """Fills the missing cells from `column`, and keeps the dtype if the series has a known cell."""
    missing = series.isna().to_numpy() & column.known
    if not missing.any():
        return series
    values = column.values[missing]
    if missing.all():
        series = series.astype(object)
    if column.levels is not None:
        values = column.levels[values.astype(int)]
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.cat.add_categories(values.unique().difference(series.cat.categories))
    elif column.date_format is not None:
        time_zone = getattr(training_dtype, "tz", None)
        values = pd.to_datetime(values, unit="s", utc=True).tz_convert(time_zone)
    filled = series.copy()
    filled.iloc[np.flatnonzero(missing)] = pd.Series(values).astype(series.dtype).array
    return filled.infer_objects() if missing.all() else filled


def _find_nodes(graph: Graph, frame: pd.DataFrame) -> Int[np.ndarray, " rows"]:
    """Matches ids as they are, or else as text, which is how ids are read from a file."""
    nodes = graph.ids.get_indexer(frame.index)
    if (nodes < 0).any() and graph.ids.dtype == "str":
        nodes = graph.ids.get_indexer(frame.index.astype("str"))
    if (nodes < 0).any():
        raise InputError(f"The index of X has {frame.index[nodes < 0][0]}, which is not a node id.")
    if (is_repeated := frame.index.duplicated()).any():
        raise InputError(f"The index of X has the node {frame.index[is_repeated][0]} twice.")
    return nodes


class GraphImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills the missing cells of a data frame whose index holds node ids, as `complete` does.

    A column's dtype decides whether it holds numbers, integers, dates or categories. A column
    without a known value in `fit` is returned unchanged.

    Args:
        graph: A `Graph`, or anything that `as_graph` converts. Only its edges are used, so its
            labels cannot leak a pipeline's target. After `fit`, `set_params(graph=...)` may add
            nodes to it.
        method: As in `complete`.
        random_state: The integer seed of the fit.

    Attributes:
        model_: The fitted `CompletionModel`.
        training_rows_: A copy of the frame of `fit`. Its known cells inform later rows.
    """

    model_: CompletionModel
    training_rows_: pd.DataFrame

    def __init__(self, graph: Any, method: str = "auto", random_state: int = 0) -> None:
        self.graph, self.method, self.random_state = graph, method, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _attach_rows(
        self, rows: pd.DataFrame, reset: bool
    ) -> tuple[Graph, Int[np.ndarray, " rows"]]:
        """Returns the graph with `rows` and the other training rows, and the nodes of `rows`."""
        if not isinstance(rows, pd.DataFrame):
            raise InputError(
                f"X must be a DataFrame indexed by node id, not {type(rows).__name__}."
            )
        validate_data(self, rows, skip_check_array=True, reset=reset)
        graph = as_graph(self.graph)
        limits.check_size(graph)
        training_rows = rows if reset else self.training_rows_
        nodes, training_nodes = _find_nodes(graph, rows), _find_nodes(graph, training_rows)
        row_indices = np.full(graph.num_nodes, -1)
        row_indices[training_nodes] = len(rows) + np.arange(len(training_rows))
        row_indices[nodes] = np.arange(len(rows))
        columns = []
        for index, (name, training_series) in enumerate(training_rows.items()):
            series = pd.concat([rows.iloc[:, index], training_series], ignore_index=True)
            column = _encode_series(str(name), _infer_kind(training_series), series)
            columns.append(replace(column, values=np.append(column.values, np.nan)[row_indices]))
        return replace(graph, labels=None, attributes=Table(tuple(columns))), nodes

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Fits a completion model to the known cells of `X`.

        Args:
            X: Rows for some or all of the graph's nodes, indexed by id.
            y: Ignored.

        Returns:
            This transformer.

        Raises:
            InputError: A parameter is invalid, or `X` has an unknown or repeated id, an infinite
                value or no known cell.
        """
        config = build_completion_config(self.method)
        if not isinstance(self.random_state, Integral):
            raise InputError(f"random_state must be an integer, not {self.random_state!r}.")
        (graph, nodes), key = self._attach_rows(X, reset=True), jax.random.key(self.random_state)
        self.model_, _ = fit_completion_model(key, graph, self.method, config, target_nodes=nodes)
        self.training_rows_ = X.copy()
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Fills the missing cells of `X`, from its known cells and the other training rows.

        Args:
            X: Rows with the columns of `fit`, indexed by id.

        Returns:
            A copy of `X` with its missing cells filled.

        Raises:
            InputError: `X` has an unknown or repeated id, or an infinite value.
            ValueError: `X` has other columns than in `fit`.
        """
        check_is_fitted(self, "model_")
        graph, nodes = self._attach_rows(X, reset=False)
        table, filled = impute_with_model(self.model_, graph, 1, NULL_MONITOR).attributes, X.copy()
        assert isinstance(table, Table)
        for index, column in enumerate(table.take(nodes).columns):
            dtype = self.training_rows_.dtypes.iloc[index]
            filled.isetitem(index, _fill_series(X.iloc[:, index], column, dtype))
        return filled
