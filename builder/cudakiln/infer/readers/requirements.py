"""Reads pip's requirements files, and the output of `pip list` or `conda list` saved as one."""

import re
from collections.abc import Iterator

from cudakiln.infer.evidence import Evidence
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers.addresses import index_in, note_index, without_odd_password
from cudakiln.infer.readers.commands import read_command
from cudakiln.infer.readers.specs import read_spec, tidy

_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(.+)")
_EDITABLE = re.compile(r"^(?:-e|--editable)[\s=]*")
_BULLET = re.compile(r"^[-*]\s+")
_DECORATION = re.compile(r"@EXPLICIT|Package\s+Version.*|[-=\s,;]*|```\w*")
# Its header, or, in a list that was edited into pip's syntax, a package that only conda has.
_FROM_CONDA = re.compile(
    r"^(?:# platform: |# packages in environment|# \$ conda create|@EXPLICIT"
    r"|(?:_libgcc_mutex|ca-certificates|libgcc-ng|libstdcxx-ng|numpy-base|vs2015_runtime)[\s=])",
    re.MULTILINE,
)
_MOST_INCLUDES = 100


def read_requirements(project: Project, file: str, found: Evidence, seen: set[str]) -> None:
    if file in seen:
        return
    seen.add(file)
    text = project.text(file, found.notes)
    conda = bool(_FROM_CONDA.search(text))
    for number, line in logical_lines(text):
        read_line(project, line, Where(file, number), found, seen, conda=conda)


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its continuations, and the number of its first."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        continued = line.rstrip().endswith("\\") and not line.lstrip().startswith("#")
        parts.append(line.rstrip().removesuffix("\\"))
        if not continued:
            yield number - len(parts) + 1, " ".join(parts)
            parts = []


def read_line(
    project: Project,
    line: str,
    where: Where,
    found: Evidence,
    seen: set[str],
    *,
    conda: bool = False,
) -> None:
    line = without_odd_password(" ".join(tidy(line).split()))
    line = re.split(r"#(?!egg=|subdirectory=)", line)[0].strip()
    folder = (project.root / where.file).parent
    if _DECORATION.fullmatch(line) or read_command(line, where, found, folder):
        return
    if include := _INCLUDE.fullmatch(line):
        _include(project, include[2].strip("'\""), "c" in include[1], where, found, seen)
        return
    line, editable = _EDITABLE.subn("", _BULLET.sub("", line))
    requirement, *options = re.split(r"(?:^| )(?=--?[a-zA-Z])", line)
    for option in options:
        note_index(option, where, found)
        if index := index_in(option, where):
            found.indexes.append(index)
        if not option.startswith("--hash"):
            found.notes.left_out(where, option, "pip's options have no place in a recipe")
    if requirement:
        read_spec(requirement, where, found, folder, conda=conda, editable=bool(editable))


def _include(
    project: Project, name: str, constrains: bool, where: Where, found: Evidence, seen: set[str]
) -> None:
    file = project.beside(where.file, name)
    if file is None:
        found.notes.left_out(where, name, "the included file is not in the project")
    elif len(seen) > _MOST_INCLUDES:
        found.notes.left_out(where, name, "too many files include one another")
    elif constrains:
        inner = Evidence(notes=found.notes)
        read_requirements(project, file, inner, seen)
        found.constraints += inner.dependencies
        found.indexes += inner.indexes
    else:
        read_requirements(project, file, found, seen)
