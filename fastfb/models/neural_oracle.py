"""F and B as the oracle for requirements: embed the weighted measurements, and act greedily on the result."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from fastfb.errors import InputError
from fastfb.kernels.jit import Array
from fastfb.models.fb_networks import expected, on_sphere
from fastfb.models.neural import forecast_starts, on_support, unchecked_forecast
from fastfb.models.operator_oracle import OperatorOracle
from fastfb.models.oracle import Column, Oracle
from fastfb.policies import TablePolicy
from fastfb.tasks.task import Task

if TYPE_CHECKING:
    from fastfb.models.paper import PaperModel

MAX_RESPONSES = 200


class NeuralOracle(Oracle):
    """Estimates come from the stored dynamics if there are any, and from F otherwise."""

    engine = "network alone"

    def __init__(self, model: PaperModel, task: Task, seed: int) -> None:
        super().__init__(task)
        self.model, self.responses = model, 0
        self.judge = None if model.dynamics is None else OperatorOracle(model.embedding(task, seed))
        if self.judge is None:
            model.check_discount(task)
        else:
            self.columns, self.tolerance = self.judge.columns, self.judge.tolerance
        starts = forecast_starts(task, seed)
        self.start_layer = model.state_layer(starts)
        parts, skipped = zip(*(self._on_support(name, starts) for name in task.measurements), strict=True)
        self.embedded, self.offset = model.embed(np.concatenate(parts)), -np.concatenate(skipped)

    def _on_support(self, name: str, starts: Array) -> tuple[Array, Array]:
        """A measurement as B can embed it, and what its sum should leave out."""
        model, measurement = self.model, self.task.measurements[name]
        if measurement.region is not None:
            on_support(model, measurement.region, f"the measurement {name!r}")
        values = np.array(
            [measurement.at(model.support, np.full(len(model.support), a)) for a in range(model.domain.actions)]
        )
        # A logged cost varies with the action only through its noise or its timing, so its mean over actions serves.
        if name not in model.domain.tables and (values != values[0]).any():
            raise InputError(
                f"the measurement {name!r} depends on the action, but B embeds only functions of the state"
            )
        # F goes on counting at the goal and in absorbing states, where an episode counts once.
        once = np.where(
            model.resting | (name == self.task.goal_name and bool(self.task.goal.shapes)), 1 - model.discount, 1.0
        )
        skipped = measurement.skips_start * measurement.at(starts, np.zeros(len(starts), np.int64)).mean(axis=0)
        return values.mean(axis=0).T * once, skipped

    def respond(self, weights: Array, enough: float = np.inf) -> Column:
        # F is smooth in z, so its responses never repeat exactly and a search would not end.
        if self.responses >= MAX_RESPONSES:
            return max(self.columns, key=lambda column: float(column.values @ weights))
        self.responses += 1
        probe = torch.from_numpy(weights / max(np.abs(weights).max(), 1e-300)).to(self.embedded)[None] @ self.embedded
        policy = self.model.policy(on_sphere(probe), probe)
        if self.judge is not None:
            points = self.judge.operator.lattice.points
            return self.judge.column(
                policy.act(points).astype(np.int8), None if isinstance(policy, TablePolicy) else policy
            )
        (values,) = expected(self.model.weights, self.start_layer, on_sphere(probe), self.embedded).astype(np.float64)
        chosen = values[np.arange(len(values)), (values @ weights).argmax(axis=1)] + self.offset
        reward, cost = (chosen[:, self.places.get(name, [])].sum(axis=1) for name in (self.task.goal_name, "cost"))
        self.columns.append(Column(policy, chosen.mean(axis=0), forecast=unchecked_forecast(reward, cost)))
        return self.columns[-1]
