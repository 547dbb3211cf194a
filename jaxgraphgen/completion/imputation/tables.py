"""Imputation of a table's missing cells, each in its column's type and range."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from jaxgraphgen.attributes import Table
from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.imputation.columns import (
    ColumnImputer,
    PredictionColumns,
    build_imputed_table,
)
from jaxgraphgen.completion.imputation.hierarchies import (
    LevelConstraints,
    build_constraints,
    find_hierarchies,
)
from jaxgraphgen.completion.imputation.result import STAGE, Imputation, build_prediction_frame
from jaxgraphgen.completion.model import BoundSubModel
from jaxgraphgen.completion.task import NodeIndices, split_into_blocks
from jaxgraphgen.monitor import Monitor


def _impute_levels(
    imputer: ColumnImputer,
    nodes: NodeIndices,
    probabilities: Block,
    candidates: Int[np.ndarray, "#rows candidates"],
    constraints: tuple[LevelConstraints, LevelConstraints],
) -> PredictionColumns:
    """`constraints` are those of the known cells, and those of the filled cells as well."""
    possible, allowed = (x.find_allowed_levels(imputer, nodes, candidates) for x in constraints)
    if candidates.shape[1] == imputer.encoder.width and not possible.all():
        # Renormalized estimates would be overconfident. The best of k levels has at least 1/k.
        counts = possible.sum(axis=1, keepdims=True)
        floors = (counts < possible.shape[1]) / counts * (1 - 1 / (np.sum(~imputer.missing) + 1))
        best = np.where(possible, probabilities, -1).argmax(axis=1, keepdims=True)
        probabilities = np.maximum(probabilities, floors * (best == np.arange(possible.shape[1])))
    return imputer.write_levels(nodes, probabilities, candidates, allowed)


def _impute_block(
    bound: BoundSubModel,
    imputers: list[ColumnImputer],
    nodes: NodeIndices,
    constraints: tuple[LevelConstraints, LevelConstraints],
) -> Iterator[tuple[ColumnImputer, PredictionColumns]]:
    """Imputes one submodel's columns at `nodes`, and yields each imputer's other outputs."""
    submodel, task, predict = bound
    nodes = nodes[np.any([imputer.missing[nodes] for imputer in imputers], axis=0)]
    means = predict(nodes).mean
    if submodel.calibrator is None:
        candidates = task.select_candidates(nodes).columns
        yield imputers[0], _impute_levels(imputers[0], nodes, means, candidates, constraints)
        return
    features = submodel.calibrator.build_features(task, nodes, means)
    estimate = submodel.calibrator.calibrate_estimates(
        task, nodes, features, task.get_visible_cells(nodes), ~task.observed[nodes]
    )
    # A parent has fewer levels than its child, and is filled first since it is more often right.
    pairs = zip(imputers, task.group_slices, strict=True)
    for imputer, columns in sorted(pairs, key=lambda pair: pair[0].encoder.width):
        rows = imputer.missing[nodes]
        if imputer.levels is None:
            outputs = imputer.write_numbers(
                nodes[rows], *(x[rows, columns.start] for x in estimate)
            )
        else:
            means, levels = estimate.mean[rows, columns], np.arange(imputer.encoder.width)[None]
            outputs = _impute_levels(imputer, nodes[rows], means, levels, constraints)
        yield imputer, outputs


def _find_informed_cells(bound: BoundSubModel) -> Bool[np.ndarray, "column_groups nodes"]:
    """Marks cells whose column is known in their component, or whose row has a correlated cell."""
    submodel, task, _ = bound
    informed = np.stack([task.operators.find_reachable_nodes(known) for known in task.observed.T])
    if submodel.calibrator is not None:
        loadings = submodel.calibrator.residual_model.loadings
        is_correlated = task.sum_by_group(np.abs(loadings.T)).any(axis=0)
        informed[is_correlated] |= task.observed[:, is_correlated].any(axis=1)
        for booster in submodel.calibrator.boosters:
            informed[booster.group] |= task.observed[:, booster.find_row_groups(task)].any(axis=1)
    return informed


def impute_table(submodels: list[BoundSubModel], table: Table, monitor: Monitor) -> Imputation:
    """Imputes every missing cell of the columns that the submodels cover.

    Args:
        submodels: Bound to the graph that has `table`.
        table: The attributes. Other columns are returned unchanged.
        monitor: Receives progress callbacks.

    Returns:
        The imputation, with a prediction for each cell, sorted by node and then by column.
    """
    imputer_groups = [
        [ColumnImputer(encoder, table) for encoder in x.encoder.columns] for x, _, _ in submodels
    ]
    by_name = {imputer.column.name: imputer for group in imputer_groups for imputer in group}
    imputers = [by_name[column.name] for column in table.columns if column.name in by_name]
    imputer_indices = {imputer: index for index, imputer in enumerate(imputers)}
    missing = np.stack([imputer.missing for imputer in imputers]).T
    informed = np.zeros_like(missing)
    for bound, group in zip(submodels, imputer_groups, strict=True):
        informed[:, [imputer_indices[imputer] for imputer in group]] = _find_informed_cells(bound).T

    # This table shares the imputers' arrays, so each filled cell constrains the later ones.
    imputed_table = build_imputed_table(table, imputers)
    hierarchies = find_hierarchies(table) if submodels[0].submodel.uses_rows else []
    constraints = (
        build_constraints(hierarchies, table),
        build_constraints(hierarchies, imputed_table),
    )

    prediction_count = int(missing.sum())
    has_dates = any(imputer.date_format for imputer in imputers)
    is_numeric = not has_dates and all(x.levels is None for x in imputers if x.missing.any())
    columns = {
        "value": np.empty(prediction_count, np.float64 if is_numeric else object),
        "probability": np.full(prediction_count, np.nan, np.float32),
        "low": np.full(prediction_count, np.nan, object if has_dates else np.float64),
        "high": np.full(prediction_count, np.nan, object if has_dates else np.float64),
    }
    unknown_nodes, first_row = np.flatnonzero(missing.any(axis=1)), 0
    blocks = split_into_blocks(unknown_nodes, max(x.task.candidate_count for x in submodels))
    for done, nodes in enumerate(blocks):
        monitor.progress(STAGE, done, len(blocks))
        block_missing = missing[nodes]
        frame_rows = first_row - 1 + block_missing.cumsum().reshape(block_missing.shape)
        first_row += int(block_missing.sum())
        for bound, group in zip(submodels, imputer_groups, strict=True):
            for imputer, outputs in _impute_block(bound, group, nodes, constraints):
                index = imputer_indices[imputer]
                is_missing = block_missing[:, index]
                values = imputer.values[nodes[is_missing]]
                outputs["value"] = values if is_numeric else imputer.convert_to_objects(values)
                for name, output in outputs.items():
                    columns[name][frame_rows[is_missing, index]] = output
    monitor.progress(STAGE, len(blocks), len(blocks))

    predictions = build_prediction_frame(
        submodels[0].task.operators.graph.ids,
        pd.Index([imputer.column.name for imputer in imputers]),
        np.arange(len(missing), dtype=np.int32).repeat(missing.sum(axis=1)),
        np.broadcast_to(np.arange(len(imputers), dtype=np.int16), missing.shape)[missing],
        informed=informed[missing],
        **columns,
    )
    uninformed_count = int((~(informed & missing).any(axis=1))[unknown_nodes].sum())
    return Imputation(imputed_table, predictions, len(unknown_nodes), uninformed_count)
