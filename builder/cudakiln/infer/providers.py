"""Which package gives an import. A name that no table holds may be anybody's on PyPI."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.utils import canonicalize_name

from cudakiln.compat.addons import all_addons
from cudakiln.infer.tables import packages
from cudakiln.tables import read_table, words

TABLE = Path(__file__).parent / "data" / "imports.csv"  # see tools/imports.py
_IN_EVERY_IMAGE = ("setuptools", "pkg_resources", "pip", "__main__")


@dataclass(frozen=True)
class Provider:
    package: str
    compiled: bool


@cache
def _providers() -> dict[str, list[Provider]]:
    table = defaultdict(list)
    for row in read_table(TABLE):
        for module in words(row["modules"]):
            table[module].append(Provider(row["package"], bool(row["compiled"])))
    from_git = (each.name for each in all_addons() if each.pypi == "nothing")
    for package in (*packages().unpublished, *from_git):
        table[package.replace("-", "_")] = [Provider(package, compiled=True)]
    return dict(table)


@cache
def public_packages() -> frozenset[str]:
    """The packages that the table knows to be PyPI's."""
    return frozenset(row["package"] for row in read_table(TABLE))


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
