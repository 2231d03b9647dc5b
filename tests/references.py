"""Plain, slow answers that share no code with the product."""

from collections import deque

import numpy as np
from scipy.optimize import linprog

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)]


def grid_step(walls, x, y, action):
    height, width = walls.shape
    to_x, to_y = x + STEPS[action][0], y + STEPS[action][1]
    return (to_x, to_y) if 0 <= to_x < width and 0 <= to_y < height and not walls[to_y, to_x] else (x, y)


def safe_distances(blocked, goal):
    """Steps to the goal from every cell that has a path avoiding `blocked[y, x]`."""
    distances = {} if blocked[goal[1], goal[0]] else {goal: 0}
    queue = deque(distances)
    while queue:
        cell = queue.popleft()
        for action in range(4):
            near = grid_step(blocked, *cell, action)
            if near not in distances:
                distances[near] = distances[cell] + 1
                queue.append(near)
    return distances


def walk(policy, walls, start, goal, horizon=100):
    path = [start]
    while path[-1] != goal and len(path) <= horizon:
        path.append(grid_step(walls, *path[-1], policy.act([path[-1]])[0]))
    return path


def open_grid(side=10):
    """P[state, action, successor], with state = x + side * y."""
    dynamics, walls = np.zeros((side * side, 5, side * side)), np.zeros((side, side), bool)
    for y, x, action in np.ndindex(side, side, 5):
        to_x, to_y = grid_step(walls, x, y, action)
        dynamics[x + side * y, action, to_x + side * to_y] = 1
    return dynamics


def dense(operator):
    size, actions, rows = operator.lattice.size, operator.rows.actions, operator.rows
    dynamics = np.zeros((size * actions, size))
    for row in range(size * actions):
        entries = slice(rows.begin[row], rows.begin[row + 1])
        dynamics[row, rows.successor[entries]] = rows.probability[entries]
    return dynamics.reshape(size, actions, size)


def policy_values(dynamics, table, reward, carry):
    flow = dynamics[np.arange(len(table)), table] * np.reshape(carry, (-1, 1))
    return np.linalg.solve(np.eye(len(table)) - flow, reward)


def optimal_values(dynamics, reward, carry, sweeps=3000):
    values = np.zeros(len(dynamics))
    for _ in range(sweeps):
        values = reward + carry * (dynamics @ values).max(axis=1)
    return values


def occupancy_program(dynamics, start, carry, objective, limited, limits):
    """The most `objective . x` over occupancies x[state, action] with `limited @ x <= limits`, or None."""
    size, actions, _ = dynamics.shape
    flow = np.repeat(np.eye(size), actions, axis=1) - (dynamics * np.reshape(carry, (-1, 1, 1))).reshape(-1, size).T

    def per_action(values):
        return np.broadcast_to(np.reshape(values, (size, -1)), (size, actions)).ravel()

    result = linprog(-per_action(objective), [per_action(row) for row in limited], limits, flow, start)
    return -result.fun if result.status == 0 else None


def mountain_car_log(count, rng):
    """Steps of Moore's mountain car from uniform states, as Gymnasium's MountainCar-v0 takes them."""
    position, speed, actions = (
        rng.uniform(-1.2, 0.6, count),
        rng.uniform(-0.07, 0.07, count),
        rng.integers(3, size=count),
    )
    new_speed = (speed + 0.001 * (actions - 1) - 0.0025 * np.cos(3 * position)).clip(-0.07, 0.07)
    new_position = (position + new_speed).clip(-1.2, 0.6)
    new_speed[(new_position == -1.2) & (new_speed < 0)] = 0
    return {
        "observations": np.column_stack([position, speed]),
        "actions": actions,
        "next_observations": np.column_stack([new_position, new_speed]),
        "terminals": (new_position >= 0.5) & (new_speed >= 0),
    }
