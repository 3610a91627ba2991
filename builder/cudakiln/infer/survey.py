"""Everything that a project's files say, before anything is decided."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path, PurePosixPath

from cudakiln.infer.completion import (
    beyond,
    completed,
    needed_beside,
    stated_versions,
    without_idle_clones,
    without_outgrown_python,
    without_removed,
)
from cudakiln.infer.dependency_files import read_dependency_files
from cudakiln.infer.dockerfiles import read_best_dockerfile
from cudakiln.infer.draft import Inference
from cudakiln.infer.evidence import Dependency, Evidence, applies
from cudakiln.infer.forks import Fork, split_forks
from cudakiln.infer.notes import Notes, Where
from cudakiln.infer.project import Project, open_project
from cudakiln.infer.readers import prose, settings
from cudakiln.infer.readers.code import Code, read_code
from cudakiln.infer.readers.commands import Session
from cudakiln.infer.readers.dockerfile import Stage
from cudakiln.infer.readers.environment import read_channels
from cudakiln.infer.readers.history import last_worked_on
from cudakiln.infer.readers.places import Places
from cudakiln.infer.readers.requirements import read_requirements
from cudakiln.infer.tables import settings_owner
from cudakiln.infer.versions import pinned

_README = re.compile(
    r"(?:read_?me|install(?:ation)?|requirements|setup)[\w.-]*\.(?:md|rst|markdown)|(?:readme|install)(?:\.txt)?"
)
_SCRIPT = re.compile(r".*(?:install|setup|env|req|dep).*\.sh")


@dataclass
class Survey:
    project: Project
    notes: Notes
    declared: Evidence  # by dependency files
    code: Code
    committed: date | None
    image: Stage  # what the Dockerfile builds; empty where there is none
    configured: Evidence = field(default_factory=Evidence)  # by settings files
    described: Evidence = field(default_factory=Evidence)  # by it, scripts and the README
    mentions: dict[str, list[Where]] = field(default_factory=lambda: defaultdict(list))
    # Each package's version, where the Dockerfile, a script or the README gives one.
    stated: dict[str, Dependency] = field(default_factory=dict)
    # The dependency files' packages and the Dockerfile's further ones. Where there is no such
    # file, those of every install command.
    listed: list[Dependency] = field(default_factory=list)
    offered: list[Dependency] = field(default_factory=list)  # by other commands, beside such a file
    links: list[str] = field(default_factory=list)  # the README's, to repositories
    cited: tuple[date, Where] | None = None
    env: dict[str, list[Inference]] = field(default_factory=dict)  # by the framework it is for
    forks: list[Fork] = field(default_factory=list)  # `project` is without their files

    @property
    def sources(self) -> tuple[Evidence, ...]:
        """All the evidence, the most trusted first."""
        return self.declared, self.configured, self.described, self.code.found


def survey_project(path: Path) -> Survey:
    notes = Notes()
    project, forks = split_forks(open_project(path, notes))
    image = read_best_dockerfile(project)
    declared = read_dependency_files(project, image.lists)
    survey = Survey(
        project, notes, declared, read_code(project), last_worked_on(project.root), image
    )
    survey.forks = forks
    for file in image.constraints:
        pins = Evidence(notes=declared.notes)
        read_requirements(project, file, pins, set())
        declared.constraints += pins.dependencies
    _apply_constraints(declared)
    near_top = [file for file in project.files if file.count("/") <= 1]
    for file in near_top:
        _read_settings(survey, file)
    told = _read_descriptions(survey, near_top)
    told.extend(survey.code.installs)
    told.dependencies = without_idle_clones(told, survey.code.imports)
    without_outgrown_python(told, survey.code.python_floors, notes)
    survey.cited = image.released or survey.cited
    survey.described.extend(image.found)
    # Beside a dependency file, other install commands may be for extras, so they only pin.
    survey.described.extend(
        replace(told, apt=[], compiles_cuda=[], notes=Notes()) if declared.dependencies else told
    )
    for source in survey.sources:
        notes.extend(source.notes)
    survey.stated = stated_versions(declared, survey.described)
    declared.dependencies = completed(without_removed(declared, image, notes), survey.stated)
    survey.listed = completed(_listed(survey, told), survey.stated)
    return survey


def _listed(survey: Survey, told: Evidence) -> list[Dependency]:
    listed, notes = survey.declared.dependencies, survey.notes
    if not listed:
        return survey.described.dependencies
    listed = listed + beyond(listed, survey.image.found.dependencies, notes)
    survey.offered = told.dependencies
    installed = {each.text for each in survey.described.apt}
    for each in (each for each in told.apt if each.text not in installed):
        notes.left_out(
            each.where, each.text, "it may be for an extra; add it to `apt` if it is not"
        )
    return listed + beyond(listed, needed_beside(listed, told, survey.code), notes)


def _apply_constraints(found: Evidence) -> None:
    """Applies a lock or constraints file's pins to the listed packages. It adds no package."""
    limits = {each.name: each for each in found.constraints if each.specifier and applies(each)}
    found.dependencies = [
        replace(
            each,
            specifier=limit.specifier,
            where=limit.where,
            build=limit.build or each.build,
            label=limit.label,
        )
        if (limit := limits.get(each.name)) and not pinned(each.specifier)
        else each
        for each in found.dependencies
    ]
    origins = {each.name: each.origin for each in found.constraints if each.origin}
    found.dependencies = [
        replace(each, origin=each.origin or origins.get(each.name)) for each in found.dependencies
    ]


def _read_settings(survey: Survey, file: str) -> None:
    name = PurePosixPath(file).name.lower()
    if known := settings_owner(file):
        if env := settings.read_framework_settings(known, survey.project, file, survey.configured):
            survey.env.setdefault(known.name, env)
    elif name in ("pip.conf", "pip.ini", "setup.cfg", "uv.toml"):
        settings.read_pip_conf(survey.project, file, survey.configured)
    elif name == ".condarc":
        read_channels(survey.project, file, survey.configured)
    elif file in (".python-version", "runtime.txt"):
        settings.read_python_version(survey.project, file, survey.configured)


def _read_descriptions(survey: Survey, files: list[str]) -> Evidence:
    project, told = survey.project, Evidence()
    names = {file: PurePosixPath(file).name.lower() for file in files}
    for file, name in names.items():
        is_script = _SCRIPT.fullmatch(name) or (project.one_file and name.endswith(".sh"))
        if is_script and "cpu" not in name and file not in survey.image.scripts:
            folder = (project.root / file).parent
            Session(told, Places.in_project(project.root, folder)).run_file(file)
            survey.cited = survey.cited or prose.latest_date(project, file)
    for file, name in names.items():
        is_readme = _README.fullmatch(name) or (project.one_file and name.endswith((".md", ".rst")))
        if is_readme and ("/" not in file or not name.startswith("read")):
            prose.read_readme(project, file, told)
            survey.links += prose.repositories(project, file)
            survey.cited = survey.cited or prose.latest_date(project, file)
            for framework, where in prose.mentions(project, file):
                survey.mentions[framework].append(where)
    return told
