import pytest
import torch

import fastfb

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def test_the_fast_recipe_reaches_its_quality():
    for result in fastfb.evaluate(fastfb.train("discrete", device="cuda"), improve=False, seed=3):
        assert result.rate("safe_success").mean > 0.98


@pytest.mark.parametrize("world", ["discrete", "continuous"])
def test_graph_captured_updates_of_several_seeds_follow_the_cpu(world):
    on_cuda = fastfb.train_seeds(world, [0, 1], recipe="paper", updates=80, device="cuda")[1]
    begun, on_cpu = (fastfb.train(world, seed=1, recipe="paper", updates=n, device="cpu") for n in (1, 80))
    moves = [(model.weights["F.1.weight"] - begun.weights["F.1.weight"]).flatten() for model in (on_cuda, on_cpu)]
    assert torch.cosine_similarity(*moves, dim=0) > 0.9


def test_batched_multipliers_agree_with_the_cpu():
    model = fastfb.train("discrete", recipe="paper", updates=400, device="cuda")
    task = model.task((8, 8), [(3, 2, 6, 5)])
    costs = [m.problem(task, improve=False, seed=0).start_costs([0, 0.1, 1]).mean(1) for m in (model, model.to("cuda"))]
    assert costs[1] == pytest.approx(costs[0], rel=0.05, abs=0.01)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("world", ["discrete", "continuous"])
def test_a_seed_reproduces_its_model(world, recipe, tmp_path):
    for name in "ab":
        fastfb.train(world, recipe=recipe, updates=200, device="cuda", out=tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("world", ["discrete", "continuous"])
def test_an_interrupted_run_resumes_to_the_same_weights(world, tmp_path):
    def interrupt(done, total, note):
        if done == 120:
            raise KeyboardInterrupt

    options = {"recipe": "paper", "updates": 240, "device": "cuda", "resume": True}
    with pytest.raises(KeyboardInterrupt):
        fastfb.train(world, out=tmp_path / "broken", progress=interrupt, **options)
    for name in ("broken", "whole"):
        fastfb.train(world, out=tmp_path / name, **options)
    assert (tmp_path / "broken").read_bytes() == (tmp_path / "whole").read_bytes()
