"""Adam over one flat buffer, so that a step is a few large operations however many layers there are."""

import math
from collections.abc import Sequence

import torch

from fastfb.training.device import compute_type

# CUDA's Adam gives each processor 65,536 numbers of a tensor, so one small buffer would leave most of them idle.
PIECES = {"cpu": 1, "cuda": 32}
ALIGNMENT = 64


class FlatAdam:
    """`weights` are what the network computes with: views of a copy of `master` in the compute type."""

    def __init__(self, initial: dict[str, torch.Tensor], device: torch.device, betas: tuple[float, float]) -> None:
        self.shapes, self.betas = {name: weight.shape for name, weight in initial.items()}, betas
        self.master = torch.cat([weight.flatten() for weight in initial.values()]).to(device)
        self.gradient, self.mean, self.square = (torch.zeros_like(self.master) for _ in range(3))
        self.steps, self.rate = torch.zeros((), device=device), torch.zeros((), device=device)
        self.working = self.master.to(compute_type(device), copy=True)
        self.weights = {name: view.requires_grad_() for name, view in self.split(self.working).items()}
        self._gradients = list(self.split(self.gradient).values())
        piece = ALIGNMENT * math.ceil(len(self.master) / PIECES[device.type] / ALIGNMENT)
        self._pieces = [flat.split(piece) for flat in (self.master, self.gradient, self.mean, self.square)]

    def split(self, flat: torch.Tensor) -> dict[str, torch.Tensor]:
        parts = flat.split([math.prod(shape) for shape in self.shapes.values()])
        return {name: part.view(shape).detach() for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}

    def step(self, outputs: Sequence[torch.Tensor], slopes: Sequence[torch.Tensor] | None = None) -> None:
        """Descend a scalar loss, or one whose gradients with respect to `outputs` are `slopes`."""
        torch._foreach_copy_(self._gradients, torch.autograd.grad(outputs, list(self.weights.values()), slopes))
        self.steps += 1
        # The kernel behind torch.optim.Adam(fused=True); the class itself imports the compiler stack, a second's work.
        master, gradient, mean, square = self._pieces
        torch._fused_adam_(
            master,
            gradient,
            mean,
            square,
            [],
            [self.steps] * len(master),
            lr=self.rate,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        self.working.copy_(self.master)
