"""The tables in data/, and each framework's project.toml, as typed values."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import translate
from functools import cache
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from cudakiln.frameworks import all_frameworks
from cudakiln.frameworks.framework import Framework

_DATA = Path(__file__).parent / "data"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return _any_of(tuple(patterns)).match(name) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


class _Row(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class LeaveOut(_Row, frozen=True):
    reason: str
    names: tuple[str, ...]
    but: tuple[str, ...] = ()
    conda_only: bool = False


class Backport(_Row, frozen=True):
    package: str
    until: str


class Packages(_Row, frozen=True):
    python2_only: dict[str, str]
    python2_modules: tuple[str, ...]
    cuda_runtime: tuple[str, ...]
    cuda_compiler: tuple[str, ...]
    cuda_parts: tuple[str, ...]
    well_known: frozenset[str]
    heavy: frozenset[str]
    leave_out: tuple[LeaveOut, ...]
    conda_to_pypi: dict[str, tuple[str, ...]]
    conda_to_apt: dict[str, str]
    misnamed: dict[str, str]
    unpublished: dict[str, str]
    withdrawn: dict[str, str]
    backports: dict[str, str]
    backported: dict[str, Backport]
    implied: dict[str, tuple[str, ...]]
    python_heyday: dict[str, date]
    heyday: dict[str, date]

    def is_known(self, name: str) -> bool:
        """Whether this is one of the well-known packages on PyPI."""
        return canonicalize_name(name) in self.well_known

    def entry_for(self, name: str) -> str:
        """How a recipe's `pip` names a package."""
        return f"git+{self.unpublished[name]}" if name in self.unpublished else name


class Sources(_Row, frozen=True):
    repositories: tuple[str, ...]
    makers: tuple[str, ...]
    channels: tuple[str, ...]


class Rule(_Row, frozen=True):
    """Code that works only on some versions of a framework.

    It narrows an open version range, and is listed by file and line where the recipe's version is
    outside `works_on`.
    """

    framework: str
    what: str
    cue: str  # plain text that every match holds, which spares most files the pattern
    pattern: str
    works_on: str
    advice: str
    source: str  # where the change is on record
    only_if: str = ""  # a pattern that the same file must hold
    unless: str = ""  # a pattern that it must not hold
    restored: bool = False  # the compatibility layer makes it work on later releases

    def applies_to(self, text: str) -> bool:
        return (
            self.cue in text
            and bool(re.search(self.only_if, text, re.MULTILINE))
            and not (self.unless and re.search(self.unless, text))
        )


class Signs(_Row, frozen=True):
    """How a project shows that it uses one framework: its project.toml. Names may hold a *."""

    title: str
    prose: str  # a pattern for its name in a README, in lower case
    imports: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()  # those that install it; a name's cu101 states the CUDA
    gpu: tuple[str, ...] = ()  # those among them that are only for the GPU
    cpu: tuple[str, ...] = ()  # and only for the CPU
    binaries: tuple[str, ...] = ()  # those that hold its compiled code, under numbers of their own
    # Those that are another maker's build -> the variant that is taken where no +label tells.
    variants: dict[str, str] = msgspec.field(default_factory=dict)
    plain_is_cpu: str = ""  # the versions whose package of the plain name has no GPU code
    commits_are_alphas: bool = False  # a build from its repository calls itself 1.8.0a0
    indexes: tuple[str, ...] = ()  # its makers' addresses, as `makers` in sources.toml
    channels: tuple[str, ...] = ()  # its makers' conda channels

    parts: tuple[str, ...] = ()  # packages that come with it, and never stand alone in a recipe
    follows: tuple[str, ...] = ()  # packages whose major.minor is its own
    # Package -> each of its releases -> the one version of the framework that it needs.
    paired: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    companions: tuple[str, ...] = ()  # packages that are built for one release of it
    pulls_in: tuple[str, ...] = ()  # its dependencies, whose pins cannot outlive its version
    implied_by: tuple[str, ...] = ()  # packages and imports that need it

    rides_on: tuple[str, ...] = ()  # of a front end: the frameworks that come first in a recipe
    library: bool = False  # it serves other frameworks, so it comes last
    serves: tuple[str, ...] = ()  # the framework that computes on the GPU through this library
    installed_by: tuple[str, ...] = ()  # frameworks whose lists hold it even if it is never used
    # A framework that it installs unasked -> that one's first release of which this is so.
    brings: dict[str, str] = msgspec.field(default_factory=dict)
    # Of one that projects also take only for logs or data: a pattern for code that computes in it.
    builds_a_model: str = ""
    only_as_primary: bool = False  # beside another framework it mostly just converts weights

    # For a project that imports no framework: files -> a pattern for a line that shows this one.
    traces: dict[str, str] = msgspec.field(default_factory=dict)
    fork_landmark: str = ""  # a file that every copy of its source has

    rules: tuple[Rule, ...] = msgspec.field(name="rule", default=())


@dataclass(frozen=True)
class Landmark:
    """A release of a package that most projects use."""

    version: Version
    released: date
    pythons: tuple[str, ...]  # those with a wheel; empty where that sets no limit
    source_only: bool  # it is from before the package had wheels


@cache
def packages() -> Packages:
    return msgspec.toml.decode((_DATA / "packages.toml").read_bytes(), type=Packages)


@cache
def sources() -> Sources:
    shared = msgspec.toml.decode((_DATA / "sources.toml").read_bytes(), type=Sources)
    makers = (address for row in signs().values() for address in row.indexes)
    channels = (channel for row in signs().values() for channel in row.channels)
    return Sources(shared.repositories, (*shared.makers, *makers), (*shared.channels, *channels))


@cache
def signs() -> dict[str, Signs]:
    """Each framework's `Signs`: those that cudakiln builds, by rank, then those it only names."""
    covered = {known.name: _signs_of(known) for known in all_frameworks()}
    named = msgspec.toml.decode((_DATA / "uncovered.toml").read_bytes(), type=dict[str, Signs])
    return covered | {name: row for name, row in named.items() if name not in covered}


def _signs_of(known: Framework) -> Signs:
    table = msgspec.toml.decode((known.folder / "project.toml").read_bytes())
    own_rules = [{"framework": known.name, **rule} for rule in table.get("rule", ())]
    return msgspec.convert({**table, "title": known.title, "rule": own_rules}, Signs)


@cache
def framework_imports() -> frozenset[str]:
    return frozenset(module for row in signs().values() for module in row.imports)


@cache
def rules() -> tuple[Rule, ...]:
    return tuple(rule for row in signs().values() for rule in row.rules)


def settings_owner(file: str) -> Framework | None:
    """The framework whose settings file this is."""
    name = file.rpartition("/")[2].lower()
    return next((each for each in all_frameworks() if re.fullmatch(each.settings_file, name)), None)


@cache
def _landmarks() -> dict[str, list[Landmark]]:
    lines = (_DATA / "landmarks.csv").read_text(encoding="utf-8").splitlines()
    table: dict[str, list[Landmark]] = {}
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        released, pythons = date.fromisoformat(row["released"]), tuple(row["pythons"].split())
        table.setdefault(row["package"], []).append(
            Landmark(Version(row["version"]), released, pythons, source_only=False)
        )
    for rows in table.values():
        first_wheel = next((index for index, row in enumerate(rows) if row.pythons), 0)
        rows[:first_wheel] = [replace(row, source_only=True) for row in rows[:first_wheel]]
    return table


def landmark(package: str, version: Version) -> Landmark | None:
    """The row of landmarks.csv that holds for this release, if the table has its series."""
    series = (*version.release, 0)[:2]
    rows = [row for row in _landmarks().get(package, ()) if row.version.release[:2] == series]
    return next(
        (row for row in reversed(rows) if row.version <= version), rows[0] if rows else None
    )


@cache
def framework_of(package: str) -> str | None:
    """The framework that a package of this name installs."""
    return next((name for name, row in signs().items() if matches(package, row.packages)), None)
