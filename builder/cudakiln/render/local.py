"""Joins a recipe and its lock with the local folders and archives that they name."""

from collections.abc import Mapping
from pathlib import Path

from cudakiln import frameworks
from cudakiln.errors import BadInput
from cudakiln.files import sha256_of
from cudakiln.model.lock import Lock
from cudakiln.model.recipe import Recipe, with_forks
from cudakiln.recipe.pip_entries import is_local
from cudakiln.render.design import Design, Overrides
from cudakiln.render.editable import build_trees
from cudakiln.render.steps import Local


def design_of(recipe: Recipe, lock: Lock, replacements: Mapping[str, Path] | None = None) -> Design:
    """The image that is wanted, with every source built from source."""
    replacements = replacements or {}
    sources = with_forks(frameworks.needs_of(lock.plan).sources, recipe.sources)
    names = [source.name for source in sources]
    if unknown := sorted(set(replacements) - set(names)):
        known = f"Its sources are: {', '.join(names)}." if names else "It has none."
        raise BadInput(f"{recipe.name} has no source named {unknown[0]}. {known}")
    paths = {entry: recipe.folder / entry for entry in recipe.pip if is_local(entry)}
    paths |= {source.name: recipe.folder / source.path for source in sources if source.path}
    trees = {name: _local(name, path) for name, path in (paths | dict(replacements)).items()}
    trees |= build_trees(recipe, lock)
    for source in recipe.sources:
        if source.path and source.sha256 and source.name not in replacements:
            _require_hash(trees[source.name], source.sha256)
    return Design(recipe, lock, Overrides(trees, replaced=tuple(sorted(replacements))))


def _local(name: str, path: Path) -> Local:
    from cudakiln.fetch.trees import tree_digest  # slow to import, and most recipes have none

    if not path.exists():
        raise BadInput(f"{path}, which should hold {name}, does not exist.")
    return Local(path, tree_digest(path) if path.is_dir() else sha256_of(path))


def _require_hash(local: Local, sha256: str) -> None:
    if local.digest != sha256:
        raise BadInput(
            f"{local.path} has the wrong sha256.\n  expected {sha256}\n  found    {local.digest}"
        )
