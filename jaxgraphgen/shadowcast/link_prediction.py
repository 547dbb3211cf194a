"""The generator's probabilities of steps near pairs of nodes, from which links are scored."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxgraphgen.shadowcast.config import ShadowCastConfig
from jaxgraphgen.shadowcast.data import ShadowCastData
from jaxgraphgen.shadowcast.distributions import sample_bits
from jaxgraphgen.shadowcast.generator import Generator
from jaxgraphgen.shadowcast.random_walks import continue_walks
from jaxgraphgen.shadowcast.shadow_caster import Shadow
from jaxgraphgen.sharding import shard_batch
from jaxgraphgen.train_state import TrainState

# How many real steps from a pair's node count as near it.
_MAX_DISTANCE = 2
# Samples for each pair of distances. More lower the variance of a score, at proportional cost.
_SAMPLES_PER_DISTANCE_PAIR = 8


def sample_nearby_steps(
    key: PRNGKeyArray,
    state: TrainState,
    data: ShadowCastData,
    config: ShadowCastConfig,
    pairs: Int[Array, "batch 2"],
) -> tuple[Int[Array, "samples batch 2"], Float[Array, "samples batch"]]:
    """Samples steps from near each pair's first node to near its second.

    Args:
        key: The PRNG key. Every pair gets the same random numbers, so it depends on no other pair.
        state: Holds the generator's parameters.
        data: From `prepare_data`.
        config: The configuration.
        pairs: Node indices.

    Returns:
        The steps as (source, target), and the generator's log-probability of each.
    """
    graph, pairs = data.graph, shard_batch(pairs)
    generator = Generator(config, data.tree).bind({"params": state.params["generator"]})

    def score_sample(inputs: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        bits, noise, (source_distance, target_distance) = inputs
        visited = continue_walks(graph, pairs.ravel(), jnp.tile(bits, len(pairs)))
        visited = jnp.concatenate([pairs[None], visited.reshape(-1, *pairs.shape)])
        sources, targets = visited[..., 0], visited[..., 1]
        walks = jnp.stack(
            [sources[source_distance + 1], sources[source_distance], targets[target_distance]]
        )
        noise = jnp.tile(noise, (len(pairs), 1))
        queries = generator.compute_queries(noise, walks[:-1], Shadow(graph.labels[walks]))[-1]
        return walks[1:].T, generator.compute_log_probs(queries, walks[-1])

    distance_pairs = np.indices((_MAX_DISTANCE + 1,) * 2).reshape(2, -1).T
    distances = np.tile(distance_pairs, (_SAMPLES_PER_DISTANCE_PAIR, 1))
    walk_key, noise_key = jax.random.split(key)
    bits = sample_bits(walk_key, (len(distances), _MAX_DISTANCE + 1, 2))
    noise = jax.random.normal(noise_key, (len(distances), 1, config.noise_size), jnp.float32)
    return jax.lax.map(score_sample, (bits, noise, distances))
