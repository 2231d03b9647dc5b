"""fastfb train"""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from fastfb.cli import options
from fastfb.cli.inputs import check_outputs
from fastfb.cli.output import announce_compiling, print_facts, print_json, progress_bar
from fastfb.names import DEVICES, RECIPES, STATE_KINDS

if TYPE_CHECKING:
    from fastfb.models.base import Model

paper_settings = options.together(
    click.option("--dim", type=int, help="Paper recipe: the size d of a latent. Default: 100."),
    click.option("--heads", type=int, metavar="1|2", help="Paper recipe: heads of F. Default: 1."),
    click.option("--batch", type=int, help="Paper recipe: transitions per update. Default: 128."),
    click.option("--cycle", type=int, help="Paper recipe: updates between moves of the targets. Default: 40."),
    click.option("--learning-rate", type=float, help="Paper recipe. Default: 5e-4 on cells, else 1e-4."),
    click.option("--temperature", type=float, help="Paper recipe. Default: 50 on cells, else 100."),
    click.option("--polyak", type=float, help="Paper recipe. Default: 0.99 on cells, else 0.95."),
    click.option("--discount", type=float, help="Paper recipe. Default: 0.99."),
    click.option("--orthonormality", type=float, help="Paper recipe: weight of B's penalty. Default: 1."),
    click.option("--latents", metavar="sphere|constraint-aware", help="Paper recipe. Default: sphere."),
    click.option("--ensemble", type=int, help="Paper recipe: networks whose forecasts are averaged. Default: 1."),
)


def _describe(model: Model, seconds: float) -> Iterator[tuple[str, str]]:
    facts, domain, coverage = model.training, model.domain, model.coverage
    states = (
        f"{'cells' if domain.finite else 'states'} {domain.extent}" if domain.dims <= 4 else f"{domain.dims} dimensions"
    )
    yield "data", f"{facts['samples']:,} transitions, {domain.actions} actions, {states}, horizon {domain.horizon:,}"
    if coverage is None:
        yield "coverage", "unknown in this many dimensions, so forecasts cannot be checked against the data"
    else:
        reached = f"{coverage['states']:,} of {coverage['states_in_range']:,} {'cells' if domain.finite else 'anchors'}"
        unseen = f"; policies avoid the {coverage['unseen_pairs']:,} never seen" if coverage["unseen_pairs"] else ""
        yield "coverage", f"{reached}, and {coverage['pairs_seen']:.1%} of the actions there{unseen}"
    if domain.tables:
        yield "measures", ", ".join(domain.tables)
    work = f"{facts['updates']:,} updates on {facts['device']}" if facts["updates"] else "no network: this model plans"
    yield "training", f"{work}, {seconds:.1f} s in all"
    if facts["curve"]:
        metric = "goal reaching in the simulator" if model.recipe == "paper" else "forecast safe success, network alone"
        yield "validation", f"{facts['curve'][-1][1]:.1%} {metric}"


@click.command()
@options.world
@click.option("--samples", type=int, help="Steps to collect from a Gymnasium environment. Default: 300,000.")
@click.option("--data", metavar="SOURCE", help="Logs: .npz, HDF5, CSV, a folder of episodes, or a Minari dataset.")
@click.option("--states", metavar="|".join(STATE_KINDS), help="What the observations of a log are. Default: auto.")
@click.option("--horizon", type=int, help="The longest episode in the world of a log.")
@click.option("--recipe", default="fast", metavar="|".join(RECIPES), show_default=True)
@click.option("--updates", type=int, help="Gradient updates. Default: the recipe's own.")
@click.option("--width", type=int, help="Of the network's layers. Default: 256.")
@paper_settings
@click.option("--device", default="auto", metavar="|".join(DEVICES), show_default=True)
@click.option("--resume", is_flag=True, help="Go on from the checkpoint beside --out, if there is one.")
@click.option("--out", required=True, metavar="MODEL", help="Where to save the model.")
@options.common
def train(out: str, as_json: bool, **request: Any) -> None:
    """Pretrain a model on reward-free transitions."""
    began = time.perf_counter()
    check_outputs([request["world"], request["data"]], out=out)
    announce_compiling()
    from fastfb import training

    with progress_bar("Training") as progress:
        model = training.train(**request, out=out, progress=progress)
    seconds, name = time.perf_counter() - began, model.domain.name
    if as_json:
        facts = {"out": out, "world": name, "recipe": model.recipe, "seconds": seconds, "coverage": model.coverage}
        print_json(model.training | facts | {"measurements": list(model.domain.tables)})
    else:
        print_facts(
            [("model", f"{out} ({name}, recipe {model.recipe}, seed {request['seed']})"), *_describe(model, seconds)]
        )
