"""Summarise transitions once, as the dynamics that a model keeps."""

from typing import NamedTuple

import numpy as np

from fastfb.archive import Archive
from fastfb.data.anchors import refine
from fastfb.data.transitions import Transitions
from fastfb.domain import Domain, Lattice
from fastfb.kernels import fitting
from fastfb.kernels.dynamics import Motion
from fastfb.kernels.grid import nearest_anchors, spread_over_anchors
from fastfb.kernels.jit import Array
from fastfb.operators import Operator, offsets_of

DRIFT_PASSES = 4
PLANNED_ANCHORS = 96 * 96
RECORDED_PER_ROW = 64
LEAST_PROBABILITY = 2e-3
# Ends that vary between rows by less than this multiple of chance variation do not depend on the row.
LEAST_DISPERSION = 2.0


class Dynamics(NamedTuple):
    operator: Operator
    motion: Motion | None  # for continuous states

    def store(self, archive: Archive) -> None:
        archive.facts["anchors"] = self.operator.lattice.shape
        self.operator.store(archive)
        for name in () if self.motion is None else ("drift", "recorded_begin", "recorded"):
            archive.arrays[f"motion.{name}"] = getattr(self.motion, name)

    @classmethod
    def restore(cls, archive: Archive, domain: Domain) -> Dynamics:
        lattice = domain.cells if domain.finite else domain.lattice(archive.facts["anchors"])
        operator = Operator.restore(archive, lattice, domain.actions)
        if domain.finite:
            return cls(operator, None)
        drift = archive.array("motion.drift", np.float64, lattice.size, domain.actions, domain.dims)
        recorded = archive.array("motion.recorded", np.float32, None, domain.dims)
        begin = archive.offsets("motion.recorded_begin", lattice.size * domain.actions, len(recorded))
        return cls(operator, _motion(operator, drift, begin, recorded))


def _rows(lattice: Lattice, domain: Domain, states: Array, actions: Array) -> Array:
    anchors = np.empty(len(states), np.int64)
    if domain.finite:
        anchors = domain.cell_numbers(states)
    else:
        nearest_anchors(lattice.grid, states, anchors)
    return anchors * domain.actions + actions


def _trusted(data: Transitions, lattice: Lattice, rows: Array) -> Array:
    """Which transitions to keep. A row that sometimes ends the episode unseen would look safer than it is."""
    size = lattice.size * data.domain.actions
    if data.unseen_ends is not None and len(data.unseen_ends[1]):
        ends = np.bincount(_rows(lattice, data.domain, *data.unseen_ends), minlength=size)
        tries = ends + np.bincount(rows, minlength=size)
        rate = ends.sum() / tries.sum()
        dispersion = np.mean((ends - rate * tries)[tries > 0] ** 2 / tries[tries > 0]) / (rate * (1 - rate))
        if dispersion > LEAST_DISPERSION and (kept := ends[rows] == 0).any():
            return kept
    return np.ones(len(rows), np.bool_)


def _count_cells(data: Transitions) -> Operator:
    """The observed frequencies of a finite domain."""
    domain = data.domain
    rows, arrivals = _rows(domain.cells, domain, data.states, data.actions), domain.cell_numbers(data.arrivals)
    counts = np.ones(len(rows)) if data.counts is None else data.counts
    size = domain.cells.size
    terminal = np.bincount(arrivals, counts * data.terminated, size) / np.maximum(
        np.bincount(arrivals, counts, size), 1
    )
    weights = counts * _trusted(data, domain.cells, rows)
    return Operator.from_entries(domain.cells, domain.actions, rows, arrivals, weights, terminal)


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


def _resampled(values: Array, coarse: Lattice, fine: Lattice, order: int) -> Array:
    """(anchors, ...) values on a finer lattice: the nearest at order 0, and interpolated at order 1."""
    from scipy.ndimage import zoom

    factors = np.divide(fine.shape, coarse.shape)[::-1]
    columns = values.reshape(coarse.size, -1).T.reshape(-1, *coarse.shape[::-1])
    zoomed = [zoom(column, factors, order=order, mode="nearest").ravel() for column in columns]
    return np.stack(zoomed, axis=1).reshape(fine.size, *values.shape[1:])


def _picked(begin: Array, residuals: Array, rows: Array) -> tuple[Array, Array]:
    """The first few residuals of each of `rows`, and where each row's begin."""
    counts = np.minimum(np.diff(begin.astype(np.int64))[rows], RECORDED_PER_ROW)
    picked = offsets_of(counts)
    return picked, residuals[np.arange(picked[-1]) + np.repeat(begin[rows].astype(np.int64) - picked[:-1], counts)]


def _fit_motion(data: Transitions, lattice: Lattice, fine: Lattice, rng: np.random.Generator) -> Dynamics:
    """Split continuous steps into a smooth drift and what is left over.

    Moving each step to its anchor, instead of spreading its start over hats too, halves the operator's blur.
    What remains is up to a hat's width in each step, so the fit is then carried over to the `fine` lattice.
    """
    domain = data.domain
    drift = np.zeros((lattice.size, domain.actions, domain.dims))
    residuals = np.empty(data.states.shape, np.float32)
    for fitted in range(DRIFT_PASSES + 1):
        sums = np.zeros((lattice.size, domain.actions, domain.dims + 1))
        fitting.fit_residuals(lattice.grid, drift, data.states, data.actions, data.arrivals, residuals, sums)
        if fitted < DRIFT_PASSES:
            drift += sums[..., :-1] / np.maximum(sums[..., -1:], 1e-12)
    rows = _rows(lattice, domain, data.states, data.actions)
    if not (kept := _trusted(data, lattice, rows)).all():
        rows, residuals = rows[kept], residuals[kept]
    counts = np.bincount(rows, minlength=lattice.size * domain.actions)
    begin, grouped = offsets_of(counts), np.empty_like(residuals)
    fitting.group_by_row(rows, rng.permutation(len(rows)), begin, residuals, grouped)
    terminal = _terminal_chances(data, lattice)
    if fine != lattice:
        lenders = _resampled(np.arange(len(counts)).reshape(lattice.size, -1), lattice, fine, 0)
        begin, grouped = _picked(begin, grouped, lenders.ravel())
        drift, terminal = _resampled(drift, lattice, fine, 1), _resampled(terminal, lattice, fine, 1).clip(0, 1)
    operator = project(fine, drift, begin, grouped, terminal)
    return Dynamics(operator, _motion(operator, drift, *_picked(begin, grouped, np.arange(len(begin) - 1))))


def _motion(operator: Operator, drift: Array, begin: Array, recorded: Array) -> Motion:
    # An episode ends only well inside a terminal region, so that blur cannot end it just short of a goal there.
    return Motion(operator.lattice.grid, drift, 0.0, begin, recorded, operator.terminal > 0.95)


def summarise(data: Transitions, rng: np.random.Generator, planned: int = PLANNED_ANCHORS) -> Dynamics | None:
    """None if the states have too many dimensions for a grid of anchors."""
    if data.domain.finite:
        return Dynamics(_count_cells(data), None)
    if data.anchors is None:
        return None
    fine = data.domain.lattice(refine(data.anchors, data.smooth, planned))
    return _fit_motion(data, data.domain.lattice(data.anchors), fine, rng)
