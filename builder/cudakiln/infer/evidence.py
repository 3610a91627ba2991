"""What the readers find in a project, each fact with the line that it came from."""

from dataclasses import dataclass, field
from pathlib import Path

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from cudakiln.frameworks.pythons import marker_environment
from cudakiln.infer.notes import Notes, Where
from cudakiln.infer.versions import spelled


def normalise(name: str) -> str:
    """A package's name as PyPI compares it.

    A name with a leading underscore stays as it is: conda marks its inner packages so.
    """
    return name if name.startswith("_") else canonicalize_name(name)


@dataclass(frozen=True)
class Origin:
    """A place that packages come from: an index, a channel, a folder of wheels, or one file."""

    address: str
    where: Where
    conda: bool = False


@dataclass(frozen=True)
class Dependency:
    name: str  # normalised; empty for a folder or an address that does not tell
    where: Where
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: tuple[str, ...] = ()
    marker: Marker | None = None
    build: str = ""  # conda's build string, or the label after a version's +
    url: str | None = None  # git+https://..., with its ref, or a file's address
    folder: Path | None = None
    conda: bool = False  # the name is conda's, and may not be PyPI's
    label: str = ""  # the local version, after the +
    origin: Origin | None = None  # where this very package is said to come from
    indexes: tuple[Origin, ...] = ()  # where its install command also looks
    cloned: bool = False  # its repository is cloned, and the clone installed
    from_image: bool = False  # a base image brings it

    def __str__(self) -> str:
        if self.name:
            return f"{self.name}{spelled(self.specifier)}"
        return self.url or (self.folder.name if self.folder else "")


@dataclass(frozen=True)
class Statement:
    """Something that narrows the version of Python, CUDA, cuDNN or a framework."""

    subject: str
    specifier: SpecifierSet
    where: Where
    text: str  # such as "python=3.7" or "Python 2 syntax"
    hint: bool = False  # only a sign, which is not worth a warning when it is overruled
    of_a_build: bool = False  # it is from a package, so a build for this CUDA must have existed
    variant: str | None = None  # it asks for this other maker's build of the framework


@dataclass(frozen=True)
class Entry:
    """An apt package, or the name of a step."""

    text: str
    where: Where


@dataclass
class Evidence:
    dependencies: list[Dependency] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    constraints: list[Dependency] = field(default_factory=list)  # they pin, and install nothing
    indexes: list[Origin] = field(default_factory=list)  # any package may come from them
    compiles_cuda: list[Where] = field(default_factory=list)
    apt: list[Entry] = field(default_factory=list)  # under Debian's names
    notes: Notes = field(default_factory=Notes)

    def extend(self, other: "Evidence") -> None:
        self.dependencies += other.dependencies
        self.statements += other.statements
        self.constraints += other.constraints
        self.indexes += other.indexes
        self.compiles_cuda += other.compiles_cuda
        self.apt += other.apt
        self.notes.extend(other.notes)


def applies(dependency: Dependency, python: str | None = None) -> bool:
    """Whether a dependency's marker holds in an image with `python`, or by default with any."""
    if dependency.marker is None:
        return True
    some_pythons = ("2.7", *(f"3.{minor}" for minor in range(4, 20)))
    try:
        return any(
            dependency.marker.evaluate(marker_environment(f"{version}.99"))
            for version in ((python,) if python else some_pythons)
        )
    except (UndefinedComparison, UndefinedEnvironmentName, KeyError):
        return True
