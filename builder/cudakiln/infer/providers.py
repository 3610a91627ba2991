"""Which package gives an import. A name that no table holds may be anybody's on PyPI."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.utils import canonicalize_name

from cudakiln.compat.addons import all_addons
from cudakiln.infer.evidence import Dependency
from cudakiln.infer.readers.addresses import repository_of
from cudakiln.infer.tables import matches, packages
from cudakiln.tables import Row, read_table, words

TABLE = Path(__file__).parent / "data" / "imports.csv"  # see tools/imports.py
_IN_EVERY_IMAGE = ("setuptools", "pkg_resources", "pip", "__main__")


@dataclass(frozen=True)
class Provider:
    package: str
    compiled: bool


@cache
def _rows() -> list[Row]:
    return list(read_table(TABLE))


@cache
def _providers() -> dict[str, list[Provider]]:
    table = defaultdict(list)
    for row in _rows():
        for module in words(row["modules"]):
            table[module].append(Provider(row["package"], bool(row["compiled"])))
    from_git = (each.name for each in all_addons() if each.pypi == "nothing")
    for package in (*packages().unpublished, *from_git):
        table[package.replace("-", "_")] = [Provider(package, compiled=True)]
    return dict(table)


@cache
def public_packages() -> frozenset[str]:
    """The packages that the table knows to be PyPI's."""
    return frozenset(row["package"] for row in _rows())


def prefixes(name: str) -> Iterator[str]:
    """A dotted name and each module above it, the longest first."""
    while name:
        yield name
        name = name.rpartition(".")[0]


def is_standard(module: str) -> bool:
    """Whether some Python has this module, or every image does."""
    return module in sys.stdlib_module_names or module in (
        *packages().python2_modules,
        *_IN_EVERY_IMAGE,
    )


def providers_of(name: str) -> list[Provider]:
    """The packages that each hold a dotted name, as OpenCV's several builds hold `cv2.imread`."""
    return next((_providers()[each] for each in prefixes(name) if each in _providers()), [])


def provider_of(name: str) -> Provider | None:
    """The usual one of those: the well-known one, the only one, or that of the module's name."""
    found = providers_of(name)
    usual = [each for each in found if packages().is_known(each.package)] or found
    if len(usual) > 1:
        usual = [p for p in usual if p.package == canonicalize_name(name.partition(".")[0])]
    return usual[0] if usual else None


def has_stand_in(package: str, name: str, listed: Iterable[Dependency]) -> bool:
    """Whether a repository, a folder or another build takes the place of `package`, for a name."""
    holders = {each.package for each in providers_of(name)}
    others = holders - {package} if package in holders else set()
    builds = (f"{package}-{build}" for build in ("nightly", "gpu", "binary", "cu[0-9]*"))
    patterns = (*others, *builds)
    return any(
        matches(each.name, patterns)
        or (each.name == package and bool(each.url or each.folder))
        or (not each.name and is_named_for(each, package))
        for each in listed
    )


def is_named_for(dependency: Dependency, name: str) -> bool:
    """Whether `name` is whole words of a package, repository or folder that the table lacks."""
    url, wanted = dependency.url or "", re.sub(r"[-_.]", "", name.lower())
    folders = (
        dependency.folder.name if dependency.folder else "",
        url.partition("subdirectory=")[2],
    )
    for title in map(canonicalize_name, (dependency.name, repository_of(url), *folders)):
        if title.replace("-", "") == wanted:
            return True
        spelling = "-?".join(map(re.escape, wanted))
        if title not in public_packages() and re.search(
            rf"(?:^|[-/])(?:py)?{spelling}(?:py|\d+)?(?:[-/]|$)", title
        ):
            return True
    return False
