"""Table 1's evaluation: five-fold node classification, with the folds trained under `vmap`."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxgraphgen.graph import Graph
from jaxgraphgen.nang.layers import (
    Dropout,
    NormalizedGraph,
    aggregate_neighbors,
    build_normalized_graph,
)
from jaxgraphgen.nang.networks import DENSE_INIT, GRAPH_INIT
from jaxgraphgen.prng import make_host_rng

# None stands for one-hot features.
Features = Float[Array, "nodes columns"] | None
Logits = Float[Array, "nodes classes"]

# The classifiers and their optimizers follow the authors' code.
_FOLD_COUNT = 5
_HIDDEN_SIZE = 64
_GCN_DROPOUT_RATE = 0.5
_GCN_OPTIMIZER = optax.chain(optax.add_decayed_weights(1e-5), optax.adam(0.005))
_MLP_OPTIMIZER = optax.sgd(0.01, momentum=0.9)


class _Classifier(nn.Module):
    """The authors' two-layer MLP or, given a graph, their GCN."""

    class_count: int

    @nn.compact
    def __call__(self, features: Features, graph: NormalizedGraph | None) -> tuple[Logits, Logits]:
        """Returns the logits with dropout and without, which share the costly first layer."""
        output_layer = nn.Dense(self.class_count, kernel_init=DENSE_INIT)
        if graph is None:
            logits = output_layer(nn.relu(nn.Dense(_HIDDEN_SIZE, kernel_init=DENSE_INIT)(features)))
            return logits, logits
        input_size = len(graph.graph.nodes) if features is None else features.shape[1]
        kernel = self.param("kernel", GRAPH_INIT, (input_size, _HIDDEN_SIZE))
        hidden = nn.elu(
            aggregate_neighbors(graph, kernel if features is None else features @ kernel)
        )
        second_layer = nn.Dense(_HIDDEN_SIZE, use_bias=False, kernel_init=GRAPH_INIT)

        def compute_logits(hidden: Float[Array, "nodes hidden"]) -> Logits:
            return output_layer(nn.elu(aggregate_neighbors(graph, second_layer(hidden))))

        return compute_logits(Dropout(_GCN_DROPOUT_RATE)(hidden)), compute_logits(hidden)


@partial(jax.jit, static_argnames=("class_count", "epoch_count"))
def _train_folds(
    key: PRNGKeyArray,
    train_masks: Bool[Array, "folds nodes"],
    features: Features,
    graph: NormalizedGraph | None,
    labels: Int[Array, " nodes"],
    class_count: int,
    epoch_count: int,
) -> Bool[Array, "folds epochs nodes"]:
    """Returns whether each node is classified correctly, in each fold at each epoch."""
    model = _Classifier(class_count)
    optimizer = _MLP_OPTIMIZER if graph is None else _GCN_OPTIMIZER

    def compute_loss(variables: dict, key: PRNGKeyArray, train_mask: Array) -> tuple[Array, Array]:
        train_logits, eval_logits = model.apply(variables, features, graph, rngs={"dropout": key})
        losses = optax.softmax_cross_entropy_with_integer_labels(train_logits, labels)
        return jnp.mean(losses, where=train_mask), jnp.argmax(eval_logits, axis=1) == labels  # type: ignore[arg-type]

    def train_fold(key: PRNGKeyArray, train_mask: Array) -> Bool[Array, "epochs nodes"]:
        def train_epoch(state: tuple, key: PRNGKeyArray) -> tuple[tuple, Array]:
            variables, opt_state = state
            gradients, is_correct = jax.grad(compute_loss, has_aux=True)(variables, key, train_mask)
            updates, opt_state = optimizer.update(gradients, opt_state, variables)
            return (optax.apply_updates(variables, updates), opt_state), is_correct

        keys = jax.random.split(key, epoch_count + 1)
        variables = model.init(keys[0], features, graph)
        return jax.lax.scan(train_epoch, (variables, optimizer.init(variables)), keys[1:])[1]

    return jax.vmap(train_fold)(jax.random.split(key, _FOLD_COUNT), train_masks)


def compute_fold_accuracies(correctness: Float[np.ndarray, "epochs nodes"]) -> tuple[float, float]:
    """Computes a test fold's accuracy under two protocols for selecting the epoch.

    Args:
        correctness: For each epoch and test node, the probability that it is classified correctly.

    Returns:
        The paper's accuracy, which is the maximum over epochs and so is biased upwards, and the
        cross-fitted ("honest") one, which scores each half of the fold at the other's best epoch.
    """
    even_counts, odd_counts = correctness[:, ::2].sum(axis=1), correctness[:, 1::2].sum(axis=1)
    cross_fitted_count = even_counts[odd_counts.argmax()] + odd_counts[even_counts.argmax()]
    node_count = correctness.shape[1]
    return (even_counts + odd_counts).max() / node_count, cross_fitted_count / node_count


def cross_validate_classifier(
    key: PRNGKeyArray,
    graph: Graph,
    features: Float[np.ndarray, "nodes columns"] | None,
    use_edges: bool,
    epoch_count: int,
) -> dict[str, float]:
    """Cross-validates the authors' node classifier.

    As in their code, a node whose features are all zero is excluded from training and is assigned
    a random class. Here it scores the expected accuracy of that assignment.

    Args:
        key: The PRNG key of the folds, the initial parameters and dropout.
        graph: Gives the labels. Unlabeled nodes are neither trained on nor scored.
        features: A row per node; None for one-hot features, which needs `use_edges`.
        use_edges: Whether to train the GCN, or else the MLP.
        epoch_count: The number of full-batch updates.

    Returns:
        The means over folds of `compute_fold_accuracies`, under "paper" and "honest".
    """
    assert graph.labels is not None
    labels, class_count = graph.labels.codes.astype(np.int32), len(graph.labels.categories)
    nodes, is_labeled = np.arange(graph.num_nodes), labels >= 0
    has_features = np.ones(len(nodes), bool) if features is None else features.any(axis=1)
    folds = np.array_split(make_host_rng(key).permutation(nodes[is_labeled]), _FOLD_COUNT)
    train_masks = np.array([~np.isin(nodes, fold) for fold in folds]) & has_features & is_labeled
    normalized_graph = build_normalized_graph(graph.undirected_adjacency) if use_edges else None
    is_correct = _train_folds(
        key, train_masks, features, normalized_graph, labels.clip(0), class_count, epoch_count
    )
    accuracies = [
        compute_fold_accuracies(np.where(has_features[fold], correct[:, fold], 1 / class_count))
        for correct, fold in zip(np.asarray(is_correct), folds, strict=True)
    ]
    return dict(
        zip(("paper", "honest"), np.mean(accuracies, axis=0).round(4).tolist(), strict=True)
    )
