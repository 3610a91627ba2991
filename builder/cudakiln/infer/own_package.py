"""The recipe's `-e` entries: the project's own packages, and the folders that it imports from."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cudakiln.infer.dependency_files import reader_for
from cudakiln.infer.evidence import Dependency, Evidence, applies
from cudakiln.infer.notes import Notes, Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers.imports import Need, Use
from cudakiln.infer.readers.modules import Modules
from cudakiln.infer.readers.package_layout import Packaging, modules_in
from cudakiln.infer.readers.packaging_files import PACKAGING_FILES, read_packaging
from cudakiln.infer.survey import Survey
from cudakiln.infer.tables import framework_of
from cudakiln.recipe.editable import NATIVE_SUFFIXES
from cudakiln.recipe.pip_entries import EDITABLE, pip_entry

_TOP = PurePosixPath()
_ASKS_EDITABLE = re.compile(r"(?<![\w-])(?:-e|--editable)(?!\w)|\bdevelop\b|editable *= *true")
_IS_RUN = re.compile(r"__name__\s*==\s*.__main__|\bparse_args\(")
_SETS_UP = re.compile(r"readme|install|dockerfile|makefile|\.(?:sh|env|md)$")
_DEEPEST_PACKAGE = 4
_MOST_FILES = 300


def own_packages(survey: Survey, beside: Path, notes: Notes) -> list[tuple[str, str]]:
    """The `-e` entries for a recipe in the folder `beside`, each with its source.

    It leaves the survey with their requirements in place of the packages themselves.
    """
    root = survey.project.root
    packages = _packages(survey)
    imports = list(_own_imports(survey))
    chosen = _installed(survey, packages, imports, notes)
    searched = {folder / inner for folder in chosen for inner in (".", *packages[folder].roots)}
    is_native = any(file.endswith(NATIVE_SUFFIXES) for file in survey.project.files)
    sources = {}
    for folder, where in chosen.items():
        package = packages[folder]
        sources[folder] = f"{where} (the project's own {package.name or 'package'})"
        built = ", and its extensions are built for the image" * (package.compiles and is_native)
        notes.say(
            where,
            f"{package.name or 'The package'} is the project's own. `run` imports it from "
            f"{_named(folder)}, so that edits count{built}.",
        )
    for folder, use in _search_paths(survey, imports):
        if folder not in searched and folder not in sources:
            sources[folder] = f"{use.where} (import {use.module})"
            notes.say(
                use.where,
                f"{use.module} is not beside this script, so `run` also imports from "
                f"{_named(folder)}.",
            )
    _replace_with_requirements(survey, {folder: packages[folder] for folder in chosen})
    return [
        (pip_entry(EDITABLE + os.path.relpath(root / folder, beside.resolve())), source)
        for folder, source in sources.items()
    ]


def _named(folder: PurePosixPath) -> str:
    return "the project's folder" if folder == _TOP else f"{folder}/"


def _folder_of(dependency: Dependency, project: Project) -> PurePosixPath | None:
    """The folder that a dependency names, if it lies in the project."""
    if not (dependency.folder and dependency.folder.as_posix().isprintable()):
        return None
    real = Path(os.path.realpath(dependency.folder))
    if not real.is_relative_to(project.root):
        return None
    return PurePosixPath(*real.relative_to(project.root).parts)


def _listed_folders(survey: Survey) -> Iterator[tuple[PurePosixPath, Where]]:
    for dependency in (each for source in survey.sources for each in source.dependencies):
        if applies(dependency) and (folder := _folder_of(dependency, survey.project)):
            yield folder, dependency.where


def _packages(survey: Survey) -> dict[PurePosixPath, Packaging]:
    paths = map(PurePosixPath, survey.project.files)
    folders = [path.parent for path in paths if path.name in PACKAGING_FILES]
    folders = [folder for folder in folders if len(folder.parts) <= _DEEPEST_PACKAGE]
    folders = folders[:_MOST_FILES] + [folder for folder, _ in _listed_folders(survey)]
    read = {each: read_packaging(survey.project.root / each) for each in dict.fromkeys(folders)}
    return {folder: package for folder, package in read.items() if package}


def _own_imports(survey: Survey) -> Iterator[tuple[PurePosixPath, Use]]:
    """The imports that need a search path, the most needed first, each with the folder it needs."""
    modules = Modules(survey.project)
    for use in sorted(survey.code.own_imports, key=lambda use: -use.need):
        if use.need > Need.OPTIONAL and (folder := modules.holder(use)):
            yield folder, use


def _installed(
    survey: Survey,
    packages: dict[PurePosixPath, Packaging],
    imports: list[tuple[PurePosixPath, Use]],
    notes: Notes,
) -> dict[PurePosixPath, Where]:
    """The packages to make editable, each with the line that says so."""
    project = survey.project
    listed = dict(reversed(list(_listed_folders(survey))))
    elsewhere = {each.name or _folder_of(each, project) for each in survey.listed}
    imported = {folder for folder, _ in imports}
    needed = {use.module for use in survey.code.names if use.need is Need.MAIN}
    chosen: dict[PurePosixPath, Where] = {}
    for folder, package in packages.items():
        where = Where(str(folder / package.file), package.line)
        places = [folder / inner for inner in (*package.roots, ".")]
        if folder in listed and (folder == _TOP or _asks_editable(project, listed[folder])):
            where = listed[folder]
        elif folder == _TOP:
            if not (package.renamed or package.compiles or _has_modules(project, package)):
                continue
        elif not elsewhere.isdisjoint((package.name, folder)) or (
            imported.isdisjoint(places) and needed.isdisjoint(package.provided)
        ):
            continue
        if framework_of(package.name):
            reason = "the recipe installs that framework's release, and not this copy"
            notes.left_out(where, f"the package {package.name}", reason)
        elif not (package.name and package.name in {packages[each].name for each in chosen}):
            chosen[folder] = where
    return chosen


def _has_modules(project: Project, package: Packaging) -> bool:
    return any(modules_in(project.root / inner) for inner in (*package.roots, "."))


def _asks_editable(project: Project, where: Where) -> bool:
    """Whether the line asks for it. Any other listed folder is built into the image."""
    lines = project.text(where.file).split("\n")[max(where.line - 1, 0) :]
    return bool(_ASKS_EDITABLE.search("\n".join(lines).replace("\\\n", " ").partition("\n")[0]))


def _search_paths(
    survey: Survey, imports: list[tuple[PurePosixPath, Use]]
) -> Iterator[tuple[PurePosixPath, Use]]:
    """The folders that the scripts need on their path, each with an import that shows it.

    That is the top, or a folder above the script, or one that the project puts in PYTHONPATH. For
    any other, the script sees to its path by itself, or the like name is by chance.
    """
    project = survey.project
    told = _in_python_path(project) if imports else set()
    is_script = dict.fromkeys(survey.code.main_scripts, True)
    for folder, use in imports:
        file = use.where.file
        if file not in is_script:
            is_script[file] = file.endswith(".ipynb") or bool(_IS_RUN.search(project.text(file)))
        is_above = folder in PurePosixPath(file).parents
        if folder.name in told or (is_script[file] and (is_above or str(folder) == "src")):
            yield folder, use


def _in_python_path(project: Project) -> set[str]:
    """The last words of the folders that a README, a Dockerfile or a script puts in PYTHONPATH."""
    files = [file for file in project.own_files if _SETS_UP.search(file.lower())][:_MOST_FILES]
    values = (v for f in files for v in re.findall(r"PYTHONPATH[= ](\S+)", project.text(f)))
    return {name for v in values for name in re.findall(r"([\w.-]+)/?(?=[:\"'`;]|$)", v)}


def _replace_with_requirements(survey: Survey, own: dict[PurePosixPath, Packaging]) -> None:
    """A lock does not read an editable package's requirements, so the recipe must list them."""
    project, inner = survey.project, Evidence()
    listed = {each.where.file for each in survey.listed}
    files = (str(folder / name) for folder in own if folder != _TOP for name in PACKAGING_FILES)
    for file in files:
        reader = reader_for(project, file)
        if reader and file not in listed and (project.root / file).is_file():
            reader(project, file, inner, set())
    survey.notes.extend(inner.notes)
    survey.declared.indexes += inner.indexes
    stated = {each.name for each in survey.listed if each.name}
    added = [each for each in inner.dependencies if each.name not in stated]
    # A freeze names the project by its repository, or as if it were on PyPI.
    names = {package.name for package in own.values() if package.name}
    survey.listed[:] = [
        each
        for each in survey.listed + added
        if each.name not in names and _folder_of(each, project) not in own
    ]
    provided = {module for package in own.values() for module in package.provided}
    survey.code.names = [use for use in survey.code.names if use.module not in provided]
