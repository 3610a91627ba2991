"""The folder that a `-e` entry names, and a digest of what its build depends on."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from cudakiln.errors import BadInput
from cudakiln.files import sha256_of
from cudakiln.model.lock import LockedEditable
from cudakiln.model.recipe import Recipe

NATIVE_SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl"),
    *(".pyx", ".pxd", ".pxi", ".i", ".f", ".f90", ".cmake"),
)
_BUILD_FILES = ("CMakeLists.txt", "meson.build")


def folder_of(recipe: Recipe, entry: str) -> Path:
    folder = recipe.folder / entry
    if not folder.is_dir():
        raise BadInput(
            f"`-e {entry}` is not a folder. A recipe's paths start at the recipe's folder, "
            f"which is {recipe.folder.resolve()}."
        )
    return folder.resolve()


def build_digest(folder: Path, editable: LockedEditable) -> str:
    """Covers what is compiled, and the file that says how. Python code and data do not count.

    Only the folders that held sources at locking are searched. Another may be a data set, or a
    log with a copy of the code.
    """
    script = "setup.py" if (folder / "setup.py").is_file() else "pyproject.toml"
    files = [folder / script, *(_sources(folder, editable) if editable.compiles else ())]
    digest = hashlib.sha256(f"{editable.name} {editable.version}".encode())
    for name in sorted(file.relative_to(folder).as_posix() for file in files if file.is_file()):
        digest.update(os.fsencode(f"\0{name}\0{sha256_of(folder / name)}"))
    return digest.hexdigest()


def _sources(folder: Path, editable: LockedEditable) -> Iterator[Path]:
    yield from _sources_among(folder, [path.name for path in folder.iterdir()])
    for top in editable.sources:
        for parent, folders, names in os.walk(folder / top):
            folders[:] = [name for name in folders if name != "build" and name[0] != "."]
            yield from _sources_among(Path(parent), names)


def _sources_among(folder: Path, names: list[str]) -> Iterator[Path]:
    cython = {name.removesuffix(".pyx") for name in names if name.endswith(".pyx")}
    generated = {stem + suffix for stem in cython for suffix in (".c", ".cpp")}
    for name in names:
        if (name.endswith(NATIVE_SUFFIXES) or name in _BUILD_FILES) and name not in generated:
            yield folder / name
