"""Multiple imputation (Rubin, 1987): draws of a table's missing cells.

A row's missing cells are drawn one after another, each given the row's known and drawn cells, so
that columns keep their relations.
"""

from itertools import chain

import numpy as np

from jaxgraphgen.attributes import Table
from jaxgraphgen.completion.imputation.columns import ColumnImputer, build_imputed_table
from jaxgraphgen.completion.imputation.hierarchies import (
    LevelConstraints,
    build_constraints,
    find_hierarchies,
)
from jaxgraphgen.completion.methods.boosting_features import GraphFeatures
from jaxgraphgen.completion.model import BoundSubModel
from jaxgraphgen.completion.task import NodeIndices, split_into_blocks
from jaxgraphgen.completion.uncertainty.draw_model import (
    Coefficients,
    build_design_matrix,
    draw_levels,
)
from jaxgraphgen.errors import InputError
from jaxgraphgen.monitor import Monitor

_STAGE = "Drawing imputations"
# A row is drawn in at most this many passes, which bounds the time on wide tables. Cells of the
# same pass are independent given the earlier ones.
_MAX_PASS_COUNT = 16


def _draw_rows(
    rng: np.random.Generator,
    bound: BoundSubModel,
    imputers: list[ColumnImputer],
    nodes: NodeIndices,
    features: GraphFeatures,
    coefficients: list[Coefficients],
    constraints: LevelConstraints,
) -> None:
    """Writes one draw of the missing cells at `nodes` into `imputers`."""
    task, calibrator, models = bound.task, bound.submodel.calibrator, bound.submodel.draw_models
    assert calibrator is not None
    cells = task.get_visible_cells(nodes)
    missing = np.column_stack([imputer.missing[nodes] for imputer in imputers])
    passes = np.where(missing, (missing.cumsum(axis=1) - 1) % _MAX_PASS_COUNT, -1)
    for index in range(passes.max(initial=-1) + 1):
        rows = np.flatnonzero((passes == index).any(axis=1))
        is_target = passes[rows] == index
        estimate = calibrator.calibrate_estimates(
            task, nodes[rows], features.take_rows(rows), cells[rows], is_target
        )
        design = build_design_matrix(task, cells[rows], features.means[rows])
        for group in np.flatnonzero(is_target.any(axis=0)):
            imputer, columns = imputers[group], task.group_slices[group]
            selected, targets = is_target[:, group], rows[is_target[:, group]]
            cell_estimate = estimate.select_cells(selected, columns)
            levels = np.arange(imputer.encoder.width)[None]
            allowed = constraints.find_allowed_levels(imputer, nodes[targets], levels)
            drawn = models[group].draw_cells(
                rng, cell_estimate, design[selected], coefficients[group], allowed
            )
            cells[targets, columns] = drawn
            if imputer.levels is None:
                imputer.write_drawn_numbers(
                    nodes[targets], drawn[:, 0], cell_estimate.retention[:, 0]
                )
            else:
                imputer.values[nodes[targets]] = imputer.level_indices[drawn.argmax(axis=1)]


def _draw_submodel(
    rng: np.random.Generator,
    bound: BoundSubModel,
    draws: list[list[ColumnImputer]],
    constraints: list[LevelConstraints],
    monitor: Monitor,
) -> None:
    """Writes into `draws`, which has the imputers of the submodel's columns for each imputation."""
    submodel, task, predict = bound
    unknown_nodes = np.flatnonzero(np.any([imputer.missing for imputer in draws[0]], axis=0))
    blocks = split_into_blocks(unknown_nodes, task.candidate_count)
    if submodel.calibrator and not submodel.draw_models:
        raise InputError("A model of format 1 cannot draw imputations. Fit the model again.")
    samples = [[model.sample_coefficients(rng) for model in submodel.draw_models] for _ in draws]
    for done, nodes in enumerate(blocks):
        monitor.progress(_STAGE, done, len(blocks))
        means = predict(nodes).mean
        if submodel.calibrator is None:
            candidates = task.select_candidates(nodes).columns
            for (imputer,), draw_constraints in zip(draws, constraints, strict=True):
                allowed = draw_constraints.find_allowed_levels(imputer, nodes, candidates)
                levels = candidates[np.arange(len(nodes)), draw_levels(rng, means, allowed)]
                imputer.values[nodes] = imputer.level_indices[levels]
            continue
        features = submodel.calibrator.build_features(task, nodes, means)
        for imputers, sample, draw_constraints in zip(draws, samples, constraints, strict=True):
            _draw_rows(rng, bound, imputers, nodes, features, sample, draw_constraints)
    monitor.progress(_STAGE, len(blocks), len(blocks))


def draw_tables(
    rng: np.random.Generator,
    submodels: list[BoundSubModel],
    table: Table,
    count: int,
    monitor: Monitor,
) -> tuple[Table, ...]:
    """Draws the missing cells of a table from their predictive distribution.

    Args:
        rng: The source of randomness.
        submodels: Bound to the graph that has `table`.
        table: The attributes. Known cells, and columns that no submodel covers, are unchanged.
        count: The number of imputations; at least 1.
        monitor: Receives progress callbacks.

    Returns:
        A completed table for each imputation.

    Raises:
        InputError: The model was saved in format 1.
    """
    draws = [
        [[ColumnImputer(x, table) for x in bound.submodel.encoder.columns] for _ in range(count)]
        for bound in submodels
    ]
    # A table shares its imputers' arrays, so each drawn cell constrains the later ones.
    tables = tuple(build_imputed_table(table, [*chain(*x)]) for x in zip(*draws, strict=True))
    hierarchies = find_hierarchies(table)
    constraints = [build_constraints(hierarchies, x) for x in tables]
    for bound, imputers in zip(submodels, draws, strict=True):
        _draw_submodel(rng, bound, imputers, constraints, monitor)
    return tables
