import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import fastfb
from bench.plain_fb import PlainFB, PlainTrainer, literal_algorithm_1
from fastfb.models.fb_networks import Features
from fastfb.models.neural import NeuralProblem
from fastfb.solvers.dual import dual_ascent
from fastfb.training import optimiser
from fastfb.training.fb_loss import bootstrap, fb_loss, target_measure
from fastfb.training.fb_trainer import Trainer
from fastfb.training.settings import paper_settings
from fastfb.worlds import make_world
from tests import references

STEPS = 2000
SMALL = {"recipe": "paper", "width": 32, "dim": 16, "batch": 32, "device": "cpu"}
SMALL_WORDS = "--recipe paper --width 32 --dim 16 --batch 32 --device cpu"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Networks that have learned an open 3x3 world."""
    path = tmp_path_factory.mktemp("maps") / "tiny.txt"
    path.write_text("...\n...\n...\n")
    settings = {"width": 64, "dim": 9, "batch": 64, "discount": 0.7, "temperature": 0.3, "polyak": 0.5, "cycle": 20}
    return fastfb.train(path, recipe="paper", updates=3000, learning_rate=1e-3, device="cpu", **settings)


def test_the_exact_successor_measure_is_where_the_loss_is_stationary():
    """With B one-hot and every (s, a, u) in the batch, F = M / rho must zero the gradient."""
    dynamics, discount, rng = torch.from_numpy(references.open_grid(2)), 0.9, np.random.default_rng(0)
    backward, latent = 2 * torch.eye(4, dtype=torch.float64), torch.from_numpy(rng.normal(size=4))
    here = torch.eye(4, dtype=torch.float64)[:, None].expand(4, 5, 4)
    measure = here.clone()
    for _ in range(400):
        policy = torch.softmax(2 * measure @ latent / 30.0, dim=1)
        measure = here + discount * dynamics @ torch.einsum("sa,sau->su", policy, measure)
    following = bootstrap([(2 * measure)[dynamics.argmax(2).flatten()][None]], latent.float().expand(1, 20, 4), 30.0)
    others = backward.float().repeat(5, 1)[None]

    def slope(forward):
        forward = forward.float().reshape(1, 20, 4).requires_grad_()
        own = backward.float().repeat_interleave(5, dim=0)[None]
        loss = fb_loss([forward], own, others, target_measure(following, others, discount), 1.0)
        return torch.autograd.grad(loss, forward)[0].abs().max()

    assert slope(2 * measure) < 1e-5 < 1e-3 < slope(2.1 * measure)


@pytest.mark.parametrize("world", ["discrete", "continuous"])
def test_the_tuned_loss_and_gradients_are_those_of_plain_torch(world, monkeypatch):
    monkeypatch.setattr(optimiser, "compute_type", lambda device: torch.float32)
    data = make_world(world).collect(np.random.default_rng(0))
    settings = paper_settings(finite=data.domain.finite, updates=1)
    trainer, plain = Trainer([data], [0], settings, torch.device("cpu")), PlainTrainer(data, settings)
    plain.online.adopt(trainer.weights)
    plain.target.adopt(trainer.weights)
    drawn = np.random.default_rng(1).integers(len(data.actions), size=(3, 1, 128))
    monkeypatch.setattr(trainer.replays[0], "sample", lambda shape, rng: drawn)
    batch = trainer.prepare(trainer.draw_cycle(0)[0], trainer.named("target", torch.float32))
    expected = plain.loss(*torch.from_numpy(drawn[:2, 0]), batch.latents[0, 0])
    expected.backward()
    ((_, loss),) = trainer.cycles(0)
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    for network, name, layer in (("F", "F.1.weight", plain.online.f[3]), ("B", "B.0.weight", plain.online.b[0])):
        adam = trainer.adams[network]
        torch.testing.assert_close(adam.split(adam.gradient)[name][0], layer.weight.grad.T, atol=1e-4, rtol=1e-3)


def test_forecasts_approach_the_exact_values_of_a_tiny_world(tiny):
    points, errors = tiny.domain.cells.points, []
    for goal in range(9):
        problem = NeuralProblem(tiny, tiny.task(points[goal], discount=0.7), 0)
        exact = references.optimal_values(references.open_grid(3), np.eye(9)[goal], 0.7)
        errors.append(problem.values(0.0, tiny.state_layer(points)) / exact - 1)
        assert tiny.solve(points[goal], discount=0.7, improve=False).predicted_success == 1
    assert np.abs(errors).mean() < 0.15


def test_a_second_thread_changes_the_weights_only_by_rounding(monkeypatch):
    monkeypatch.setattr(optimiser, "compute_type", lambda device: torch.float32)
    threads, models = torch.get_num_threads(), []
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            models.append(fastfb.train(updates=10, cycle=5, **SMALL))
    finally:
        torch.set_num_threads(threads)
    torch.testing.assert_close(*(model.weights for model in models), rtol=0, atol=1e-4)


@pytest.mark.parametrize("pieces", [1, 32])
def test_flat_adam_takes_the_steps_of_torchs_own(pieces, monkeypatch):
    monkeypatch.setattr(optimiser, "compute_type", lambda device: torch.float32)
    monkeypatch.setitem(optimiser.PIECES, "cpu", pieces)
    start = torch.randn(5001, generator=torch.Generator().manual_seed(0))
    ours, weight = optimiser.FlatAdam({"w": start}, torch.device("cpu"), (0.9, 0.999)), start.clone().requires_grad_()
    theirs = torch.optim.Adam([weight], 0.1)
    ours.rate.fill_(0.1)
    for _ in range(5):
        ours.step([ours.weights["w"].exp().sum()])
        theirs.zero_grad()
        weight.exp().sum().backward()
        theirs.step()
    torch.testing.assert_close(ours.master, weight.detach())


def literal_run(model, problem):
    features = Features(model.domain).of(problem.forecast_starts, model.weights)[0]
    return literal_algorithm_1(PlainFB(9, 5, 64, 9).adopt(model.weights), features, *problem.latents.both[0], STEPS)


@pytest.mark.parametrize("constraint", [(1, 1, 1, 1), (1, 0, 1, 1), (0, 1, 1, 1)])
def test_the_accelerated_algorithm_1_picks_the_multipliers_of_the_literal_loop(tiny, constraint):
    """With one start, minibatches have no noise, so the two can be compared run for run."""
    problem = NeuralProblem(tiny, tiny.task((2, 0), [constraint], start=(0, 2), discount=0.7), 0)
    assert dual_ascent(problem, 0, STEPS) == pytest.approx(literal_run(tiny, problem), rel=0.05, abs=5e-4)


def test_with_minibatch_noise_a_literal_run_is_a_typical_accelerated_one(tiny):
    problem = NeuralProblem(tiny, tiny.task((2, 0), [(1, 0, 1, 1)], discount=0.7), 0)
    ours = [dual_ascent(problem, seed, STEPS) for seed in range(100)]
    for method, literal in literal_run(tiny, problem).items():
        assert 0.95 * min(run[method] for run in ours) <= literal <= 1.05 * max(run[method] for run in ours)


@pytest.mark.parametrize("method", ["average", "bracket", "relaxed-min-cost", "last-iterate", "privileged", "appropo"])
@pytest.mark.parametrize("improve", [True, False])
def test_every_method_runs_on_networks_and_reports_what_really_happens(tiny, tmp_path, method, improve):
    tiny.save(tmp_path / "model")
    solution = fastfb.load(tmp_path / "model").solve(
        (2, 0), [(1, 0, 1, 1)], discount=0.7, method=method, improve=improve
    )
    solution.save(tmp_path / "solution")
    episodes = fastfb.measure(tiny, fastfb.load_solution(tmp_path / "solution"), 20_000)
    assert solution.predicted_success == pytest.approx(episodes.success.mean(), abs=0.02)
    assert solution.predicted_cost == pytest.approx(episodes.cost.mean(), abs=0.02)


def test_the_default_is_safe_even_on_barely_trained_networks():
    (result,) = fastfb.evaluate(fastfb.train("discrete", updates=40, **SMALL), tasks=10, num_constraints=2)
    assert result.rate("safe_success").mean == 1


def test_many_dimensions_get_a_policy_that_outlives_its_model(tmp_path):
    rng = np.random.default_rng(0)
    states = rng.random((3000, 6))
    log = {"observations": states, "actions": rng.integers(3, size=3000), "next_observations": states[::-1]}
    with pytest.raises(fastfb.InputError, match="use the paper recipe"):
        fastfb.train(data=log)
    fastfb.train(data=log | {"costs": 1.0 * (states[:, 1] > 0.5)}, updates=40, out=tmp_path / "model", **SMALL)
    for more in ({}, {"require": "costs<=40"}):
        solution = fastfb.load(tmp_path / "model").solve([0.8, *[0] * 5, *[1] * 6], **more)
        solution.save(tmp_path / "solution")
        (_, ours), (_, loaded) = solution.mixture[0], fastfb.load_solution(tmp_path / "solution").mixture[0]
        assert solution.predicted_success is None and (loaded.act(states) == ours.act(states)).all()


@pytest.mark.parametrize("options", [{"heads": 2}, {"ensemble": 2}, {"latents": "constraint-aware"}])
def test_options_change_the_model_and_a_seed_reproduces_it(options):
    first, again, usual = (fastfb.train(updates=10, **SMALL, **more).weights for more in (options, options, {}))
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["B.out.weight"], usual["B.out.weight"])


def test_seeds_trained_together_are_independent():
    together = fastfb.train_seeds("discrete", [3, 4], updates=4, **SMALL)
    alone = fastfb.train("discrete", seed=4, updates=4, **SMALL)
    gaps = [(model.weights["F.1.weight"] - alone.weights["F.1.weight"]).abs().mean() for model in together]
    assert gaps[1] < 1e-4 < 0.01 < gaps[0]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
def test_a_run_that_is_interrupted_and_then_killed_resumes_to_the_same_weights(cli):
    words = f"train {SMALL_WORDS} --updates 1200 --resume --out"
    checkpoint, saved = Path("broken.checkpoint"), None
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    for blow in (signal.SIGINT, signal.SIGKILL):
        with subprocess.Popen([sys.executable, "-m", "fastfb", *words.split(), "broken"], preexec_fn=listen) as run:
            while run.poll() is None and (not checkpoint.exists() or checkpoint.stat().st_mtime_ns == saved):
                time.sleep(0.005)
            run.send_signal(blow)
        assert run.returncode in (130, -signal.SIGKILL) and not Path("broken").exists()
        saved = checkpoint.stat().st_mtime_ns
    assert "go on with --resume" in cli(f"train {SMALL_WORDS} --out broken").error
    assert "learning_rate was 0.0005, now 0.1" in cli(f"{words} broken --learning-rate 0.1").error
    assert cli(f"{words} broken").status == cli(f"{words} whole").status == cli(f"{words} whole").status == 0
    assert Path("broken").read_bytes() == Path("whole").read_bytes() and not checkpoint.exists()


def test_a_diverging_loss_stops_and_keeps_the_last_good_checkpoint(cli):
    error = cli(f"train {SMALL_WORDS} --learning-rate 1e4 --out model").error
    assert "diverged" in error and "model.checkpoint" in error
    assert [path.name for path in Path().iterdir()] == ["model.checkpoint"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA is present")
@pytest.mark.parametrize("words", ["", "--recipe paper", "--world rover"])
def test_cuda_is_refused_where_there_is_none(cli, words):
    assert "no CUDA device" in cli(f"train --device cuda --out model {words}").error
