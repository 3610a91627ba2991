"""Makes a project importable from wherever its folder is mounted, as `pip install -e` would.

An image holds this as a module of its own, and a .pth file calls `install` as Python starts. So
it imports next to nothing until a module of the project is asked for.
"""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

PROJECT_VARIABLE = "CUDAKILN_PROJECT"  # where to look for a folder that nobody names
FOLDER_VARIABLE = "CUDAKILN_EDITABLE_%d"  # the folder of the recipe's Nth `-e` entry

folders = {}  # type: dict[int, str]


def install(number, entry, landmark, roots, renamed, built):
    # type: (int, str, str, list[str], dict[str, str], str) -> None
    """`built` is a tree of the modules that the build made, laid out as the folder is."""
    variable = FOLDER_VARIABLE % number
    folder = os.environ.get(variable) or _search(entry, landmark)
    if not folder or number in folders:
        return
    os.environ[variable] = folders[number] = folder  # a child may start in another folder
    for root in roots + ["."]:  # noqa: RUF005
        sys.path.append(os.path.normpath(os.path.join(folder, root)))
    if renamed:
        sys.meta_path.append(_Renamed(folder, renamed))  # type: ignore[arg-type,unused-ignore]
    if os.path.isdir(built):
        sys.meta_path.insert(0, _Built(folder, built))  # type: ignore[arg-type,unused-ignore]


def _search(entry, landmark):
    # type: (str, str) -> str | None
    """For the entry ./repo/lib, the command may have started above repo, in it, or in lib."""
    start = os.environ.get(PROJECT_VARIABLE, ".")
    parts = [part for part in entry.split("/") if part.strip(".")]
    for skipped in range(len(parts) + 1):
        folder = os.path.join(start, *parts[skipped:])
        if os.path.isfile(os.path.join(folder, landmark)):
            return os.path.abspath(folder)
    return None


def run_script(number, path):
    # type: (int, str) -> None
    """Runs one of the package's `scripts`, with this Python where it asks for any."""
    if number not in folders:
        sys.exit("%s is in the project's folder, which is not mounted here." % path)
    path = os.path.join(folders[number], path)
    with open(path, "rb") as file:
        first = file.readline()
    is_foreign = first.startswith(b"#!") and b"python" not in first
    program = first[2:].decode().split() if is_foreign else [sys.executable]
    os.execvp(program[0], program + [path] + sys.argv[1:])  # noqa: RUF005


def _python2_loader(name, file, path, details):
    # type: (str, Any, str, Any) -> Any
    return __import__("pkgutil").ImpLoader(name, file, path, details)


class _Renamed(object):
    """Finds the packages whose folder has another name, as with package_dir={"nets": "lib"}."""

    def __init__(self, folder, renamed):
        # type: (str, dict[str, str]) -> None
        self.places = {
            name: os.path.normpath(os.path.join(folder, path)) for name, path in renamed.items()
        }

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        if name not in self.places:
            return None
        from importlib import machinery, util

        start = os.path.join(self.places[name], "__init__.py")
        if os.path.isfile(start):
            return util.spec_from_file_location(name, start)
        spec = machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [self.places[name]]
        return spec

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
        if name not in self.places:
            return None
        return _python2_loader(name, None, self.places[name], ("", "", 5))  # imp.PKG_DIRECTORY


class _Built(object):
    """Finds the built modules as if they lay in the folder, where a build in place puts them.

    It goes by their place and not their name, since scripts often add to sys.path themselves.
    """

    def __init__(self, folder, built):
        # type: (str, str) -> None
        self.folder, self.built = os.path.realpath(folder), built
        self.names = {
            name.split(".")[0] for _, inner, files in os.walk(built) for name in inner + files
        }

    def _places(self, name, path):
        # type: (str, Any) -> list[str]
        """`path`, with the built twin of each place that has one for this module."""
        if name not in self.names:
            return []
        places = []
        for place in sys.path if path is None else path:
            inner = os.path.relpath(os.path.realpath(place), self.folder)
            twin = os.path.normpath(os.path.join(self.built, inner))
            if inner.split(os.sep)[0] == ".." or not os.path.isdir(twin):
                places.append(place)
            elif any(f.split(".")[0] == name and f.endswith(".so") for f in os.listdir(twin)):
                places += [twin, place]  # one in the folder was built for some other Python
            elif os.path.isdir(os.path.join(place, name)):
                places.append(place)
            else:
                places += [place, twin]
        return places

    def _holds(self, path):
        # type: (str) -> bool
        return path.startswith(self.built + os.sep)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        places = self._places(name.rpartition(".")[2], path)
        if not places:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, places)
        found = spec and (spec.submodule_search_locations or [spec.origin or ""])
        return spec if found and self._holds(next(iter(found))) else None

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
        last = name.rpartition(".")[2]
        places = self._places(last, path)
        try:
            found = places and __import__("imp").find_module(last, places)
        except ImportError:
            return None
        return _python2_loader(name, *found) if found and self._holds(found[1]) else None
