import numpy as np
import pytest
from scipy import stats

import fastfb
from fastfb.evaluation.intervals import grouped_rate, wilson
from fastfb.worlds import make_world


@pytest.mark.parametrize(("world", "unit", "cell"), [("discrete", 1, 1), ("continuous", 0.1, 0)])
@pytest.mark.parametrize(("count", "areas"), [(1, (10, 40)), (2, (1, 16))])
def test_generated_tasks_keep_to_table_2(world, unit, cell, count, areas):
    rng = np.random.default_rng(0)

    def gap(low, high, box):
        return np.linalg.norm(np.maximum(0, np.maximum(box[0] - high, low - box[1])), axis=-1)

    for task in fastfb.generate_tasks(make_world(world).domain, 150, constraints=count, seed=3):
        boxes = [np.array([box.low, box.high]) / unit for box in task.constraints.shapes]
        (goal,) = task.goal.shapes
        centre, starts = np.array(goal.low if cell else goal.center) / unit, task.sample_starts(50, rng) / unit
        assert len(boxes) == count
        for box in boxes:
            sides = box[1] - box[0] + cell
            assert sides.min() >= 1 - 1e-9 and sides.max() <= 6 and areas[0] <= sides.prod() <= areas[1]
            assert box.min() >= 1 and box.max() <= 9 - cell
            assert gap(centre, centre, box) >= 2
            assert gap(starts, starts, box).min() >= 0.5
        assert count == 1 or gap(*boxes[0], boxes[1]) >= 3


def test_data_follow_appendix_b():
    rng = np.random.default_rng(0)
    finite, noisy = (make_world(name).collect(rng) for name in ("discrete", "continuous"))
    assert len({(*state, action) for state, action in zip(finite.states, finite.actions, strict=True)}) == 500
    visits, arrivals = noisy.states.reshape(100, -1, 2), noisy.arrivals.reshape(100, -1, 2)
    assert noisy.samples == 10**6 and abs(visits[0] - 0.5).max() <= 0.35
    np.testing.assert_array_equal(visits[1:], arrivals[:-1])


@pytest.mark.parametrize("successes", [0, 7, 40])
def test_wilson_interval_matches_scipy(successes):
    expected = stats.binomtest(successes, 40).proportion_ci(method="wilson")
    assert wilson(successes / 40, 40)[1:] == pytest.approx(expected)


def test_intervals_cover_the_truth_when_episodes_of_a_task_fail_together():
    rng = np.random.default_rng(0)
    rates = [grouped_rate(rng.binomial(100, rng.beta(0.4, 0.1, (1, 50))) / 100, 100) for _ in range(500)]
    assert 0.92 < np.mean([rate.low <= 0.8 <= rate.high for rate in rates]) < 0.99
