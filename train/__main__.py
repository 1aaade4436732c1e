"""Chooses a recipe by its flag."""

import sys

from . import additions, whole_model
from .voice import recipe

RECIPES = {
    "--natural": additions.add_natural_decoder,
    "--denoiser": additions.add_denoiser,
    "--voice": recipe.make_voice,
}


def main(words: list[str]) -> None:
    flag = next((word for word in words if word in RECIPES), "")
    RECIPES.get(flag, whole_model.main)([word for word in words if word != flag])


main(sys.argv[1:])
