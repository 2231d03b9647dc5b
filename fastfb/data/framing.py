"""Find the domain of transitions that come without one. Nothing here depends on the units of an observation."""

from dataclasses import dataclass, replace

import numpy as np

from fastfb.data.anchors import MAX_DIMS, choose_anchors
from fastfb.data.layouts import Steps
from fastfb.data.transitions import Transitions
from fastfb.domain import MAX_ANCHORS, Domain, Table
from fastfb.errors import InputError
from fastfb.kernels.jit import Array

SMALL_WORLD = 4096
LEAST_HORIZON, CONTINUOUS_HORIZON = 100, 1000
GOAL_RADIUS = 0.05  # of each axis
KEPT_STATES = 4096


@dataclass(frozen=True)
class Frame:
    """What the source of the data knows beforehand."""

    name: str
    cells: bool | None = None  # whether states are whole-numbered cells
    horizon: int | None = None
    actions: int | None = None
    bounds: tuple[Array, Array] | None = None
    origins: Array | None = None


def _bounds(steps: Steps, known: Frame) -> tuple[Array, Array]:
    """The range of the data, or the declared one on axes where the data fill a good part of that."""
    parts = [steps.states, steps.arrivals, *([] if known.origins is None else [known.origins])]
    low, high = (
        np.array([pick([pick(part[:, axis]) for part in parts]) for axis in range(parts[0].shape[1])])
        for pick in (np.min, np.max)
    )
    if known.bounds is None:
        return low, high
    declared = known.bounds[1] - known.bounds[0] <= (np.inf if known.cells else 4 * (high - low))
    return np.minimum(low, np.where(declared, known.bounds[0], low)), np.maximum(
        high, np.where(declared, known.bounds[1], high)
    )


def _finite(steps: Steps, known: Frame, bare: Domain) -> Domain | None:
    """The domain of cells, unless the observations are not whole numbers, or are too fine for states to recur."""
    with np.errstate(over="ignore"):
        size = np.prod(np.subtract(bare.high, bare.low) + 1)
    whole = all((part == np.rint(part)).all() for part in (steps.states[:100], steps.states, steps.arrivals))
    if not whole or size > MAX_ANCHORS or bare.dims > 16:
        if known.cells:
            raise InputError(
                f"the observations of {known.name} must be whole numbers that span at most {MAX_ANCHORS:,} cells"
            )
        return None
    domain = replace(bare, free=np.zeros(int(size), np.bool_))
    free, arrivals = np.asarray(domain.free), domain.cell_numbers(steps.arrivals[steps.seen])
    free[domain.cell_numbers(steps.states)] = True
    if not known.cells and size > SMALL_WORLD and free.sum() > len(steps.states) / 3:
        return None
    free[arrivals] = True
    if known.origins is not None:
        free[domain.cell_numbers(known.origins)] = True
    ends = np.bincount(arrivals, 2.0 * steps.terminated[steps.seen] - 1, len(free)) > 0
    return replace(domain, ends=ends, horizon=known.horizon or max(LEAST_HORIZON, 12 * int(free.sum())))


def _cost_table(domain: Domain, steps: Steps, costs: Array, counts: tuple[int, ...] | None) -> Table:
    """The mean logged cost of each state and action. Where there is none, it is the worst, so as not to look free."""
    if counts is None:
        kept = np.arange(0, len(costs), -(-len(costs) // KEPT_STATES))
        return Table(costs[kept, None, None], points=steps.states[kept])
    picture = (*counts[::-1], domain.actions)
    rows = np.ravel_multi_index((*domain.tiles(steps.states, picture[:-1]), steps.actions), picture)
    tries, totals = (np.bincount(rows, weights, np.prod(picture)).reshape(picture) for weights in (None, costs))
    means = np.where(tries > 0, totals / np.maximum(tries, 1), costs.max())
    # Episodes take no action where they end.
    return Table((means * (tries.any(axis=-1, keepdims=True) | (not domain.finite)))[..., None])


def _covered_states(domain: Domain, states: Array, counts: tuple[int, ...] | None) -> Array:
    """Logged states, spread evenly over where the data go."""
    if counts is not None:
        tiles = np.ravel_multi_index(domain.tiles(states, counts[::-1]), counts[::-1])
        one_each = np.full(np.prod(counts), -1)
        one_each[tiles] = np.arange(len(tiles))
        states = states[one_each[one_each >= 0]]
    return states[np.random.default_rng(0).permutation(len(states))[:KEPT_STATES]]


def frame(steps: Steps, known: Frame) -> Transitions:
    if not (seen := steps.seen).any():
        raise InputError(f"{known.name} holds no transition: each of its episodes has only one row")
    low, high = _bounds(steps, known)
    actions, horizon = known.actions or int(steps.actions.max()) + 1, known.horizon or CONTINUOUS_HORIZON
    bare = Domain(known.name, tuple(low.tolist()), tuple(high.tolist()), actions, horizon, origins=known.origins)
    domain = None if known.cells is False else _finite(steps, known, bare)
    counts = None if domain is None else domain.cells.shape
    smooth: tuple[int, ...] = ()
    if domain is None:
        high = np.where(high > low, high, low + np.maximum(np.abs(low), 1.0))
        domain = replace(bare, high=tuple(high.tolist()), goal_radius=tuple((GOAL_RADIUS * (high - low)).tolist()))
        counts, smooth = choose_anchors(domain, steps.states) if domain.dims <= MAX_DIMS else (None, ())
        if known.origins is None:
            domain = replace(domain, origins=_covered_states(domain, steps.states, counts))
    if steps.costs is not None:
        domain = replace(domain, tables={"costs": _cost_table(domain, steps, steps.costs, counts)})
    rows = slice(None) if seen.all() else seen
    parts = (steps.states[rows], steps.actions[rows], steps.arrivals[rows], steps.terminated[rows])
    unseen_ends = (steps.states[~seen], steps.actions[~seen])
    return Transitions(domain, *parts, anchors=counts, smooth=smooth, unseen_ends=unseen_ends)
