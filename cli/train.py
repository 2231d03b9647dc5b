"""fastfb train"""

import time

import click

from fastfb.cli import options
from fastfb.cli.output import announce_compiling, print_facts, print_json, progress_bar
from fastfb.names import DEVICES, RECIPES


@click.command()
@options.world
@click.option("--recipe", default="fast", metavar="|".join(RECIPES), show_default=True)
@click.option("--updates", type=int, help="Gradient updates. Default: the recipe's own.")
@click.option("--device", default="auto", metavar="|".join(DEVICES), show_default=True)
@click.option("--out", required=True, metavar="MODEL", help="Where to save the model.")
@options.common
def train(world: str | None, recipe: str, updates: int | None, device: str, out: str, seed: int, as_json: bool) -> None:
    """Pretrain a model on reward-free transitions."""
    began = time.perf_counter()
    options.check_outputs([], out=out)
    announce_compiling()
    from fastfb import training

    with progress_bar("Training") as progress:
        model = training.train(
            world or "discrete", recipe=recipe, seed=seed, updates=updates, device=device, progress=progress
        )
    model.save(out)
    seconds, facts = time.perf_counter() - began, model.training
    if as_json:
        print_json({"out": out, "world": model.domain.name, "recipe": recipe, "seconds": seconds, **facts})
        return
    lines = [
        ("model", f"{out} ({model.domain.name}, recipe {recipe}, seed {seed})"),
        ("data", f"{facts['samples']:,} transitions"),
        ("training", f"{facts['updates']:,} updates on {facts['device']}, {seconds:.1f} s in all"),
    ]
    if facts["curve"]:
        lines.append(("validation", f"{facts['curve'][-1][1]:.1%} forecast safe success, network alone"))
    print_facts(lines)
