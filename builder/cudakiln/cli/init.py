import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cudakiln.cli.options import GpuOption, JsonOption
from cudakiln.cli.output import PlainProgress, print_json, print_table
from cudakiln.fetch.git_urls import is_git_url


def command(
    path: Annotated[
        str,
        typer.Argument(metavar="PATH", help="A project's folder or git URL, or one of its files."),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Where to write it. Default: ./PROJECT.yaml, or in a URL's clone.",
        ),
    ] = None,
    gpus: GpuOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a recipe from a project's files."""
    from cudakiln.cli.plan_view import plan_json, print_plan
    from cudakiln.infer.initialise import initialise
    from cudakiln.infer.notes import plain
    from cudakiln.settings import load_settings

    settings, project = load_settings(), Path(path)
    if is_git_url(path):
        from cudakiln.fetch.clone import clone_here
        from cudakiln.recipe.folder import new_recipe_in, recipe_in

        project = clone_here(settings, path, PlainProgress())
        output = output or recipe_in(project) or new_recipe_in(project)
    mirror = settings.mirrors.get("pypi")
    proposal = initialise(project, output, gpus or (), mirror, force=force)
    if as_json:
        inferred = [asdict(each) for each in proposal.inferred]
        own = {"recipe": str(proposal.file), "inferred": inferred}
        print_json(plan_json(proposal.plan, proposal.verdicts) | own)
    else:
        rows = [(each.key, each.value, plain(each.source)) for each in proposal.inferred]
        print_table(("INFERRED", "VALUE", "FROM"), rows)
        print()
        print_plan(proposal.plan, proposal.verdicts)
        print(f"\nWrote {proposal.file}. Next: cudakiln build {shlex.quote(str(proposal.file))}")
    if proposal.fails:
        raise typer.Exit(1)
