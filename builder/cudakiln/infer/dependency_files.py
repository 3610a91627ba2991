"""Finds the files that list a project's dependencies, and chooses which of them to believe."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from cudakiln.infer.dockerfiles import is_dockerfile
from cudakiln.infer.evidence import Evidence
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.purposes import FOR_ANOTHER_MACHINE, FOR_THE_GPU, FOR_UPKEEP
from cudakiln.infer.readers import manifests
from cudakiln.infer.readers.environment import is_environment, read_environment
from cudakiln.infer.readers.requirements import read_requirements
from cudakiln.infer.readers.setup_py import read_setup_py
from cudakiln.infer.tables import framework_of, settings_owner
from cudakiln.infer.versions import lowest, pinned

Reader = Callable[[Project, str, Evidence, set[str]], None]

_BY_NAME: dict[str, Reader] = {
    "pyproject.toml": manifests.read_pyproject,
    "pipfile": manifests.read_pipfile,
    "setup.cfg": manifests.read_setup_cfg,
    "setup.py": read_setup_py,
    **dict.fromkeys(("pipfile.lock", "poetry.lock", "uv.lock"), manifests.read_lock_file),
}
_SURE_NAME = re.compile(r"requi?e?r\w*ments?|requires|(?:^|/)(?:reqs?|dependencies)\.txt")
# These may as well be a data set's or a simulator's, so the content decides.
_USUAL_NAME = re.compile(
    r"requi?e?r|(?<![a-z])(?:reqs?|deps|dependenc|package|pkgs|pip|conda|env|freeze|spec|explicit)"
)
_LOOKS_PINNED = re.compile(
    r"^(?:[\w.-]+ ?(?:[=>]=|=(?=\S+=)) ?\d[\w.=]*$|[\w.-]+ +\d+\.\d+\.\d\w*(?: |$)|@EXPLICIT)",
    re.MULTILINE,
)
_DEEPEST = 3
_MOST_CANDIDATES = 300


@dataclass
class _Candidate:
    file: str
    found: Evidence
    seen: set[str]  # itself, and what it includes
    installed: bool  # by the Dockerfile

    @property
    def frameworks(self) -> set[str]:
        return {name for d in self.found.dependencies if (name := framework_of(d.name))}

    @property
    def is_package(self) -> bool:
        """Whether it describes a package, whose ranges are wider than its author's environment."""
        return PurePosixPath(self.file).name.lower() in _BY_NAME

    @property
    def folder(self) -> str:
        return str(PurePosixPath(self.file).parent)

    def rank(self) -> tuple[object, ...]:
        name = self.file.lower()
        stated = [d for d in self.found.dependencies if framework_of(d.name)]
        return (
            bool(FOR_UPKEEP.search(self.folder.lower())),
            not stated,
            bool(FOR_UPKEEP.search(name)),
            not self.installed,
            bool(FOR_ANOTHER_MACHINE.search(name)),
            name.count("/") - bool(_USUAL_NAME.match(name) and "/" in name),
            not FOR_THE_GPU.search(name),
            not any(pinned(d.specifier) for d in stated),
            not any(lowest(d.specifier) for d in stated),
            self.is_package,
            not any(d.name == "python" for d in self.found.dependencies),
            len(name),
        )


def reader_for(project: Project, file: str) -> Reader | None:
    path = PurePosixPath(file.lower())
    if path.name in _BY_NAME:
        return _BY_NAME[path.name]
    if re.match(r"readme|install|licen[sc]e|cmakelists", path.name) or is_dockerfile(file):
        return None
    if settings_owner(file):
        return None
    if path.suffix in (".yml", ".yaml"):
        text = project.text(file)
        is_conda = is_environment(text) and not re.search(
            "^(?:apiVersion|sdk):", text, re.MULTILINE
        )
        return read_environment if is_conda else None
    if not _is_list(project, file):
        return None
    return read_environment if is_environment(project.text(file)) else read_requirements


def _is_list(project: Project, file: str) -> bool:
    path = PurePosixPath(file.lower())
    if project.one_file:
        return path.suffix not in (".py", ".ipynb", ".md", ".rst", ".sh", ".cu", ".json")
    if path.suffix not in (".txt", ".in", ".pip", ".lock", ".list", ""):
        return False
    if _SURE_NAME.search(str(path)):
        return True
    head = project.text(file)[:16384]
    pins = len(_LOOKS_PINNED.findall(head))
    if _USUAL_NAME.search(str(path)):
        return pins > 0 or any(map(framework_of, head.lower().split("\n")[:50]))
    return pins > 2


def read_dependency_files(project: Project, installed: Sequence[str]) -> Evidence:
    """Reads the best dependency file and those that complete it. Notes name the unused ones.

    `installed` are the lists that the Dockerfile installs, which count under any name.
    """
    found = Evidence()
    candidates: list[_Candidate] = []
    locks: list[_Candidate] = []
    for file in dict.fromkeys([*_likely_files(project), *installed]):
        if reader := reader_for(project, file) or (
            read_requirements if file in installed else None
        ):
            candidate = _Candidate(file, Evidence(), set(), file in installed)
            reader(project, file, candidate.found, candidate.seen)
            is_lock = reader is manifests.read_lock_file and not project.one_file
            (locks if is_lock else candidates).append(candidate)
    candidates.sort(key=_Candidate.rank)
    used: list[_Candidate] = []
    for candidate in candidates:
        if any(candidate.file in other.seen for other in used):
            continue
        if reason := _reason_to_skip(candidate, used):
            if candidate.found.dependencies:
                found.notes.changed(Where("."), "Did not use", candidate.file, reason)
        else:
            used.append(candidate)
            found.extend(candidate.found)
    for lock in locks:
        if any(lock.folder == other.folder for other in used):
            found.constraints += lock.found.dependencies
            found.indexes += lock.found.indexes
    return found


def _likely_files(project: Project) -> list[str]:
    files = [
        file
        for file in project.own_files
        if "/" not in file
        or (file.count("/") <= _DEEPEST and _USUAL_NAME.search(file.lower()))
        or (file.count("/") == 1 and PurePosixPath(file).name.lower() in _BY_NAME)
    ]
    others = [f for f in project.own_files if f.count("/") == 1 and f.endswith((".yml", ".yaml"))]
    return list(dict.fromkeys(files + others))[:_MOST_CANDIDATES]


def _reason_to_skip(candidate: _Candidate, used: list[_Candidate]) -> str | None:
    name = candidate.file.lower()
    if not used or candidate.installed:
        return None
    best = used[0]
    if candidate.folder not in (".", best.folder):
        return "for another part of the project"
    if FOR_UPKEEP.search(name):
        return "for development or optional"
    is_variant = FOR_THE_GPU.search(name) or re.search(r"\d", PurePosixPath(name).name)
    if FOR_ANOTHER_MACHINE.search(name) or (is_variant and candidate.frameworks):
        return f"an alternative to {best.file}; give a file as PATH to use it instead"
    return None
