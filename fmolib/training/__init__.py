"""From a recipe to weights, for any of the networks."""

from fmolib.training.loop import Step, fit
from fmolib.training.recipe import Recipe, make_generator

__all__ = ["Recipe", "Step", "fit", "make_generator"]
