"""Advantage actor-critic on real episodes: ApproPO's positive-response oracle, and RCPO's learner."""

from dataclasses import dataclass

import numpy as np
import torch

from fastfb.errors import InputError, whole_number
from fastfb.kernels.jit import Array
from fastfb.kernels.sampling import sample_episodes
from fastfb.models.embedding import Embedding
from fastfb.models.operator_oracle import TabledOracle
from fastfb.models.oracle import Column
from fastfb.policies import TablePolicy
from fastfb.seeds import draw_seed, generator

MAX_CELLS = 4096
# Appendix F.
HIDDEN, LEARNING_RATE = 128, 1e-2
ENTROPY = 0.01
ESTIMATE_STEPS = 100_000
UPDATES_PER_RESPONSE = 300


@dataclass(frozen=True)
class _Cached:
    column: Column
    weights: list[torch.Tensor]


class ActorCritic(TabledOracle):
    """A two-layer network on one-hot cells. It draws episodes from the embedding's operator and never reads it."""

    engine = "actor-critic on the simulator"

    def __init__(self, embedding: Embedding, episodes: int = 10) -> None:
        if not embedding.task.domain.finite:
            raise InputError("the actor-critic methods need a world of cells")
        cells, actions = (
            whole_number("the actor-critic's cells", len(embedding.goal), most=MAX_CELLS),
            embedding.task.domain.actions,
        )
        super().__init__(embedding)
        self.episodes, self.rng = episodes, generator(embedding.seed, "actor-critic")
        source = torch.Generator().manual_seed(draw_seed(self.rng))
        first = (2 * torch.rand(cells, HIDDEN, generator=source) - 1) / cells**0.5
        self.parameters = [part.requires_grad_() for part in (first, torch.zeros(HIDDEN, actions + 1))]
        self.adam = torch.optim.Adam(self.parameters, LEARNING_RATE, fused=True)
        self.cache: list[_Cached] = []

    def _outputs(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The log policy and the value of every cell. With one-hot inputs, the first layer is its weights."""
        outputs = self.parameters[0].relu() @ self.parameters[1]
        return torch.log_softmax(outputs[:, 1:], dim=1), outputs[:, 0]

    def _sample(self, policy: Array, episodes: int, rewards: Array, values: Array) -> tuple[Array, Array]:
        """The kernel's tallies, and the mean measurements of the episodes."""
        task, tallies = self.task, np.zeros((3, *policy.shape))
        starts, seed = self.rng.choice(task.start_cells, episodes), draw_seed(self.rng)
        episode = (self.embedding.ends, starts, task.horizon, task.discount)
        self.samples += sample_episodes(self.operator.rows, policy, *episode, rewards, values, seed, tallies)
        return tallies, np.tensordot(tallies[1], self.table) / episodes + self.offset

    def learn(self, weights: Array) -> Array:
        """One update toward more `weights . z`. Returns the mean measurements of the episodes that it used."""
        rewards = self.rewards(weights)
        rewards /= max(np.abs(rewards).max(), 1e-12)
        log_policy, values = self._outputs()
        policy, baseline = log_policy.exp(), values.detach()
        tallies, measured = self._sample(
            policy.detach().double().numpy(), self.episodes, rewards, baseline.double().numpy()
        )
        visits, _, returns = torch.from_numpy(tallies / tallies[0].sum()).float()
        actor = -((returns - visits * baseline[:, None]) * log_policy).sum()
        critic = (visits.sum(1) * values**2 / 2 - returns.sum(1) * values).sum()
        entropy = -(visits.sum(1, keepdim=True) * policy * log_policy).sum()
        self.adam.zero_grad()
        (actor + critic - ENTROPY * entropy).backward()
        self.adam.step()
        return measured

    def estimate(self, steps: int = ESTIMATE_STEPS) -> Column:
        """The greedy policy, measured on about this many fresh steps: those that chose it would flatter it."""
        table, before = self._outputs()[0].argmax(1).numpy().astype(np.int8), self.samples
        policy, unused = np.eye(self.task.domain.actions)[table], np.zeros(len(table))
        values = self._sample(policy, self.episodes, policy, unused)[1]
        if more := steps * self.episodes // max(self.samples - before, self.episodes):
            values = self._sample(policy, more, policy, unused)[1]
        return Column(TablePolicy(self.task.domain, table), values)

    def respond(self, weights: Array, enough: float = np.inf) -> Column:
        """A cached policy that is good enough; else train from the best one until the last episodes are."""
        if self.cache:
            best = max(self.cache, key=lambda entry: float(entry.column.values @ weights))
            if best.column.values @ weights >= enough:
                return best.column
            for parameter, stored in zip(self.parameters, best.weights, strict=True):
                parameter.data.copy_(stored)
        elif enough == -np.inf:
            return self.estimate(0)
        for _ in range(UPDATES_PER_RESPONSE):
            if self.learn(weights) @ weights >= enough and self.estimate(0).values @ weights >= enough:
                break
        self.columns.append(self.estimate())
        self.cache.append(_Cached(self.columns[-1], [parameter.detach().clone() for parameter in self.parameters]))
        return self.columns[-1]
