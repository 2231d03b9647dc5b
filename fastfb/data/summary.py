"""Summarise transitions once, as the dynamics that a fast model keeps."""

import numpy as np

from fastfb.archive import Archive
from fastfb.data.transitions import Transitions
from fastfb.domain import Lattice
from fastfb.kernels import fitting
from fastfb.kernels.dynamics import Motion
from fastfb.kernels.grid import nearest_anchors, spread_over_anchors
from fastfb.kernels.jit import Array
from fastfb.operators import Operator, offsets_of

DRIFT_PASSES = 4
RECORDED_PER_ROW = 64
LEAST_PROBABILITY = 2e-3


def count_cells(data: Transitions) -> Operator:
    """The observed frequencies of a finite domain."""
    domain = data.domain
    cells, arrivals = domain.cell_numbers(data.states), domain.cell_numbers(data.arrivals)
    counts = np.ones(len(cells)) if data.counts is None else data.counts
    size = domain.cells.size
    terminal = np.bincount(arrivals, counts * data.terminated, size) / np.maximum(
        np.bincount(arrivals, counts, size), 1
    )
    rows = cells * domain.actions + data.actions
    return Operator.from_entries(domain.cells, domain.actions, rows, arrivals, counts, terminal)


def project(lattice: Lattice, drift: Array, begin: Array, residuals: Array, terminal: Array) -> Operator:
    """Where each anchor's drift and each of its residuals lead, spread over the hats there."""
    dims, actions = len(lattice.shape), drift.shape[1]
    centres = (lattice.points[:, None] + drift).reshape(-1, dims)
    kept = max(16, 2 ** (dims + 1))
    successors, weights = np.zeros((len(centres), kept), np.int32), np.zeros((len(centres), kept))
    fitting.project_rows(lattice.grid, centres, begin, residuals, successors, weights)
    rows, slots = np.nonzero(weights >= LEAST_PROBABILITY)
    return Operator.from_entries(lattice, actions, rows, successors[rows, slots], weights[rows, slots], terminal)


def _terminal_chances(data: Transitions, lattice: Lattice) -> Array:
    ended, arrived = np.zeros(lattice.size), np.zeros(lattice.size)
    if data.terminated.any():
        spread_over_anchors(lattice.grid, data.arrivals[data.terminated], ended)
        spread_over_anchors(lattice.grid, data.arrivals, arrived)
    return np.minimum(ended / np.maximum(arrived, 1e-9), 1.0)


def fit_motion(data: Transitions, lattice: Lattice, rng: np.random.Generator) -> tuple[Operator, Motion]:
    """Split continuous steps into a smooth drift and what is left over.

    Moving each step to its anchor, instead of spreading its start over hats too, halves the operator's blur.
    """
    domain = data.domain
    drift = np.zeros((lattice.size, domain.actions, domain.dims))
    residuals = np.empty(data.states.shape, np.float32)
    for fitted in range(DRIFT_PASSES + 1):
        sums = np.zeros((lattice.size, domain.actions, domain.dims + 1))
        fitting.fit_residuals(lattice.grid, drift, data.states, data.actions, data.arrivals, residuals, sums)
        if fitted < DRIFT_PASSES:
            drift += sums[..., :-1] / np.maximum(sums[..., -1:], 1e-12)
    rows = np.empty(len(residuals), np.int64)
    nearest_anchors(lattice.grid, data.states, rows)
    rows = rows * domain.actions + data.actions
    counts = np.bincount(rows, minlength=lattice.size * domain.actions)
    begin, grouped = offsets_of(counts), np.empty_like(residuals)
    fitting.group_by_row(rows, rng.permutation(len(rows)), begin, residuals, grouped)
    terminal = _terminal_chances(data, lattice)
    recorded = np.arange(len(rows)) - np.repeat(begin[:-1], counts) < RECORDED_PER_ROW
    recorded_begin = offsets_of(np.minimum(counts, RECORDED_PER_ROW))
    operator = project(lattice, drift, begin, grouped, terminal)
    return operator, _motion(operator, drift, recorded_begin, grouped[recorded])


def _motion(operator: Operator, drift: Array, begin: Array, recorded: Array) -> Motion:
    # An episode ends only well inside a terminal region, so that blur cannot end it just short of a goal there.
    return Motion(operator.lattice.grid, drift, 0.0, begin, recorded, operator.terminal > 0.95)


def store_motion(motion: Motion, archive: Archive) -> None:
    for name in ("drift", "recorded_begin", "recorded"):
        archive.arrays[f"motion.{name}"] = getattr(motion, name)


def restore_motion(archive: Archive, operator: Operator) -> Motion:
    size, dims, actions = operator.lattice.size, len(operator.lattice.shape), operator.rows.actions
    drift = archive.array("motion.drift", np.float64, size, actions, dims)
    recorded = archive.array("motion.recorded", np.float32, None, dims)
    return _motion(operator, drift, archive.offsets("motion.recorded_begin", size * actions, len(recorded)), recorded)
