"""What a base image brings: from its name, data/images.csv and the frameworks' images.csv."""

import re
from dataclasses import dataclass, fields
from datetime import date
from fnmatch import fnmatchcase
from functools import cache

from packaging.specifiers import SpecifierSet

from cudakiln.frameworks import all_frameworks
from cudakiln.infer.evidence import Dependency, Evidence, Statement
from cudakiln.infer.notes import Where
from cudakiln.infer.readers.shell_tables import DATA
from cudakiln.infer.readers.specs import read_range
from cudakiln.infer.tables import framework_of, signs
from cudakiln.infer.versions import cuda_in_label, within
from cudakiln.model.versions import numbers
from cudakiln.tables import Row, read_table

_NUMBER = re.compile(r"v?(\d+(?:\.\d+){0,2})(?!\d)")
_NGC_MONTH = re.compile(r"nvcr\.io/nvidia/(?!cuda)[\w-]+:([12]\d)\.(0[1-9]|1[012])\b")


@dataclass(frozen=True)
class Known:
    """What the tables say of an image. Each field may be empty."""

    version: str  # of its framework
    cuda: str
    python: str  # its own
    system_python: str  # that of its OS
    brings: str


@dataclass(frozen=True)
class BaseImage:
    python: str
    system_python: str
    has_own_python: bool
    released: date | None


@cache
def _rows() -> list[Row]:
    folders = (*(each.folder for each in all_frameworks()), DATA)
    return [row for folder in folders for row in read_table(folder / "images.csv")]


def look_up(repository: str, tag: str) -> Known:
    """Each field is from the last row that has it, of those whose `tag` and `since` fit."""
    number = _NUMBER.match(tag)
    cells = dict.fromkeys((each.name for each in fields(Known)), "")
    for row in _rows():
        is_reached = not row["since"] or (number and _padded(number[1]) >= _padded(row["since"]))
        if is_reached and fnmatchcase(repository, row["image"]) and re.search(row["tag"], tag):
            cells |= {key: row[key].strip("?") for key in cells if row[key]}
    return Known(**cells)


def _padded(version: str) -> tuple[int, ...]:
    return (*numbers(version), 0, 0)[:3]


def read_base_image(reference: str, where: Where, found: Evidence) -> BaseImage:
    repository, tag = _split(reference)
    name, text = repository.rpartition("/")[2], f"{repository}:{tag}".rstrip(":")
    known, number = look_up(repository, tag), _NUMBER.match(tag)
    version = number[1] if number else ""
    is_toolkit = name in ("cuda", "cudagl")
    is_ngc = repository.startswith("nvcr.io/") and not is_toolkit
    stated = version if is_toolkit else known.cuda
    if cuda := (within(stated) if stated else cuda_in_label(tag)):
        found.statements.append(Statement("cuda", cuda, where, text))
    if cudnn := re.search(r"cudnn(\d)", tag):
        found.statements.append(Statement("cudnn", within(cudnn[1]), where, text, hint=True))
    if "devel" in tag:
        found.compiles_cuda.append(where)
    package, release = _framework(repository, tag, known.version if is_ngc else version)
    if package:
        specifier = read_range(f"={release}") if "." in release else None
        found.dependencies.append(
            Dependency(package, where, specifier or SpecifierSet(), from_image=True)
        )
    found.dependencies += [
        Dependency(each, where, conda=True, from_image=True) for each in known.brings.split()
    ]
    labelled = re.search(r"py(?:thon)?[-_]?([23])\.?(\d{1,2})(?!\d)", tag)
    python = f"{labelled[1]}.{labelled[2]}" if labelled else known.python
    python = version if name == "python" else python
    has_own_python = bool(python or package or "conda" in name or "mamba" in name)
    if "$" in reference:
        found.notes.say(where, f"{text} holds an ARG with no default, so it tells no more.")
    elif is_ngc and package:
        found.notes.say(where, f"{text} holds NVIDIA's own build. The recipe takes a release.")
    elif not (package or is_toolkit or has_own_python or known.system_python):
        found.notes.left_out(where, f"the base image {text}", "what it holds is not known")
    month = _NGC_MONTH.match(text)
    released = date(2000 + int(month[1]), int(month[2]), 28) if month else None
    return BaseImage(python, known.system_python, has_own_python, released)


def _split(reference: str) -> tuple[str, str]:
    """An image's repository and tag. A registry other than NVIDIA's may be a site's, and is cut."""
    reference = re.sub(r"@sha256:.*", "", reference.lower())
    reference = re.sub(r"^(?!nvcr\.io/)[^/]*[.:$][^/]*/", "", reference).removeprefix("library/")
    repository, _, tag = reference.partition(":")
    return repository, tag


def _framework(repository: str, tag: str, version: str) -> tuple[str | None, str]:
    """The package of the framework that an image is named for, and its version."""
    for name, row in signs().items():
        pattern = rf"(?<![a-z])(?:{row.prose})[-_]?v?(\d\.\d+(?:\.\d+)?)"
        if row.packages and (labelled := re.search(pattern, tag)):
            return signs()[name].packages[0], labelled[1]
    parts = re.split(r"[/-]", repository)
    package = next(filter(framework_of, reversed(parts)), None)
    # In a name such as lab/pytorch-tools, the tag may number anything.
    return package, version if package in repository.split("/") else ""
