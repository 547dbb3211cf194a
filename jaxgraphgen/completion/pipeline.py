"""The steps of `complete`: check the memory, fit or bind a model, and impute."""

from typing import NamedTuple

from jaxtyping import PRNGKeyArray

from jaxgraphgen import limits
from jaxgraphgen.attributes import Attributes, Tags
from jaxgraphgen.completion.config import BASELINE_METHODS, CompletionConfig
from jaxgraphgen.completion.imputation.draws import draw_tables
from jaxgraphgen.completion.imputation.result import Imputation
from jaxgraphgen.completion.imputation.tables import impute_table
from jaxgraphgen.completion.imputation.tags import draw_tags, impute_tags
from jaxgraphgen.completion.model import BoundSubModel, CompletionModel, bind_model, fit_model
from jaxgraphgen.completion.task import NodeIndices
from jaxgraphgen.encoding import Encoder, TableEncoder, fit_encoders
from jaxgraphgen.graph import Graph
from jaxgraphgen.monitor import NULL_MONITOR, Monitor
from jaxgraphgen.prng import make_host_rng

# An estimate of the peak memory: the sparse operators, the dense working copies of the encoded
# attributes, and the rows of the predictions.
_BYTES_PER_EDGE = 100
_BYTES_PER_CELL = 30
_BYTES_PER_PREDICTION = 45
# For each cell or tag of each drawn imputation: its value, and its source text or its index.
_BYTES_PER_DRAWN_CELL = 24
# Tags are dense only in their low-rank form.
_DENSE_TAG_WIDTH = CompletionConfig.rank


class DrawRequest(NamedTuple):
    """A request for multiple imputation: the PRNG key and the positive number of draws."""

    key: PRNGKeyArray
    draw_count: int


def _check_memory(
    graph: Graph, encoders: list[Encoder], top: int, draws: DrawRequest | None
) -> None:
    attributes = graph.attributes
    assert attributes is not None
    dense_width = sum(
        sum(column.width for column in encoder.columns)
        if isinstance(encoder, TableEncoder)
        else _DENSE_TAG_WIDTH
        for encoder in encoders
    )
    if isinstance(attributes, Tags):
        prediction_count = int((~attributes.known).sum()) * min(top, len(attributes.names))
        cell_count = attributes.values.nnz * graph.num_nodes // max(int(attributes.known.sum()), 1)
    else:
        prediction_count = sum(int((~column.known).sum()) for column in attributes.columns)
        cell_count = graph.num_nodes * len(attributes.columns)
    byte_count = (
        _BYTES_PER_EDGE * graph.num_edges
        + _BYTES_PER_CELL * graph.num_nodes * dense_width
        + _BYTES_PER_PREDICTION * prediction_count
        + _BYTES_PER_DRAWN_CELL * cell_count * (draws.draw_count if draws else 0)
    )
    limits.require_memory(byte_count, "Completing this graph")


def _impute_attributes(
    submodels: list[BoundSubModel],
    attributes: Attributes,
    top: int,
    monitor: Monitor,
    draws: DrawRequest | None,
) -> Imputation:
    if isinstance(attributes, Tags):
        imputation = impute_tags(submodels[0], attributes, top, monitor)
    else:
        imputation = impute_table(submodels, attributes, monitor)
    if draws is None:
        return imputation
    rng = make_host_rng(draws.key)
    if isinstance(attributes, Tags):
        return imputation._replace(draws=draw_tags(rng, submodels[0], attributes, draws.draw_count))
    return imputation._replace(
        draws=draw_tables(rng, submodels, attributes, draws.draw_count, monitor)
    )


def fit_completion_model(
    key: PRNGKeyArray,
    graph: Graph,
    method: str,
    config: CompletionConfig,
    nang_validation_nodes: NodeIndices | None = None,
    monitor: Monitor = NULL_MONITOR,
    target_nodes: NodeIndices | None = None,
    top: int = 1,
    draws: DrawRequest | None = None,
) -> tuple[CompletionModel, list[BoundSubModel]]:
    """Fits encoders and a model to a graph's known attributes.

    Args:
        key, graph, method, config, nang_validation_nodes, monitor, target_nodes: As in `fit_model`.
        top, draws: Those of the imputation that will follow, for the estimate of its memory.

    Returns:
        As `fit_model`.

    Raises:
        InputError: No value is known, or the job would not fit in memory.
    """
    assert graph.attributes is not None
    encoders = fit_encoders(graph.attributes, transform_tails=method not in BASELINE_METHODS)
    _check_memory(graph, encoders, top, draws)
    return fit_model(
        key, graph, encoders, method, config, nang_validation_nodes, monitor, target_nodes
    )


def fit_and_impute_attributes(
    key: PRNGKeyArray,
    graph: Graph,
    method: str,
    config: CompletionConfig,
    nang_validation_nodes: NodeIndices | None,
    top: int,
    monitor: Monitor,
    draws: DrawRequest | None = None,
) -> tuple[CompletionModel, Imputation]:
    """Fits a model to a graph's known attributes, and imputes the others.

    Args:
        key, graph, method, config, nang_validation_nodes, monitor: As in `fit_model`.
        top: For tags, the number of predictions for each unknown node.
        draws: The imputations to draw, if any.

    Returns:
        The model and its imputation.

    Raises:
        InputError: No value is known, or the job would not fit in memory.
    """
    assert graph.attributes is not None
    model, submodels = fit_completion_model(
        key, graph, method, config, nang_validation_nodes, monitor, top=top, draws=draws
    )
    return model, _impute_attributes(submodels, graph.attributes, top, monitor, draws)


def impute_with_model(
    model: CompletionModel,
    graph: Graph,
    top: int,
    monitor: Monitor,
    draws: DrawRequest | None = None,
) -> Imputation:
    """Imputes a graph's missing attributes with a model that is already fitted.

    Args:
        model, graph: As in `bind_model`.
        top: For tags, the number of predictions for each unknown node.
        monitor: Receives progress callbacks.
        draws: The imputations to draw, if any.

    Returns:
        The imputation.

    Raises:
        InputError: The model does not match the graph, or the job would not fit in memory.
    """
    assert graph.attributes is not None
    _check_memory(graph, [submodel.encoder for submodel in model.submodels], top, draws)
    return _impute_attributes(bind_model(model, graph), graph.attributes, top, monitor, draws)
