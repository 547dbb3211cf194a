"""ShadowCast as pure JAX functions: a generator of random walks, conditioned on node labels.

After Tann, Chang and Hooi, "ShadowCast: Controllable Graph Generation". `prepare_data` runs on the
host. `init_state`, `train_step` and `sample_walks` are pure, and work under `jit`, `scan` and
`vmap`. Inside the networks and losses, time is the first axis of a batch of walks.
"""

lazy from jaxgraphgen.shadowcast.config import ShadowCastConfig
lazy from jaxgraphgen.shadowcast.critic import Critic
lazy from jaxgraphgen.shadowcast.data import ShadowCastData, prepare_data
lazy from jaxgraphgen.shadowcast.generator import Generator
lazy from jaxgraphgen.shadowcast.hierarchical_softmax import SoftmaxTree
lazy from jaxgraphgen.shadowcast.losses import (
    CriticBatch,
    compute_caster_loss,
    compute_critic_loss,
    compute_generator_loss,
    compute_gradient_penalty,
    compute_likelihood_loss,
)
lazy from jaxgraphgen.shadowcast.random_walks import DeviceGraph, LabelChain, sample_random_walks
lazy from jaxgraphgen.shadowcast.sampling import sample_walks
lazy from jaxgraphgen.shadowcast.shadow_caster import Shadow, ShadowCaster
lazy from jaxgraphgen.shadowcast.training import count_steps, init_state, train_step
lazy from jaxgraphgen.train_state import TrainState

__all__ = [
    "Critic",
    "CriticBatch",
    "DeviceGraph",
    "Generator",
    "LabelChain",
    "Shadow",
    "ShadowCastConfig",
    "ShadowCastData",
    "ShadowCaster",
    "SoftmaxTree",
    "TrainState",
    "compute_caster_loss",
    "compute_critic_loss",
    "compute_generator_loss",
    "compute_gradient_penalty",
    "compute_likelihood_loss",
    "count_steps",
    "init_state",
    "prepare_data",
    "sample_random_walks",
    "sample_walks",
    "train_step",
]
