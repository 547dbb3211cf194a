"""NANG's objective: the networks applied to the data, and their losses combined."""

from dataclasses import dataclass
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxgraphgen.nang import losses
from jaxgraphgen.nang.attribute_rows import AttributeRows, RowBlock, sum_over_blocks
from jaxgraphgen.nang.config import NangConfig
from jaxgraphgen.nang.data import NangData
from jaxgraphgen.nang.losses import Scalar
from jaxgraphgen.nang.networks import Latents, Networks, adapt_inputs
from jaxgraphgen.train_state import Params

# A key for dropout, or None to evaluate without it.
DropoutKey = PRNGKeyArray | None


def _split_key(key: DropoutKey, count: int) -> Any:
    return [None] * count if key is None else jax.random.split(key, count)


@dataclass(frozen=True, eq=False)
class NangObjective:
    """NANG's losses at one value of the parameters. `NangState.build_objective` builds it.

    A method's `key` is the key for dropout, or None to evaluate without it.

    Attributes:
        params: Each network's parameters, by name.
        networks: Each network's module, by name.
        data: From `prepare_data`.
        config: Gives the weights of the losses.
    """

    params: dict[str, Params]
    networks: Networks
    data: NangData
    config: NangConfig

    def apply_network(self, key: DropoutKey, name: str, inputs: Any) -> Array:
        """Returns the output of the network `name` for `inputs`."""
        network, rngs = self.networks[name], None if key is None else {"dropout": key}
        inputs = adapt_inputs(network, inputs)
        return network.apply({"params": self.params[name]}, inputs, rngs=rngs)  # type: ignore[return-value]

    def encode_structure(self, key: DropoutKey) -> Latents:
        """Returns the paper's Z_A: every node's latent, from the graph."""
        return self.apply_network(key, "structure_encoder", self.data.normalized_graph)

    def encode_modalities(self, key: DropoutKey) -> tuple[Latents, Latents]:
        """Returns Z_Xo, the training nodes' latents from their attributes, and Z_A."""
        attribute_key, structure_key = _split_key(key, 2)
        attribute_latents = self.apply_network(attribute_key, "attribute_encoder", self.data.train)
        return attribute_latents, self.encode_structure(structure_key)

    def compute_attribute_loss(
        self, key: DropoutKey, rows: AttributeRows, streams: list[tuple[float, Latents]]
    ) -> Scalar:
        """Computes −log p(X | Z), averaged over the cells of `rows`.

        Args:
            key: The key for dropout, or None.
            rows: The target attributes.
            streams: Pairs of a weight and the latents of `rows` to decode.

        Returns:
            The weighted sum of the streams' losses.
        """
        weights, data = [weight for weight, _ in streams], self.data

        def compute_block_loss(key: DropoutKey, block: RowBlock, latents: list[Latents]) -> Scalar:
            targets, observed = block.build_targets(rows.width)
            total = jnp.zeros((), jnp.float32)
            for stream_key, weight, stream_latents in zip(
                _split_key(key, len(streams)), weights, latents, strict=True
            ):
                outputs = self.apply_network(stream_key, "attribute_decoder", stream_latents)
                cell_losses = losses.compute_cell_losses(
                    outputs, targets, data.binary, data.positive_weight
                )
                total += weight * jnp.sum(cell_losses * observed)
            return total

        keys = None if key is None else jax.random.split(key, len(rows.blocks.nodes))
        blocked_latents = [rows.split_into_blocks(latents) for _, latents in streams]
        total = sum_over_blocks(compute_block_loss, keys, rows.blocks, blocked_latents)
        return total / float(rows.row_count * rows.width)

    def compute_reconstruction_loss(
        self, key: DropoutKey, attribute_latents: Latents, structure_latents: Latents
    ) -> Scalar:
        """Returns equation 2 for the latents of both encoders. A weight of 0 skips its term."""
        data, self_weight, cross_weight = (
            self.data,
            self.config.self_weight,
            self.config.cross_weight,
        )
        attribute_key, self_key, cross_key = _split_key(key, 3)
        cross_latents = structure_latents[data.train.nodes]
        streams = [(self_weight, attribute_latents), (cross_weight, cross_latents)]
        streams = [(weight, latents) for weight, latents in streams if weight]
        loss = self.compute_attribute_loss(attribute_key, data.train, streams)
        for edge_key, weight, latents, targets in (
            (self_key, self_weight, structure_latents, data.edge_targets),
            (cross_key, cross_weight, attribute_latents, data.train_edge_targets),
        ):
            if weight:
                embeddings = self.apply_network(edge_key, "structure_decoder", latents)
                loss += weight * losses.compute_edge_loss(embeddings, targets)
        return loss

    def discriminate_latents(
        self, key: DropoutKey, attribute_latents: Latents, structure_latents: Latents
    ) -> losses.Logits:
        """Returns the discriminator's logits for the training nodes' latents of both encoders."""
        train_latents = structure_latents[self.data.train.nodes]
        chex.assert_equal_shape([attribute_latents, train_latents])
        latents = jnp.concatenate([attribute_latents, train_latents])
        return self.apply_network(key, "discriminator", latents)

    def compute_generator_loss(self, key: DropoutKey) -> Scalar:
        """Returns what the encoders and decoders minimize: equation 2, plus their side of 3."""
        encoder_key, decoder_key, discriminator_key = _split_key(key, 3)
        latents = self.encode_modalities(encoder_key)
        logits = self.discriminate_latents(discriminator_key, *latents)
        reconstruction_loss = self.compute_reconstruction_loss(decoder_key, *latents)
        return reconstruction_loss + losses.compute_adversarial_loss(logits)

    def compute_discriminator_loss(self, key: PRNGKeyArray) -> Scalar:
        """Returns what the discriminator minimizes: equation 3. `key` also samples the prior."""
        encoder_key, prior_key, real_key, fake_key = jax.random.split(key, 4)
        latents = self.encode_modalities(encoder_key)
        prior = jax.random.normal(prior_key, latents[0].shape, latents[0].dtype)
        prior_logits = self.apply_network(real_key, "discriminator", prior)
        latent_logits = self.discriminate_latents(fake_key, *latents)
        return losses.compute_discriminator_loss(prior_logits, latent_logits)

    def compute_validation_score(self, structure_latents: Latents) -> Scalar:
        """Scores the validation nodes' attributes as decoded from `structure_latents`.

        Returns:
            Recall@k if `data.validates_by_recall`, else minus the loss; 0 without such nodes.
        """
        rows = self.data.validation
        if rows is None:
            return jnp.zeros((), jnp.float32)
        latents = structure_latents[rows.nodes]
        if not self.data.validates_by_recall:
            return -self.compute_attribute_loss(None, rows, [(1.0, latents)])
        blocked_latents = rows.split_into_blocks(latents)
        total, row_count = sum_over_blocks(self._sum_recalls, rows.blocks, blocked_latents)
        return total / jnp.maximum(row_count, 1)

    def _sum_recalls(self, block: RowBlock, latents: Latents) -> Float[Array, "2"]:
        """Returns the sum of a block's recalls, and the number of its rows that have a tag."""
        present = block.build_targets(self.data.train.width)[0] != 0
        scores = self.apply_network(None, "attribute_decoder", latents)
        top_columns = jax.lax.top_k(scores, self.config.recall_cutoff)[1]
        hit_counts = jnp.take_along_axis(present, top_columns, axis=1).sum(axis=1)
        tag_counts = present.sum(axis=1)
        sums = [jnp.sum(hit_counts / jnp.maximum(tag_counts, 1)), jnp.sum(tag_counts > 0)]
        return jnp.stack(sums, dtype=jnp.float32)
