"""Imputation of the tags of unknown nodes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxgraphgen.attributes import Tags
from jaxgraphgen.completion.imputation.result import STAGE, Imputation, build_prediction_frame
from jaxgraphgen.completion.methods.tag_labels import find_labeled_nodes
from jaxgraphgen.completion.model import BoundSubModel
from jaxgraphgen.completion.task import CompletionTask, split_into_blocks
from jaxgraphgen.encoding import TagEncoder
from jaxgraphgen.metrics.ranking import find_top_k_columns
from jaxgraphgen.monitor import Monitor

type Numbers = Float[np.ndarray, " entries"]
type Indices = Int[np.ndarray, " entries"]

# Further digits of a float32 estimate are rounding error.
_SIGNIFICANT_DIGITS = 5
# Keeps the rounding's power of ten within those that float64 holds exactly.
_MIN_MAGNITUDE = 1e-17


class _TagEntries(NamedTuple):
    """Imputed tags in coordinate form. `tag_indices` refer to the encoder's names."""

    nodes: Indices
    tag_indices: Indices
    values: Numbers


def _round_significant_digits(numbers: Numbers) -> Numbers:
    numbers = numbers.astype(np.float64)
    exponents = np.floor(np.log10(np.abs(numbers).clip(_MIN_MAGNITUDE)))
    scales = 10.0 ** (_SIGNIFICANT_DIGITS - 1 - exponents)
    return np.round(numbers * scales) / scales


def _constrain_values(tags: Tags, tag_indices: Indices, values: Numbers) -> Numbers:
    """Makes each value nonzero, within its tag's known range, and an integer if all known are."""
    known = tags.values[tags.known]
    low, high = np.full(len(tags.names), np.inf), np.full(len(tags.names), -np.inf)
    np.minimum.at(low, known.indices, known.data)
    np.maximum.at(high, known.indices, known.data)
    is_unseen = low > high
    low[is_unseen], high[is_unseen] = low.min(), high.max()
    values = _round_significant_digits(values) if (known.data % 1).any() else np.round(values)
    values = values.clip(low[tag_indices], high[tag_indices])
    return np.where(values == 0, np.abs(known.data).min(), values)


def _add_entries(tags: Tags, encoder: TagEncoder, entries: _TagEntries) -> Tags:
    """Returns `tags` with the entries added, and with every node known."""
    names = tags.names.append(encoder.names.difference(tags.names, sort=False))
    tag_indices = names.get_indexer(encoder.names)[entries.tag_indices]
    known_values = tags.hide_rows(~tags.known).values
    known_values.resize(len(tags.known), len(names))
    tags = replace(tags, names=names, values=known_values)
    if tags.valued:
        values = _constrain_values(tags, tag_indices, entries.values)
    else:
        values = np.ones(len(tag_indices), known_values.dtype)
    imputed = sparse.csr_array((values, (entries.nodes, tag_indices)), known_values.shape)
    all_values = (known_values + imputed).sorted_indices()
    return replace(tags, values=all_values, known=np.ones_like(tags.known))


def _estimate_non_candidate_count(task: CompletionTask) -> float:
    """Returns the mean number of a node's tags that are not among its candidate columns."""
    if task.candidate_count == task.column_count:
        return 0.0
    nodes = task.validation_nodes
    return float(task.tag_counts[nodes].mean() - task.get_targets(nodes).sum(axis=1).mean())


def impute_tags(bound: BoundSubModel, tags: Tags, top: int, monitor: Monitor) -> Imputation:
    """Gives each unknown node its expected number of tags, the most probable first.

    Args:
        bound: The submodel, bound to the graph that has `tags`.
        tags: The attributes.
        top: The maximum number of predictions for each unknown node. It does not limit the
            imputed tags.
        monitor: Receives progress callbacks.

    Returns:
        The imputation, with each node's predictions by decreasing probability.
    """
    submodel, task, predict = bound
    assert isinstance(submodel.encoder, TagEncoder)
    unknown_nodes, top = np.flatnonzero(~tags.known), min(top, task.candidate_count)
    non_candidate_count = _estimate_non_candidate_count(task)
    blocks = split_into_blocks(unknown_nodes, task.candidate_count)
    prediction_blocks, entry_blocks = [], []
    for done, nodes in enumerate(blocks):
        monitor.progress(STAGE, done, len(blocks))
        estimate = predict(nodes)
        tag_counts = np.round(estimate.mean.sum(axis=1) + non_candidate_count)
        order = find_top_k_columns(estimate.mean, max(top, int(tag_counts.max(initial=0))))
        expected_values = estimate.mean if estimate.tag_values is None else estimate.tag_values
        tag_indices, probabilities, values = (
            np.take_along_axis(block, order, axis=1)
            for block in (task.select_candidates(nodes).columns, estimate.mean, expected_values)
        )
        ranked = tag_indices.astype(np.int32), probabilities, values
        prediction_blocks.append([block[:, :top].flatten() for block in ranked])
        is_imputed = (np.arange(order.shape[1]) < tag_counts[:, None]) & (probabilities > 0)
        entry_blocks.append(
            _TagEntries(
                nodes.repeat(is_imputed.sum(axis=1)),
                tag_indices[is_imputed],
                values[is_imputed] / probabilities[is_imputed],  # given that the tag is present
            )
        )
    monitor.progress(STAGE, len(blocks), len(blocks))

    tag_indices, probabilities, values = map(np.concatenate, zip(*prediction_blocks, strict=True))
    informed = task.operators.find_reachable_nodes(task.known)[unknown_nodes]
    if getattr(submodel.ensemble.estimators.get("field"), "uses_labels", False):
        informed |= find_labeled_nodes(task)[unknown_nodes]
    predictions = build_prediction_frame(
        task.operators.graph.ids,
        submodel.encoder.names,
        unknown_nodes.astype(np.int32).repeat(top),
        tag_indices,
        probability=probabilities,
        informed=informed.repeat(top),
        **({"value": values} if tags.valued else {}),
    )
    entries = _TagEntries(*map(np.concatenate, zip(*entry_blocks, strict=True)))
    imputed_tags = _add_entries(tags, submodel.encoder, entries)
    return Imputation(imputed_tags, predictions, len(unknown_nodes), int((~informed).sum()))


def draw_tags(
    rng: np.random.Generator, bound: BoundSubModel, tags: Tags, count: int
) -> tuple[Tags, ...]:
    """Draws each candidate tag of each unknown node independently, with its probability.

    Args:
        rng: The source of randomness.
        bound, tags: As in `impute_tags`.
        count: The number of imputations.

    Returns:
        The completed tags of each imputation. A drawn tag's value is its expected one if present.
    """
    submodel, task, predict = bound
    assert isinstance(submodel.encoder, TagEncoder)
    draws: list[list[_TagEntries]] = [[] for _ in range(count)]
    for nodes in split_into_blocks(np.flatnonzero(~tags.known), task.candidate_count):
        (mean, tag_values), candidates = predict(nodes), task.select_candidates(nodes).columns
        for entry_blocks in draws:
            drawn = np.nonzero(rng.random(mean.shape) < mean)
            values = (mean if tag_values is None else tag_values)[drawn] / mean[drawn]
            entry_blocks.append(_TagEntries(nodes[drawn[0]], candidates[drawn], values))
    entries = (_TagEntries(*map(np.concatenate, zip(*blocks, strict=True))) for blocks in draws)
    return tuple(_add_entries(tags, submodel.encoder, x) for x in entries)
