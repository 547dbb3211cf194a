"""ShadowCast in plain PyTorch, as the paper writes it: nodes are one-hot vectors throughout.

Time is the first axis of a batch of walks.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import get_label_codes

# The authors' settings for Cora-ML, which are also those of `ShadowCastConfig.paper()`.
_WALK_LENGTH, _BATCH_SIZE = 16, 128
_EMBEDDING_SIZE, _NOISE_SIZE = 128, 16
_CASTER_UNITS, _GENERATOR_UNITS, _CRITIC_UNITS = 10, 50, 40
_CASTER_LEARNING_RATE, _ADVERSARIAL_LEARNING_RATE = 0.01, 2e-4
_ADVERSARIAL_BETAS = 0.5, 0.9
_GENERATOR_DECAY, _CRITIC_DECAY = 1e-7, 5e-5
_CRITIC_STEP_COUNT = 3
_GRADIENT_PENALTY_WEIGHT = 10
_TEMPERATURE = 10.0
# A neighbor's offset is a random integer below this, modulo the degree. The bias is negligible.
_RANDOM_INTEGER_BOUND = 2**31


class _ShadowCaster(nn.Module):
    def __init__(self, group_count: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(group_count, _CASTER_UNITS)
        self.output_layer = nn.Linear(_CASTER_UNITS, group_count)

    def forward(self, labels: Tensor) -> Tensor:
        """Returns label logits for sequences of one-hot `labels`."""
        return self.output_layer(self.lstm(labels)[0])


class _Generator(nn.Module):
    def __init__(self, node_count: int, group_count: int) -> None:
        super().__init__()
        self.noise_layers = nn.Sequential(
            nn.Linear(_NOISE_SIZE, _GENERATOR_UNITS),
            nn.Tanh(),
            nn.Linear(_GENERATOR_UNITS, 2 * _GENERATOR_UNITS),
            nn.Tanh(),
        )
        self.cell = nn.LSTMCell(_EMBEDDING_SIZE + group_count, _GENERATOR_UNITS)
        self.output_layer = nn.Linear(_GENERATOR_UNITS, node_count)
        self.embedding = nn.Linear(node_count, _EMBEDDING_SIZE, bias=False)

    def forward(self, shadow: Tensor) -> Tensor:
        """Samples one-hot walks for `shadow` by straight-through Gumbel softmax."""
        batch_size = shadow.shape[1]
        noise = torch.randn(batch_size, _NOISE_SIZE, device=shadow.device)
        carry = tuple(half.contiguous() for half in self.noise_layers(noise).chunk(2, dim=1))
        embedded, steps = shadow.new_zeros(batch_size, _EMBEDDING_SIZE), []
        for labels in shadow:
            carry = self.cell(torch.cat([embedded, labels], dim=1), carry)
            logits = self.output_layer(carry[0])
            steps.append(functional.gumbel_softmax(logits, _TEMPERATURE, hard=True))
            embedded = self.embedding(steps[-1])
        return torch.stack(steps)


class _Critic(nn.Module):
    def __init__(self, node_count: int, group_count: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(node_count + group_count, _EMBEDDING_SIZE, bias=False)
        # Not `nn.LSTM`: cuDNN's kernel lacks the second derivative that the gradient penalty needs.
        self.cell = nn.LSTMCell(_EMBEDDING_SIZE, _CRITIC_UNITS)
        self.output_layer = nn.Linear(_CRITIC_UNITS, 1)

    def forward(self, walks: Tensor, shadow: Tensor) -> Tensor:
        """Returns a score for each of the one-hot `walks`."""
        carry = None
        for embedded in self.embedding(torch.cat([walks, shadow], dim=2)):
            carry = self.cell(embedded, carry)
        assert carry is not None
        return self.output_layer(carry[0])


def _take_optimizer_step(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


class ShadowCastTrainer:
    """The three networks, their graph and their optimizers, all on one device.

    Args:
        graph: A labeled graph without isolated nodes.
        device: A PyTorch device.
    """

    def __init__(self, graph: Graph, device: str) -> None:
        adjacency = graph.undirected_adjacency
        labels, group_names = get_label_codes(graph)
        self.device, self.node_count, group_count = device, graph.num_nodes, len(group_names)
        self.indptr = torch.tensor(adjacency.indptr, dtype=torch.long).to(device)
        self.neighbors = torch.tensor(adjacency.indices, dtype=torch.long).to(device)
        self.degrees = self.indptr.diff()
        self.labels = torch.eye(group_count)[torch.tensor(labels, dtype=torch.long)].to(device)
        self.caster = _ShadowCaster(group_count).to(device)
        self.generator = _Generator(self.node_count, group_count).to(device)
        self.critic = _Critic(self.node_count, group_count).to(device)
        self.caster_optimizer = torch.optim.Adam(self.caster.parameters(), _CASTER_LEARNING_RATE)
        self.generator_optimizer, self.critic_optimizer = (
            torch.optim.Adam(
                network.parameters(),
                _ADVERSARIAL_LEARNING_RATE,
                _ADVERSARIAL_BETAS,
                weight_decay=decay,
            )
            for network, decay in ((self.generator, _GENERATOR_DECAY), (self.critic, _CRITIC_DECAY))
        )

    def sample_random_walks(self, walk_count: int) -> Tensor:
        """Returns the node indices of `walk_count` uniform random walks on the graph."""
        shape = _WALK_LENGTH - 1, walk_count
        steps = [torch.randint(self.node_count, (walk_count,), device=self.device)]
        for random_integers in torch.randint(_RANDOM_INTEGER_BOUND, shape, device=self.device):
            nodes = steps[-1]
            steps.append(self.neighbors[self.indptr[nodes] + random_integers % self.degrees[nodes]])
        return torch.stack(steps)

    @torch.no_grad()
    def generate_walks(self, walk_count: int) -> Tensor:
        """Returns the node indices of `walk_count` walks from the generator."""
        return self.generator(self._cast_shadow(self.sample_random_walks(walk_count))).argmax(dim=2)

    def run_iteration(self) -> None:
        """Updates the caster once, the generator once, and the critic three times."""
        walks = self.sample_random_walks(_BATCH_SIZE)
        labels = self.labels[walks]
        caster_loss = functional.cross_entropy(
            self.caster(labels).flatten(0, 1), labels.flatten(0, 1)
        )
        _take_optimizer_step(self.caster_optimizer, caster_loss)
        shadow = self._cast_shadow(walks)
        generator_loss = -self.critic(self.generator(shadow), shadow).mean()
        _take_optimizer_step(self.generator_optimizer, generator_loss)
        for _ in range(_CRITIC_STEP_COUNT):
            critic_loss = self._compute_critic_loss(self.sample_random_walks(_BATCH_SIZE))
            _take_optimizer_step(self.critic_optimizer, critic_loss)

    @torch.no_grad()
    def _cast_shadow(self, walks: Tensor) -> Tensor:
        return self.caster(self.labels[walks]).softmax(dim=2)

    def _compute_critic_loss(self, walks: Tensor) -> Tensor:
        """The Wasserstein loss with gradient penalty (Gulrajani et al., 2017)."""
        shadow = self._cast_shadow(walks)
        real_walks = functional.one_hot(walks, self.node_count).float()
        with torch.no_grad():
            fake_walks = self.generator(shadow)
        interpolation = torch.rand(_BATCH_SIZE, 1, device=self.device)
        interpolated = torch.lerp(real_walks, fake_walks, interpolation).requires_grad_()
        (gradients,) = torch.autograd.grad(
            self.critic(interpolated, shadow).sum(), interpolated, create_graph=True
        )
        penalty = (torch.linalg.vector_norm(gradients, dim=(0, 2)) - 1).square().mean()
        real_score = self.critic(real_walks, self.labels[walks]).mean()
        fake_score = self.critic(fake_walks, shadow).mean()
        return _GRADIENT_PENALTY_WEIGHT * penalty - (real_score - fake_score)
