"""The names of recipes, devices and methods, apart from their code so that `--help` need not import it."""

RECIPES = ("fast", "paper")
PAPERS = ("zero-shot", "appropo")
STATE_KINDS = ("auto", "cells", "continuous")
DEVICES = ("auto", "cpu", "cuda")

ZERO_SHOT = ("bracket", "plan", "average", "relaxed-min-cost", "last-iterate", "columns", "appropo")
# How each of the others is labelled wherever it appears.
USES_THE_WORLD = {
    "exact": "true dynamics",
    "privileged": "true dynamics",
    "appropo-exact": "true dynamics",
    "appropo-a2c": "real samples",
    "rcpo": "real samples",
}
METHODS = (*ZERO_SHOT, *USES_THE_WORLD)
# The rest know only a goal and a budget.
HONOUR_REQUIREMENTS = ("columns", "appropo", "appropo-exact", "appropo-a2c", "rcpo", "exact")


def label(method: str) -> str:
    return f"{method} ({USES_THE_WORLD[method]})" if method in USES_THE_WORLD else method
