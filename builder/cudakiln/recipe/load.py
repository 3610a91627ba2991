"""Opens a recipe, or reports all that is wrong with it at once."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from cudakiln.compat.planner import make_plan
from cudakiln.errors import BadInput, Problem, Unplannable
from cudakiln.files import read_text
from cudakiln.frameworks import needs_of
from cudakiln.model.plan import Flavour, Plan
from cudakiln.model.recipe import Recipe
from cudakiln.recipe.catalog import catalog_names, find_recipe
from cudakiln.recipe.reader import Reader
from cudakiln.recipe.schema import read_recipe
from cudakiln.recipe.yaml_tree import YamlError, parse_tree

MAX_BYTES = 256 * 1024
_MAX_SHOWN = 25


def load_recipe(reference: str, flavour: Flavour = Flavour.CUDA) -> Recipe:
    file = find_recipe(reference)
    if file is None:
        raise BadInput(not_found(reference))
    return parse_recipe(read_text(file, limit=MAX_BYTES), file.stem, file, flavour)


def parse_recipe(
    text: str, name: str, file: Path | None = None, flavour: Flavour = Flavour.CUDA
) -> Recipe:
    where = str(file or name)
    try:
        tree = parse_tree(text)
    except YamlError as error:
        raise BadInput(f"{where}:{error.line}: {error.message} {error.suggestion}") from None
    reader = Reader()
    recipe = read_recipe(reader, tree, name, file, text)
    if recipe.frameworks:
        try:
            _check_source_names(reader, recipe, make_plan(recipe, flavour))
        except Unplannable as refusal:
            reader.problems += [(_line_of(recipe, p), str(p)) for p in refusal.problems]
    if reader.problems:
        raise _report(where, reader.problems)
    return recipe


def image_name(recipe_name: str) -> str:
    """A recipe's name, made valid as an image's. A file's stem may hold anything."""
    plain = re.sub(r"[^a-z0-9]{2,}|[^a-z0-9._-]", "-", recipe_name.lower()[:100])
    return plain.strip("-._") or "recipe"


def _check_source_names(reader: Reader, recipe: Recipe, plan: Plan) -> None:
    if not recipe.sources:
        return
    # A source that comes with its own build files is made for forks.
    built_in = {source.name for source in needs_of(plan).sources if not source.files}
    for name in built_in & {source.name for source in recipe.sources}:
        reader.report(
            recipe.lines["sources"],
            f"The framework already builds {name}.",
            f"To build it from your own copy, give `--source {name}=PATH`.",
        )


def _line_of(recipe: Recipe, problem: Problem) -> int:
    return recipe.lines.get(problem.key) or recipe.lines.get("frameworks", 1)


def _report(where: str, problems: Iterable[tuple[int, str]]) -> BadInput:
    lines = [f"{where}:{line}: {message}" for line, message in sorted(set(problems))]
    if len(lines) == 1:
        return BadInput(lines[0])
    more = [f"... and {len(lines) - _MAX_SHOWN} more."] if len(lines) > _MAX_SHOWN else []
    return BadInput("\n".join([f"{where} has {len(lines)} problems.", *lines[:_MAX_SHOWN], *more]))


def not_found(reference: str) -> str:
    close = difflib.get_close_matches(reference[:100], catalog_names(), n=1)
    hint = f"Did you mean `{close[0]}`?" if close else "`cudakiln list` shows the catalog."
    return f"`{reference}` is neither a recipe file, a catalog name nor a folder. {hint}"
