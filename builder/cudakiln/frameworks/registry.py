"""Finds the frameworks: every folder here that holds a releases.csv."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

from cudakiln.frameworks.framework import Framework
from cudakiln.frameworks.model import OwnIndex

NAMES = tuple(sorted(table.parent.name for table in Path(__file__).parent.glob("*/releases.csv")))


@cache
def framework(name: str) -> Framework:
    """The framework with this canonical name."""
    found: Framework = import_module(f"{__package__}.{name}").FRAMEWORK
    return found


@cache
def all_frameworks() -> tuple[Framework, ...]:
    """Every framework, by rank. This imports every folder, which a plan does not need."""
    return tuple(sorted(map(framework, NAMES), key=lambda known: known.rank))


def own_indexes() -> dict[str, OwnIndex]:
    """The frameworks' own package indexes, each under its name, and those of their add-ons."""
    own = {known.name: known.index for known in all_frameworks() if known.index}
    return own | {name: i for known in all_frameworks() for name, i in known.addon_indexes.items()}


def canonical_name(name: str) -> str | None:
    """The recipe key for a framework's name or package, in any letter case."""
    plain = re.sub(r"[-_. ]+", "-", name.strip().lower())
    for known in sorted(NAMES, key=lambda known: known != plain):  # spare the other imports
        if re.fullmatch(f"{known}|{framework(known).aliases or known}", plain):
            return known
    return None
