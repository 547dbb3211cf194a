"""ShadowCast's hot loops: random walks, generated walks, and training by each recipe.

The PyTorch baseline is the paper's model, so only the paper's recipe is compared with it.
"""

from functools import partial

import jax
import numpy as np
from scipy import sparse
lazy import igraph

from benchmarks.devices import select_torch_device
from benchmarks.harness import Benchmark, Workload
from benchmarks.inputs import load_cora_ml
from benchmarks.synthetic import build_social_graph
from jaxgraphgen.generation.generated_walks import count_transitions, generate_walks
from jaxgraphgen.generation.training import train_generator, train_round
from jaxgraphgen.graph import Graph
from jaxgraphgen.shadowcast import ShadowCastConfig, init_state, prepare_data, sample_random_walks
from jaxgraphgen.sharding import scale_batch_size

_WALK_LENGTH = ShadowCastConfig.walk_length
# Walks per call on a CPU: enough to fill many batches. The slower samplers get fewer.
_WALK_COUNT, _PAPER_WALK_COUNT, _IGRAPH_WALK_COUNT = 100_000, 10_000, 20_000
_QUICK_WALK_COUNT = 1000
# PyTorch samples one batch per call. On a GPU it is as large as `sample_walks` makes its own.
_TORCH_BATCH_SIZES = {"cpu": 500, "cuda": 8192}
# Adversarial iterations per call, which amortize dispatch. PyTorch on a CPU needs only one.
_ITERATIONS_PER_CALL = 10
# A step of a random walk reads a start, a degree and a neighbor, and writes a node, all in int32.
_BYTES_PER_WALK_STEP = 16


def _choose_walk_count(cpu_walk_count: int, quick: bool) -> int:
    return _QUICK_WALK_COUNT if quick else scale_batch_size(cpu_walk_count)


def _count_step_flops(config: ShadowCastConfig, logit_count: int) -> int:
    """Counts the matrix products in one step of one generated walk."""
    # An embedding that is wider than the LSTM is projected once, not at every step.
    input_size = config.embedding_size if config.embedding_size <= config.generator_units else 0
    return 2 * config.generator_units * (4 * (input_size + config.generator_units) + logit_count)


def _prepare_sampling(graph: Graph, config: ShadowCastConfig, walk_count: int) -> Workload:
    """Trains a generator, untimed, and times sampling its walks to the host."""
    model = train_generator(jax.random.key(0), graph, config)
    flops = (
        walk_count * _WALK_LENGTH * _count_step_flops(config, model.tree.depth * model.tree.width)
    )
    run_fn = partial(generate_walks, jax.random.key(1), model, walk_count)
    return Workload(run_fn, walk_count, flops=flops)


def _prepare_default_walks(quick: bool) -> Workload:
    walk_count = _choose_walk_count(_WALK_COUNT, quick)
    return _prepare_sampling(load_cora_ml(quick), ShadowCastConfig(), walk_count)


def _prepare_large_graph_walks(quick: bool) -> Workload:
    graph = load_cora_ml(quick) if quick else build_social_graph(10**5, 10**6)
    walk_count = _choose_walk_count(_WALK_COUNT, quick)
    return _prepare_sampling(graph, ShadowCastConfig(passes=2), walk_count)


def _prepare_paper_walks(quick: bool) -> Workload:
    """The model is nearly untrained, like PyTorch's; a flat softmax costs the same either way."""
    config = ShadowCastConfig.paper(iterations=1, validation_share=0)
    walk_count = _choose_walk_count(_PAPER_WALK_COUNT, quick)
    return _prepare_sampling(load_cora_ml(quick), config, walk_count)


def _prepare_torch_walks(quick: bool) -> Workload:
    from benchmarks.torch_shadowcast import ShadowCastTrainer

    device = select_torch_device()
    trainer, walk_count = ShadowCastTrainer(load_cora_ml(quick), device), _TORCH_BATCH_SIZES[device]
    return Workload(lambda: trainer.generate_walks(walk_count).cpu(), walk_count)


def _prepare_random_walks(quick: bool) -> Workload:
    graph = prepare_data(load_cora_ml(quick), ShadowCastConfig()).graph
    walk_count = _choose_walk_count(_WALK_COUNT, quick)
    sample_fn = jax.jit(partial(sample_random_walks, count=walk_count, length=_WALK_LENGTH))
    bytes_moved = walk_count * _WALK_LENGTH * _BYTES_PER_WALK_STEP
    return Workload(
        partial(sample_fn, jax.random.key(0), graph), walk_count, bytes_moved=bytes_moved
    )


def _prepare_igraph_walks(quick: bool) -> Workload:
    graph, walk_count = load_cora_ml(quick), _QUICK_WALK_COUNT if quick else _IGRAPH_WALK_COUNT
    network = igraph.Graph(graph.num_nodes, graph.edges.tolist())
    starts = np.random.default_rng(0).integers(graph.num_nodes, size=walk_count).tolist()

    def sample_walks() -> list[list[int]]:
        return [network.random_walk(start, _WALK_LENGTH - 1) for start in starts]

    return Workload(sample_walks, walk_count)


def _count_iteration_flops(config: ShadowCastConfig, node_count: int) -> int:
    """Counts the products of an adversarial iteration that grow with `node_count`."""
    size, step_count = config.embedding_size, config.batch_size * _WALK_LENGTH
    # The generator's logits are computed for four batches and differentiated for one, and both
    # embeddings get a straight-through gradient.
    generator = step_count * (6 * config.generator_units + 2 * size)
    # Each critic update computes and differentiates a table of LSTM inputs and a Gram matrix.
    critic = config.critic_steps * size * (3 * 4 * config.critic_units + 2 * size)
    return 2 * node_count * (generator + critic)


def _prepare_iterations(quick: bool) -> Workload:
    graph, config, key = load_cora_ml(quick), ShadowCastConfig.paper(), jax.random.key(0)
    data, iteration_count = prepare_data(graph, config), 1 if quick else _ITERATIONS_PER_CALL
    state = init_state(key, data, config)
    run_fn = partial(train_round, key, state, data, config, iteration_count)
    flops = iteration_count * _count_iteration_flops(config, graph.num_nodes)
    return Workload(run_fn, iteration_count, flops=flops)


def _prepare_torch_iterations(quick: bool) -> Workload:
    from benchmarks.torch_shadowcast import ShadowCastTrainer

    device = select_torch_device()
    trainer = ShadowCastTrainer(load_cora_ml(quick), device)
    iteration_count = 1 if quick or device == "cpu" else _ITERATIONS_PER_CALL

    def run_iterations() -> None:
        for _ in range(iteration_count):
            trainer.run_iteration()

    return Workload(run_iterations, iteration_count)


def _prepare_fit_and_count(graph: Graph, repeat_count: int) -> Workload:
    key = jax.random.key(0)

    def fit_and_count_transitions() -> sparse.csr_array:
        return count_transitions(key, train_generator(key, graph, ShadowCastConfig()))

    def describe_counts(counts: sparse.csr_array) -> str:
        edge_fraction = counts.multiply(graph.undirected_adjacency).sum() / counts.sum()
        return f"{edge_fraction:.0%} of steps on edges"

    return Workload(
        fit_and_count_transitions, repeat_count=repeat_count, describe_fn=describe_counts
    )


def _prepare_cora_ml_fit(quick: bool) -> Workload:
    return _prepare_fit_and_count(load_cora_ml(quick), repeat_count=2)


def _prepare_large_graph_fit(node_count: int, edge_count: int, quick: bool) -> Workload:
    if quick:
        return _prepare_fit_and_count(load_cora_ml(quick), repeat_count=0)
    graph = build_social_graph(node_count, edge_count, hub_degree=50_000)
    return _prepare_fit_and_count(graph, repeat_count=0)


BENCHMARKS = [
    Benchmark("real-walks", "walk", _prepare_random_walks, {"igraph": _prepare_igraph_walks}),
    Benchmark("generated-walks", "walk", _prepare_default_walks),
    Benchmark(
        "generated-walks-paper", "walk", _prepare_paper_walks, {"PyTorch": _prepare_torch_walks}
    ),
    Benchmark("generated-walks-100k-nodes", "walk", _prepare_large_graph_walks, slow=True),
    Benchmark(
        "shadowcast-iteration",
        "iteration",
        _prepare_iterations,
        {"PyTorch": _prepare_torch_iterations},
    ),
    Benchmark("fit-and-scores", "run", _prepare_cora_ml_fit),
    Benchmark(
        "fit-and-scores-100k-nodes",
        "run",
        partial(_prepare_large_graph_fit, 10**5, 10**6),
        slow=True,
    ),
    Benchmark(
        "fit-and-scores-1m-nodes",
        "run",
        partial(_prepare_large_graph_fit, 10**6, 5 * 10**6),
        slow=True,
    ),
]
