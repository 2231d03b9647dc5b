"""The names of recipes, devices and methods, apart from their code so that `--help` need not import it."""

RECIPES = ("fast", "paper")
DEVICES = ("auto", "cpu", "cuda")

ZERO_SHOT = ("bracket", "plan", "relaxed-min-cost", "last-iterate")
# How each of the others is labelled wherever it appears.
USES_THE_WORLD = {"exact": "true dynamics"}
METHODS = (*ZERO_SHOT, *USES_THE_WORLD)


def label(method: str) -> str:
    return f"{method} ({USES_THE_WORLD[method]})" if method in USES_THE_WORLD else method
