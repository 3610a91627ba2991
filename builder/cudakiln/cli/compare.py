"""cudakiln compare"""

import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from cudakiln.cli.options import JsonOption, RecipeArgument, target_of
from cudakiln.cli.output import print_json
from cudakiln.errors import BadInput

if TYPE_CHECKING:
    from cudakiln.compare.result import Comparison, Difference

_SHOWN = 10


def command(
    recipe: RecipeArgument,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND...", help="A short run of the code.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option("--tolerance", metavar="RATIO", help="The relative difference allowed.")
    ] = 1e-3,
    volumes: Annotated[
        list[str] | None,
        typer.Option(
            "--volume", "-v", metavar="SOURCE[:TARGET][:ro]", help="Mount it. Repeatable."
        ),
    ] = None,
    variables: Annotated[
        list[str] | None,
        typer.Option("--env", "-e", metavar="NAME[=VALUE]", help="Set or pass it. Repeatable."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a command on the `written_for` stack and on the installed one, and compare numbers."""
    from cudakiln.cli.live import live_progress
    from cudakiln.compare.session import compare
    from cudakiln.engine.client import connect
    from cudakiln.launch.compose import Request
    from cudakiln.launch.prepare import check_request
    from cudakiln.recipe.load import load_recipe
    from cudakiln.settings import load_settings

    if not 0 <= tolerance < 1:
        raise BadInput(
            f"--tolerance takes a ratio from 0 to below 1, such as 1e-3, not {tolerance}."
        )
    named = target_of(recipe, cpu=True)
    if not load_recipe(named.reference, named.flavour).written_for:
        raise BadInput(
            f"{named.reference} has no `written_for`, so there is no older stack to compare with.\n"
            "Add the release that the code expects, as `written_for: {FRAMEWORK: VERSION}`."
        )
    if not words:
        raise BadInput("Give the command to compare after `--`, as in `-- python train.py`.")
    request = Request(words, "none", volumes or (), variables or (), flavour=named.flavour)
    check_request(request, remote=False)
    with live_progress() as progress:
        result = compare(connect(), load_settings(), named, request, tolerance, progress)
    if as_json:
        rest = {key: value for key, value in asdict(result).items() if key != "findings"}
        print_json({"agree": result.agree, **asdict(result.findings), **rest})
    else:
        _show(result)
    raise typer.Exit(0 if result.agree else 1)


def _show(result: "Comparison") -> None:
    found = result.findings
    print(f"Old: {result.old}\nNew: {result.new}\n")
    for difference in found.differences[:_SHOWN]:
        print(_described(difference))
    if len(found.differences) > _SHOWN:
        print(f"... and {len(found.differences) - _SHOWN} more, which --json lists.")
    for note in found.notes:
        print(f"note: {note}")
    print(
        "\n"
        * bool(found.differences or found.notes)
        + f"{'They agree' if result.agree else 'No agreement'}: {found.compared} numbers compared, "
        f"to a relative tolerance of {result.tolerance:g}, with {result.replayed} draws replayed."
    )
    if not result.agree:
        print(f"Both sides' output is in {result.logs}")


def _described(difference: "Difference") -> str:
    old, new = difference.old, difference.new
    values = f": {old or 'nothing'} became {new or 'nothing'}" if old or new else ""
    return f"{difference.where}{values}\n{textwrap.indent(difference.message, '    ')}"
