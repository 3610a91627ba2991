from typing import Annotated

import typer

from cudakiln.cli.options import RECIPE_HELP, CpuOption, target_of

RegistryOption = Annotated[
    str | None,
    typer.Option(
        "--registry",
        metavar="PREFIX",
        help="Such as registry.example.org/lab. By default, the site's `registry` setting.",
    ),
]


def command(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE|NAME:TAG",
            help=f"{RECIPE_HELP}; or, with no recipe at hand, such as mine:latest.",
        ),
    ],
    registry: RegistryOption = None,
    cpu: CpuOption = False,
) -> None:
    """Pull a recipe's prebuilt image from a registry.

    It prints the image's local name. Log in with `docker login`.
    """
    from cudakiln.cli.live import live_progress
    from cudakiln.engine.client import connect
    from cudakiln.images.names import registry_prefix
    from cudakiln.images.prebuilt import pull
    from cudakiln.settings import load_settings

    settings = load_settings()
    prefix = registry_prefix(settings, registry)
    named = target_of(recipe, cpu)
    with live_progress() as progress:
        image = pull(connect(), settings, named.reference, named.flavour, prefix, progress)
    print(image)
