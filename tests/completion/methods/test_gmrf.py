"""The GMRF solver, against dense linear algebra."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.methods.gmrf import GmrfPrior, GmrfSolver, compute_posterior_mean
from jaxgraphgen.graph import Graph, build_adjacency
from tests.completion.lowering import assert_full_precision, lower_to_text
from tests.planted import build_simple_graph, sample_planted_partition

NODE_COUNT, COLUMN_COUNT = 120, 11
GRAPH = sample_planted_partition(NODE_COUNT)[0]
VALUES = np.random.default_rng(0).normal(size=(NODE_COUNT, COLUMN_COUNT)).astype(np.float32)
OBSERVED = np.random.default_rng(1).random(VALUES.shape) < 0.5
PRIOR = GmrfPrior(np.linspace(0.5, 0.99, COLUMN_COUNT), np.geomspace(0.25, 40, COLUMN_COUNT))

SOLVE_SCRIPT = """
import sys
from unittest import mock

import numpy as np

from jaxgraphgen.completion.methods import gmrf
from tests.completion.methods.test_gmrf import OBSERVED, PRIOR, VALUES, build_solver

with mock.patch.object(gmrf, "compute_posterior_mean", wraps=gmrf.compute_posterior_mean) as spy:
    means = build_solver().solve_columns(VALUES, OBSERVED, PRIOR)
shard_shapes = [call.args[1].shape for call in spy.call_args_list]
np.savez(sys.argv[1], means=means, shard_shapes=shard_shapes)
"""


def build_solver():
    return GmrfSolver(GraphOperators(GRAPH), COLUMN_COUNT)


def build_ring(node_count):
    indices = np.arange(node_count)
    edges = np.column_stack([indices, np.roll(indices, 1)])
    return Graph(pd.RangeIndex(node_count), build_adjacency(node_count, edges))


def solve_dense_systems():
    adjacency = GRAPH.adjacency.toarray() + np.eye(NODE_COUNT)
    propagation = adjacency / np.sqrt(np.outer(adjacency.sum(axis=1), adjacency.sum(axis=1)))
    means = np.empty(VALUES.shape)
    for column, observed in enumerate(OBSERVED.T):
        laplacian = np.eye(NODE_COUNT) - PRIOR.autocorrelation[column] * propagation
        precision = np.diag(1.0 * observed) + PRIOR.precision[column] * laplacian @ laplacian
        means[:, column] = np.linalg.solve(precision, observed * VALUES[:, column])
    return means


def solve_on_cpu_devices(device_count, directory):
    path = directory / f"{device_count}.npz"
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(device_count), "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", SOLVE_SCRIPT, path]
    subprocess.run(command, env=environment, check=True, cwd=Path(__file__).parents[3])
    with np.load(path) as arrays:
        return dict(arrays)


def test_solve_columns_matches_dense_posterior_mean():
    means = build_solver().solve_columns(VALUES, OBSERVED, PRIOR)
    # The solver stops at a relative residual of 0.5%, and the values have standard deviation 1.
    np.testing.assert_allclose(means, solve_dense_systems(), atol=0.03)


@pytest.mark.parametrize("autocorrelation", [0.99, 0.9999])
def test_solve_columns_converges_inside_long_gaps(autocorrelation):
    # The residual falls below its tolerance while the middle of each gap is still 0.
    operators, values = GraphOperators(build_ring(NODE_COUNT)), VALUES[:, :1]
    observed = (np.arange(NODE_COUNT) % 30 == 0)[:, None]
    laplacian = np.eye(NODE_COUNT) - autocorrelation * operators.propagation_matrix.toarray()
    expected = np.linalg.solve(np.diagflat(observed) + laplacian @ laplacian, observed * values)
    prior = GmrfPrior(np.array([autocorrelation]), np.ones(1))
    means = GmrfSolver(operators, 1).solve_columns(values, observed, prior)
    np.testing.assert_allclose(means, expected, atol=0.03)


def test_long_range_prior_preserves_constant_across_unequal_degrees():
    prior, ones = GmrfPrior(np.array([0.9999]), np.ones(1)), np.ones((NODE_COUNT, 1))
    means = build_solver().solve_columns(ones, OBSERVED[:, :1], prior)
    np.testing.assert_allclose(means, 1, atol=0.01)


def test_tune_prior_interpolates_smooth_column_on_ring():
    indices = np.arange(NODE_COUNT)
    values, observed = np.sin(2 * np.pi * indices / NODE_COUNT)[:, None], indices[:, None] % 6 == 0
    solver = GmrfSolver(GraphOperators(build_ring(NODE_COUNT)), 1)
    prior = solver.tune_prior(values, observed, indices[::6], np.zeros(1, int))
    assert prior.autocorrelation > 0.99
    np.testing.assert_allclose(solver.solve_columns(values, observed, prior), values, atol=0.01)


def test_predict_out_of_fold_ignores_own_row():
    solver, nodes, perturbed = build_solver(), np.arange(30), VALUES.copy()
    perturbed[4] += 100
    original_means = solver.predict_out_of_fold(VALUES, OBSERVED, PRIOR, nodes)
    perturbed_means = solver.predict_out_of_fold(perturbed, OBSERVED, PRIOR, nodes)
    np.testing.assert_allclose(perturbed_means[4], original_means[4], atol=1e-6)
    assert not np.allclose(perturbed_means, original_means)


def test_solve_columns_shards_columns_over_two_devices(tmp_path):
    expected, actual = (solve_on_cpu_devices(count, tmp_path) for count in (1, 2))
    assert actual["shard_shapes"].tolist() == [[NODE_COUNT, 8]]
    np.testing.assert_allclose(actual["means"], expected["means"], atol=1e-4)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_compute_posterior_mean_lowers_for_accelerator_in_full_precision(platform):
    system = build_solver().system
    solve = jax.jit(lambda *arguments: compute_posterior_mean(system, *arguments))
    program = lower_to_text(solve, platform, VALUES, OBSERVED, VALUES[:2])
    assert "stablehlo.while" in program
    assert_full_precision(program)


def test_long_range_prior_gives_zero_at_unobserved_isolated_node():
    solver = GmrfSolver(GraphOperators(build_simple_graph(3, [(0, 1)])), 1)
    prior = GmrfPrior(np.array([0.9999]), np.array([0.25]))
    means = solver.solve_columns(np.ones((3, 1)), np.array([[True], [False], [False]]), prior)
    np.testing.assert_allclose(means[:, 0], [1, 1, 0], atol=1e-2)
