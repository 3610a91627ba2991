"""The layout of a package in a folder: what its files state, completed by what the folder holds."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from cudakiln.errors import BadInput
from cudakiln.files import read_foreign_text
from cudakiln.infer.project import SIZE_LIMIT
from cudakiln.infer.versions import to_version
from cudakiln.model.lock import ENTRY_POINT, INNER_PATH

_VERSION = re.compile(r"""^(?:__version__|version|VERSION)\b[^=\n]*= *["']([^"']+)["']""", re.M)
_VERSION_FILES = ("__init__.py", "version.py", "_version.py", "__version__.py", "__about__.py")


@dataclass
class Packaging:
    """Paths are relative to the folder, and lie inside it."""

    file: str  # the one that defines the package
    line: int = 0
    name: str = ""
    version: str = ""
    roots: list[str] = field(default_factory=list)  # such as "src"; the folder is one in any case
    renamed: dict[str, str] = field(default_factory=dict)  # package -> a folder of another name
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    scripts: list[str] = field(default_factory=list)
    extensions: list[str] = field(default_factory=list)  # those that are named outright
    compiles: bool = False
    writes_code: bool = False
    build_requires: list[str] = field(default_factory=list)

    @property
    def provided(self) -> set[str]:
        """Its top-level modules that may have no file or folder of their name."""
        return {*self.renamed, *(name.partition(".")[0] for name in self.extensions)}

    def place(self, package: str, folder: str) -> None:
        """Records one entry of setuptools' `package_dir`."""
        folder = posixpath.normpath(folder)
        if not package:
            self.roots.append(folder)
        elif posixpath.basename(folder) == package:
            self.roots.append(posixpath.dirname(folder) or ".")
        elif package.isidentifier():
            self.renamed[package] = folder

    def offer(self, group: str, line: str) -> None:
        """Records an entry point, given as `name = module:object [extra]`."""
        name, _, target = re.sub(r"\s|\[.*", "", line).partition("=")
        if re.fullmatch(ENTRY_POINT, f"{group} {name} {target}", re.ASCII):
            self.entry_points.setdefault(group, {})[name] = target


def text_of(path: Path) -> str:
    try:
        return read_foreign_text(path, limit=SIZE_LIMIT) if path.is_file() else ""
    except BadInput:  # it then says nothing of the layout, and the usual ones still work
        return ""


def settle(found: Packaging, folder: Path) -> None:
    """Drops what the folder does not bear out, and fills in what the files leave to convention."""

    def inside(path: str) -> bool:
        return bool(re.fullmatch(INNER_PATH, path)) and os.path.exists(folder / path)  # noqa: PTH110

    roots = dict.fromkeys(map(posixpath.normpath, found.roots))
    found.roots = [root for root in roots if root != "." and inside(root)]
    found.renamed = {name: path for name, path in found.renamed.items() if inside(path)}
    found.scripts = [posixpath.normpath(path) for path in found.scripts if inside(path)]
    is_package = (folder / "src/__init__.py").exists()
    if not (found.roots or found.renamed or is_package) and modules_in(folder / "src"):
        found.roots = ["src"]  # every back end looks there
    places = [folder / root for root in (*found.roots, ".")]
    starts = (file for place in places for file in sorted(place.glob("*/__init__.py")))
    packages = {name: folder / path for name, path in found.renamed.items()}
    packages |= {f.parent.name: f.parent for f in starts if f.parent.name not in ("test", "tests")}
    # A computed name is that of the only package. Among several, a guess could displace PyPI's.
    name = canonicalize_name(found.name or "".join(list(packages) if len(packages) == 1 else ()))
    found.name = name if re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", name) else ""
    main = sorted(packages, key=lambda each: canonicalize_name(each) != name)[:1]
    found.version = _version(found.version, folder, [packages[each] for each in main])


def _version(stated: str, folder: Path, packages: list[Path]) -> str:
    """The stated version, else the one in the files that a setup.py usually reads it from."""
    texts = [text_of(package / file) for package in packages for file in _VERSION_FILES]
    found = [stated, *(match[1] for text in texts if (match := _VERSION.search(text)))]
    for place in (folder, *packages):
        found += (text_of(place / file).strip() for file in ("VERSION", "version.txt"))
    return str(next(filter(None, map(to_version, found)), "0"))


def modules_in(folder: Path) -> dict[str, Path]:
    """What can be imported from a folder, each with one of its files. Packages come first."""
    patterns = ("*/__init__.py", "*.py", "*.pyx", "*/*.py")
    found: dict[str, Path] = {}
    for file in (file for pattern in patterns for file in sorted(folder.glob(pattern))):
        name = file.relative_to(folder).parts[0].removesuffix(file.suffix)
        if name.isidentifier() and name not in ("setup", "__init__"):
            found.setdefault(name, file)
    return found
