"""The recipe's `-e` entries, as a lock holds them.

Their requirements are not locked, as with `pip install --no-deps`: the recipe lists those that are
wanted, and a setup.py often asks for what can no longer be had.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cudakiln import frameworks
from cudakiln.errors import BadInput
from cudakiln.fetch.trees import read_tree
from cudakiln.infer.readers.package_layout import modules_in
from cudakiln.infer.readers.packaging_files import read_packaging
from cudakiln.lock.pypi.resolve import Unresolvable
from cudakiln.model.lock import LockedEditable, Package
from cudakiln.model.recipe import Recipe
from cudakiln.progress import Progress
from cudakiln.recipe.editable import NATIVE_SUFFIXES, folder_of


@dataclass(frozen=True)
class Editables:
    entries: list[tuple[LockedEditable, tuple[str, ...]]]  # each with what its build requires

    @property
    def names(self) -> list[str]:
        """The distributions that they stand for, which must not also come from PyPI."""
        return [each.name for each, _ in self.entries if each.name]

    def locked(
        self, tools: Callable[[tuple[str, ...]], tuple[Package, ...]], progress: Progress
    ) -> tuple[LockedEditable, ...]:
        locked = []
        for editable, wanted in self.entries:
            try:
                locked.append(replace(editable, build_with=tools(wanted)))
            except Unresolvable as error:  # the build may well do without
                progress.warn(
                    f"`-e {editable.folder}` is built with only the image's packages, as those "
                    f"that it asks for cannot be had. {error}"
                )
                locked.append(editable)
        return tuple(locked)


def read_editables(recipe: Recipe) -> Editables:
    editables = Editables([_read(entry, folder_of(recipe, entry)) for entry in recipe.editable])
    for name in editables.names:
        if both := [each.folder for each, _ in editables.entries if each.name == name][1:]:
            raise BadInput(f"`-e {both[0]}` is {name}, as an earlier `-e` entry is. Remove one.")
    return editables


def _read(entry: str, folder: Path) -> tuple[LockedEditable, tuple[str, ...]]:
    if not any(folder.iterdir()):
        raise BadInput(f"`{entry}` is empty. For a submodule, run `git submodule update --init`.")
    package = read_packaging(folder)
    if package is None:
        return LockedEditable(entry, _landmark(folder, [])), ()
    if frameworks.canonical_name(package.name):
        raise BadInput(
            f"`-e {entry}` is {package.name} itself, which only `frameworks` installs.\n"
            "To import this copy instead, remove the entry and set PYTHONPATH under `env`."
        )
    files = read_tree(folder).files if package.compiles else []
    native = [file for file in files if file.suffix in NATIVE_SUFFIXES]
    wanted = [*package.build_requires]
    wanted += ["Cython"] * any(file.suffix == ".pyx" for file in native)
    wanted += ["cmake"] * (Path("CMakeLists.txt") in files)
    editable = LockedEditable(
        folder=entry,
        landmark=_landmark(folder, package.roots),
        name=package.name or None,
        version=package.version,
        roots=tuple(package.roots),
        renamed=package.renamed,
        entry_points=package.entry_points,
        scripts=tuple(package.scripts),
        builds=bool(native) or package.writes_code,
        compiles=bool(native),
        sources=tuple(sorted({file.parts[0] for file in native if file.parts[1:]})),
    )
    return editable, tuple(dict.fromkeys(wanted)) if editable.builds else ()


def _landmark(folder: Path, roots: list[str]) -> str:
    files = (file for root in (*roots, ".") for file in modules_in(folder / root).values())
    return next((file.relative_to(folder).as_posix() for file in files), "setup.py")
