"""NANG as pure JAX functions: it predicts the attributes of nodes from the graph's structure.

After Chen et al., "Node Attribute Generation on Graphs". Attributes and structure are encoded into
one latent space, which a discriminator holds to a Gaussian prior, and either latent decodes to
either modality. `prepare_data` runs on the host. `init_state`, `train_step` and
`predict_attributes` are pure, and work under `jit`, `scan` and `vmap`.
"""

lazy from jaxgraphgen.nang.attribute_rows import AttributeRows
lazy from jaxgraphgen.nang.config import NangConfig
lazy from jaxgraphgen.nang.data import AttributeMatrix, NangData, encode_attributes, prepare_data
lazy from jaxgraphgen.nang.edge_targets import EdgeTargets
lazy from jaxgraphgen.nang.losses import (
    compute_adversarial_loss,
    compute_cell_losses,
    compute_discriminator_loss,
    compute_edge_loss,
)
lazy from jaxgraphgen.nang.model_selection import TrainingResult, train_with_validation
lazy from jaxgraphgen.nang.networks import (
    MLP,
    AttributeEncoder,
    GraphConvolutionEncoder,
    StructureEncoder,
)
lazy from jaxgraphgen.nang.objective import NangObjective
lazy from jaxgraphgen.nang.training import NangState, init_state, predict_attributes, train_step

__all__ = [
    "MLP",
    "AttributeEncoder",
    "AttributeMatrix",
    "AttributeRows",
    "EdgeTargets",
    "GraphConvolutionEncoder",
    "NangConfig",
    "NangData",
    "NangObjective",
    "NangState",
    "StructureEncoder",
    "TrainingResult",
    "compute_adversarial_loss",
    "compute_cell_losses",
    "compute_discriminator_loss",
    "compute_edge_loss",
    "encode_attributes",
    "init_state",
    "predict_attributes",
    "prepare_data",
    "train_step",
    "train_with_validation",
]
