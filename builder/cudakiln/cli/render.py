from pathlib import Path
from typing import Annotated

import typer

from cudakiln.cli.options import CpuOption, RecipeArgument, target_of
from cudakiln.errors import BadInput
from cudakiln.model.plan import Flavour


def command(
    recipe: RecipeArgument,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write; dockerfiles/NAME by default."),
    ] = None,
    cpu: CpuOption = False,
) -> None:
    """Write the Dockerfile and its small files."""
    from cudakiln.cli.output import print_warning
    from cudakiln.recipe.load import load_recipe
    from cudakiln.recipe.lockfile import current_lock, lock_command
    from cudakiln.render.folder import write_folder
    from cudakiln.render.local import design_of

    named = target_of(recipe, cpu)
    loaded, flavour = load_recipe(named.reference, named.flavour), named.flavour
    lock = current_lock(loaded, flavour)
    if lock is None:
        raise BadInput(f"{loaded.name} is not locked. Run `{lock_command(loaded, flavour)}` first.")
    folder = output or Path("dockerfiles", loaded.name + "-cpu" * (flavour is Flavour.CPU))
    write_folder(design_of(loaded, lock), folder, print_warning)
    print(f"Wrote {folder / 'Dockerfile'}")
