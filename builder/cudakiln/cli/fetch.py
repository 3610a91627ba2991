from pathlib import Path
from typing import Annotated

import typer

from cudakiln.cli.options import (
    CpuOption,
    RecipeArgument,
    SourceOption,
    StrictOption,
    VerboseOption,
    parse_sources,
    target_of,
)
from cudakiln.errors import HostNotReady


def command(
    recipe: RecipeArgument,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also render and fill a context for `docker build`."),
    ] = None,
    cpu: CpuOption = False,
    source: SourceOption = None,
    strict: StrictOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Download all that a build needs, so that it can run with no network."""
    from cudakiln.build.fallbacks import settle_archives, take_in_locked_archives
    from cudakiln.build.fetching import fetch_files, fetch_system
    from cudakiln.build.pipeline import ensure_lock
    from cudakiln.cli.live import live_progress
    from cudakiln.engine.client import connect
    from cudakiln.fetch.cache import Cache
    from cudakiln.recipe.load import load_recipe
    from cudakiln.render.local import design_of
    from cudakiln.settings import load_settings

    sources, named = parse_sources(source), target_of(recipe, cpu)
    loaded = load_recipe(named.reference, named.flavour)
    cache = Cache(load_settings())
    with live_progress(verbose) as progress:
        loaded, lock = ensure_lock(loaded, named.flavour, cache, connect, progress)
        design = design_of(loaded, lock, take_in_locked_archives(lock, sources, cache))
        design = settle_archives(design, cache, progress, strict=strict)
        fetch_files(design, cache, progress, output)
        try:
            engine = connect()
        except HostNotReady as error:
            if not output:  # a plain `docker build` gets them itself
                lack = "The OS image and the apt packages were not fetched"
                raise HostNotReady(f"{lack}, so a build still needs a network.\n{error}") from None
        else:
            fetch_system(engine, design, cache, progress, strict=strict)
    print(f"Fetched {loaded.name} into {output or cache.settings.cache_dir}")
