"""The forward-backward loss. Leading axes are members, or members and updates."""

import math
from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional


def bootstrap(heads: Sequence[Tensor], latents: Tensor, temperature: float) -> list[Tensor]:
    """F(s', pi_z, z) for each head of F(s', a, z), where pi_z is the softmax of F . z / temperature."""
    heads = [head.float() for head in heads]
    values = reduce(torch.minimum, [torch.linalg.vecdot(head, latents[..., None, :]) for head in heads])
    policy = torch.softmax(values / temperature, dim=-1)
    return [(head * policy[..., None]).sum(-2) for head in heads]


def target_measure(following: Sequence[Tensor], others: Tensor, discount: float) -> Tensor:
    """discount * F(s', pi_z, z) . B(u) for every pair, from the smaller head."""
    return reduce(torch.minimum, [head @ (discount * others).mT for head in following])


def fb_loss(heads: Sequence[Tensor], own: Tensor, others: Tensor, target: Tensor, orthonormality: float) -> Tensor:
    """The loss summed over members, from F(s, a, z) of each head, B(s), and B(u) of independent states u.

    mean (F . B(u) - target)^2 / 2 - mean F . B(s), plus mean (B(s) . B(u))^2, which for B of fixed length is
    the squared distance of B's covariance from the identity, up to a constant.
    """
    states, pairs = own.shape[1], own.shape[1] * others.shape[1]
    # Small operations cost more in overhead than in arithmetic, so all the squares share one product and one sum.
    products = torch.bmm(torch.cat([*heads, own * math.sqrt(2 * orthonormality)], dim=1), others.mT)
    wanted = torch.cat([*[target] * len(heads), torch.zeros_like(target)], dim=1)
    squares = functional.mse_loss(products, wanted, reduction="sum")
    return torch.sub(squares, (reduce(torch.add, heads) * own).sum(), alpha=2 * pairs / states) / (2 * pairs)
