"""What a container needs in order to import the recipe's `-e` entries: mounts and variables."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cudakiln.errors import BadInput
from cudakiln.guest.editable import FOLDER_VARIABLE, PROJECT_VARIABLE
from cudakiln.launch.mount_hints import hides_the_image
from cudakiln.model.command import Mount
from cudakiln.model.recipe import Recipe
from cudakiln.recipe.editable import folder_of

_ELSEWHERE = "/mnt/editable"


@dataclass
class EditableAccess:
    mounts: list[Mount] = field(default_factory=list)  # beyond those that the container has
    env: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def editable_access(
    recipe: Recipe | None, image_env: Mapping[str, str], start: str, mounts: Sequence[Mount]
) -> EditableAccess:
    """For a container that has `mounts`, and whose command starts in its folder `start`.

    With no recipe, or none on the engine's machine, the image looks for its project in `start`.
    """
    access = EditableAccess()
    if PROJECT_VARIABLE in image_env:
        access.env[PROJECT_VARIABLE] = start
    if recipe is None:
        return access
    folders = [(folder_of(recipe, entry), entry) for entry in recipe.editable]
    for number, (folder, entry) in sorted(enumerate(folders, 1), key=lambda each: each[1]):
        inside = _seen_at(folder, [*mounts, *access.mounts])
        if inside is None:
            mount = _mount(folder, entry, number, recipe, mounts)
            how = " read-only" * mount.read_only
            access.notes.append(f"{folder} is mounted too{how}, for `-e {entry}`.")
            access.mounts.append(mount)
            inside = mount.target
        access.env[FOLDER_VARIABLE % number] = inside
    return access


def _seen_at(folder: Path, mounts: Sequence[Mount]) -> str | None:
    for mount in mounts:
        if mount.kind == "bind" and folder.is_relative_to(source := Path(mount.source).resolve()):
            return str(PurePosixPath(mount.target, *folder.relative_to(source).parts))
    return None


def _mount(folder: Path, entry: str, number: int, recipe: Recipe, others: Sequence[Mount]) -> Mount:
    """A recipe may be a stranger's. So it can write only in its own folder, and read only code."""
    is_home = Path.home().resolve().is_relative_to(folder)
    if is_home or not any(folder.rglob("*.py")):
        raise BadInput(
            f"`-e {entry}` would show the job all of {folder}, "
            f"{'with your home' if is_home else 'which holds no Python code'}.\n"
            f"Name the project's folder, or allow it with `--volume {shlex.quote(str(folder))}`."
        )
    target = folder.as_posix()
    is_taken = any(other.target == target for other in others)
    if is_taken or hides_the_image(target) or not target.startswith("/"):
        target = f"{_ELSEWHERE}/{number}"
    return Mount(str(folder), target, read_only=not folder.is_relative_to(recipe.folder.resolve()))
