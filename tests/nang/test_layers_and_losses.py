"""NANG's sparse products, layers and losses against dense formulas."""

import chex
import jax
import jax.numpy as jnp
import jraph
import networkx as nx
import numpy as np
import pytest
from scipy import sparse, special, stats

from jaxgraphgen import InputError, nang
from jaxgraphgen.nang import attribute_rows, edge_targets, layers, sparse_ops

pytestmark = pytest.mark.usefixtures("full_matmul_precision")

WEIGHTED = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=float)
UNWEIGHTED = (WEIGHTED > 0).astype(float)


def sample_normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def evaluate_with_vjp(function, point):
    """Returns the output, and the gradient of a sum that weights each of its cells differently."""

    def evaluate_point(point):
        output, vjp_fn = jax.vjp(function, point)
        cotangent = jnp.cos(jnp.arange(output.size, dtype=output.dtype)).reshape(output.shape)
        return output, vjp_fn(cotangent)

    return jax.jit(evaluate_point)(point)


def assert_functions_close(actual_fn, expected_fn, point):
    actual, expected = (evaluate_with_vjp(f, point) for f in (actual_fn, expected_fn))
    chex.assert_trees_all_close(actual, expected, atol=1e-4)


def test_aggregate_neighbors_matches_jraph_convolution():
    senders, receivers = UNWEIGHTED.nonzero()

    def convolve_with_jraph(features):
        graph = jraph.GraphsTuple(features, None, receivers, senders, None, [34], [len(senders)])
        return jraph.GraphConvolution(lambda x: x, add_self_edges=True)(graph).nodes

    graph = layers.build_normalized_graph(UNWEIGHTED)
    assert_functions_close(
        lambda x: layers.aggregate_neighbors(graph, x), convolve_with_jraph, sample_normal(34, 5)
    )


def test_graph_convolution_encoder_matches_default_encoder():
    graph = jax.device_put(layers.build_normalized_graph(UNWEIGHTED))
    default, on_jraph = nang.StructureEncoder(8, 4, 0.5), nang.GraphConvolutionEncoder(8, 4, 0.5)
    assert_functions_close(
        lambda variables: on_jraph.apply(variables, graph.graph),
        lambda variables: default.apply(variables, graph),
        default.init(jax.random.key(0), graph),
    )


def test_aggregate_neighbors_differentiates_asymmetric_coefficients():
    graph = jax.device_put(layers.build_normalized_graph(UNWEIGHTED).graph)
    assert graph.globals is None  # jraph would broadcast them to every edge

    def multiply_dense_matrix(edges, features):
        return jnp.zeros((34, 34)).at[graph.receivers, graph.senders].set(edges) @ features

    assert_functions_close(
        lambda inputs: layers.aggregate_neighbors(graph._replace(edges=inputs[0]), inputs[1]),
        lambda inputs: multiply_dense_matrix(*inputs),
        (sample_normal(len(graph.edges)), sample_normal(34, 5)),
    )


def test_attribute_encoder_gives_same_latents_for_dense_input():
    values = sparse.random_array((20, 40), density=0.03, rng=0, format="csr", dtype="f4")
    rows = jax.device_put(attribute_rows.pack_rows(values, np.arange(20)))
    encoder = nang.AttributeEncoder(8, 4, 0.5)
    latents, variables = encoder.init_with_output(jax.random.key(0), rows)
    np.testing.assert_allclose(encoder.apply(variables, values.toarray()), latents, atol=1e-6)


def test_aggregate_neighbors_uses_relative_weights():
    looped = WEIGHTED.toarray() / WEIGHTED.data.mean() + np.eye(34)
    expected = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))
    graph = layers.build_normalized_graph(1000 * WEIGHTED)
    np.testing.assert_allclose(layers.aggregate_neighbors(graph, jnp.eye(34)), expected, atol=1e-6)


def test_sparse_product_matches_dense_on_cpu_and_accelerator_paths():
    matrix = sparse.random_array((30, 12), density=0.1, format="csr", rng=0, dtype="f4").tocoo()
    pattern = sparse_ops.build_sparsity_pattern(*matrix.coords, matrix.shape)
    for product_fn in (
        lambda x: sparse_ops.multiply_sparse_matrix(pattern, matrix.data, x),
        lambda x: sparse_ops._sum_messages(pattern.indices, matrix.data, x),
    ):
        assert_functions_close(product_fn, lambda x: matrix.toarray() @ x, sample_normal(12, 4))


def test_inner_products_match_dense_across_chunks_with_repeated_pairs():
    rng = np.random.default_rng(0)
    rows, columns = np.sort(rng.integers(40, size=4099)), rng.integers(40, size=4099)
    pattern = sparse_ops.build_sparsity_pattern(rows, columns, (40, 40))
    assert_functions_close(
        lambda x: sparse_ops.compute_inner_products(pattern, x),
        lambda x: (x @ x.T)[rows, columns],
        sample_normal(40, 3),
    )


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_mask_is_independent_bernoulli(rate):
    dropout_fn, ones = jax.jit(layers.apply_dropout, static_argnums=2), jnp.ones((500, 200))
    first, second = (np.array(dropout_fn(jax.random.key(seed), ones, rate)) for seed in (0, 1))
    assert stats.binomtest(np.sum(first == 0), first.size, rate).pvalue > 0.001
    assert first.mean() == pytest.approx(1, abs=0.02)
    for other in (second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.015


def test_negative_pairs_are_uniform_over_non_edges():
    rng = np.random.default_rng(0)
    sources, targets = edge_targets.sample_negative_pairs(rng, UNWEIGHTED, 50_000)
    counts = np.bincount(sources * 34 + targets, minlength=34 * 34).reshape(34, 34)
    is_non_edge = UNWEIGHTED.toarray() + np.eye(34) == 0
    assert not counts[~is_non_edge].any()
    assert stats.chisquare(counts[is_non_edge]).pvalue > 0.001


def test_edges_and_non_edges_have_equal_total_weight():
    targets = edge_targets.build_edge_targets(np.random.default_rng(0), UNWEIGHTED)
    rows, columns, _ = targets.pattern.indices
    expected_labels = (UNWEIGHTED.toarray() + np.eye(34))[rows, columns]
    np.testing.assert_array_equal(targets.labels, expected_labels)
    assert np.dot(targets.weights, targets.labels) == pytest.approx(0.5)
    assert targets.weights.sum() == pytest.approx(1)


def test_complete_graph_has_no_negative_targets():
    adjacency = sparse.csr_array(1 - np.eye(4))
    assert edge_targets.build_edge_targets(np.random.default_rng(0), adjacency).labels.all()


def test_cell_losses_and_custom_derivative_match_formula():
    rng, binary = np.random.default_rng(0), np.array([True, False, True])
    targets = np.where(binary, rng.random((50, 3)) < 0.3, rng.normal(size=(50, 3)))

    def compute_expected_losses(outputs):
        probabilities = jax.nn.sigmoid(outputs)
        entropy = -7 * targets * jnp.log(probabilities) - (1 - targets) * jnp.log1p(-probabilities)
        return jnp.where(binary, entropy, (outputs - targets) ** 2)

    assert_functions_close(
        lambda outputs: nang.compute_cell_losses(outputs, targets, binary, 7.0),
        compute_expected_losses,
        special.logit(rng.uniform(0.01, 0.99, (50, 3))),
    )


def test_adversarial_losses_match_equation_3():
    prior, latents = sample_normal(10, 1), sample_normal(20, 1)
    encoder_scores = np.split(special.expit(latents), 2)
    prior_term = np.log(special.expit(prior)).mean()
    expected = -sum(prior_term + np.log(1 - scores).mean() for scores in encoder_scores) / 2
    assert nang.compute_discriminator_loss(prior, latents) == pytest.approx(expected, rel=1e-5)
    expected = -sum(np.log(scores).mean() for scores in encoder_scores)
    assert nang.compute_adversarial_loss(latents) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("density", [0.03, 0.5])
def test_pack_rows_preserves_cells_across_blocks(monkeypatch, density):
    monkeypatch.setattr(attribute_rows, "_CELLS_PER_BLOCK", 300)
    values, nodes = sparse.random_array((60, 40), density=density, rng=0).tocsr(), np.arange(7, 60)
    rows, kernel = jax.device_put(attribute_rows.pack_rows(values, nodes)), sample_normal(40, 3)
    assert (rows.matrix is None) == (density == 0.5) and len(rows.blocks.nodes) > 1
    np.testing.assert_allclose(rows.to_dense(), values[nodes].toarray(), atol=1e-6)
    cells, observed = jax.vmap(lambda block: block.build_targets(40))(rows.blocks)
    assert np.broadcast_to(observed, cells.shape).sum() == 53 * 40
    product = rows.multiply_kernel(kernel, lambda x: x)
    np.testing.assert_allclose(product, values[nodes] @ kernel, atol=1e-5)


def test_sum_over_blocks_matches_plain_sum():
    stack = sample_normal(3, 4)
    assert_functions_close(
        lambda x: attribute_rows.sum_over_blocks(lambda block: jnp.sin(block * x).sum(), stack),
        lambda x: jnp.sin(stack * x).sum(),
        sample_normal(4),
    )


@pytest.mark.parametrize(
    "overrides",
    [
        {"hidden": 0},
        {"iterations": 2.5},
        {"dropout": 1},
        {"averaging": 1},
        {"learning_rate": 0},
        {"weight_decay": float("nan")},
        {"self_weight": 0, "cross_weight": 0},
    ],
)
def test_config_error_names_invalid_setting(overrides):
    with pytest.raises(InputError, match=next(iter(overrides))):
        nang.NangConfig(**overrides)
