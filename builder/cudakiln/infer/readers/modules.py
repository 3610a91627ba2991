"""A project's own modules: which are its main scripts, and what those come to import."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from cudakiln.infer.project import Project
from cudakiln.infer.providers import is_standard, providers_of
from cudakiln.infer.readers.imports import Need, Use
from cudakiln.infer.tables import framework_imports

_COMMAND = re.compile(
    r"\b(?:python[\d.]*|\w*run|launch|deepspeed)\b[^\n|;&`]*?"
    r"(?:\s-m\s+(?!\w+\.distributed)(?P<module>[\w.]+)|(?P<file>[\w./-]+\.py)\b)"
)
_TRAINS = re.compile(r"train|(?<![a-z])(?:main|fine_?tune)(?![a-z])")
_MAY_TRAIN = re.compile(r"(?<![a-z])(?:run|experiments?|learn)(?![a-z])")
_FOR_SHOW = re.compile(r"demo|gradio|(?<![a-z])(?:app|gui|vis|plot|export|convert|onnx|download)")
_LISTS_A_FOLDER = ("glob.glob", "os.listdir", "pkgutil.iter_modules", "pkgutil.walk_packages")
_TOP = PurePosixPath()


class Modules:
    """Tells the project's modules from other people's, as its scripts' search paths would."""

    def __init__(self, project: Project) -> None:
        self._files = {f for f in project.files if f.endswith((".py", ".pyx"))}
        self._folders = {folder for f in self._files for folder in PurePosixPath(f).parents}
        self._holders: dict[str, list[PurePosixPath]] = defaultdict(list)  # by module name
        stems = (PurePosixPath(file).with_suffix("") for file in self._files)
        for path in sorted({*stems, *self._folders} - {_TOP}, key=lambda p: (len(p.parts), p)):
            self._holders[path.name].append(path.parent)

    def holder(self, use: Use) -> PurePosixPath | None:
        """The project's folder from which this name is imported, or None for a package's."""
        here = PurePosixPath(use.where.file).parent
        if dots := len(use.name) - len(use.name.lstrip(".")):
            return (here, *here.parents)[min(dots - 1, len(here.parts))]
        if use.module in framework_imports():
            return None
        near = (here, *here.parents)
        folders = sorted(
            self._holders.get(use.module, ()),
            key=lambda folder: near.index(folder) if folder in near else len(near),
        )
        is_public = is_standard(use.module) or bool(providers_of(use.name))
        whole = [
            f for f in folders if len(self.files_of(use, f)) > self._is_package(f / use.module)
        ]
        for folder in whole + folders:
            files = [file for file in self.files_of(use, folder) if file != use.where.file]
            # Python looks neither inside a package, nor at a bare folder before a real package.
            hides = files and not (self._is_package(folder) and folder != _TOP)
            if not is_public or (hides and (folder in near or not is_standard(use.module))):
                return folder
        return None

    def loaded_by(self, use: Use) -> list[str]:
        """The project's files that a use runs.

        An __init__.py that lists its folder does so to load the files there.
        """
        here = PurePosixPath(use.where.file)
        if here.name == "__init__.py" and use.name in _LISTS_A_FOLDER:
            return sorted(file for file in self._files if PurePosixPath(file).parent == here.parent)
        folder = self.holder(use) if use.imported else None
        return [] if folder is None else self.files_of(use, folder)

    def files_of(self, use: Use, folder: PurePosixPath) -> list[str]:
        """The files that run when the name is imported from `folder`."""
        found = []
        for part in use.name.lstrip(".").split("."):
            folder /= part
            names = (f"{folder}/__init__.py", f"{folder}.py", f"{folder}.pyx")
            found += [name for name in names if name in self._files][:1]
        return found

    def _is_package(self, folder: PurePosixPath) -> bool:
        return str(folder / "__init__.py") in self._files


def main_scripts(project: Project, sources: Mapping[str, list[Use]]) -> list[str]:
    """The scripts that the README or a shell script runs, and those whose name says they train.

    Where there are none, as in a library, it is the files nearest the top.
    """
    own = [f for f in project.own_files if f in sources and not f.endswith("setup.py")]
    scripts = [f for f in own if f.endswith(".py") and not _FOR_SHOW.search(f.lower())]
    commanded = set(_commanded(project))
    told = [f for f in scripts if not commanded.isdisjoint(_endings(f))]
    named = [f for f in scripts if _TRAINS.search(PurePosixPath(f).name.lower())]
    vague = [f for f in scripts if _MAY_TRAIN.search(PurePosixPath(f).name.lower())]
    named += [f for f in vague if "/" not in f or not named]
    found = dict.fromkeys([*told, *_shallowest(named)])
    return list(found) or _shallowest([f for f in scripts if sources[f]] or own)


def _endings(file: str) -> list[str]:
    """The ways to name a file, from each folder above it."""
    parts = file.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _shallowest(files: list[str]) -> list[str]:
    depth = min((file.count("/") for file in files), default=0)
    return [file for file in files if file.count("/") == depth]


def _commanded(project: Project) -> Iterator[str]:
    for file in project.own_files:
        if re.fullmatch(r"readme[^/]*|(?:[^/]+/)?[^/]*(?:train|run)[^/]*\.sh", file.lower()):
            for command in _COMMAND.finditer(project.text(file).replace("\\\n", " ")):
                module = (command["module"] or "").replace(".", "/")
                yield from (f"{module}.py", f"{module}/__main__.py") if module else ()
                yield re.sub(r"^(?:\.*/)+", "", command["file"] or "")


@dataclass
class Reach:
    """A project's files and their uses, each with the need that the project has of it."""

    main_scripts: list[str]
    files: dict[str, Need]
    foreign: list[Use] = field(default_factory=list)  # of packages and the standard library
    own: list[Use] = field(default_factory=list)  # imports from another folder of the project


def weigh_uses(project: Project, sources: Mapping[str, list[Use]]) -> Reach:
    """Follows the imports from the main scripts. A file is needed as much as its importers are."""
    modules, scripts = Modules(project), main_scripts(project, sources)
    counted = [file for file in sources if not project.is_borrowed(file)]
    need = dict.fromkeys(counted, Need.SIDE) | dict.fromkeys(scripts, Need.MAIN)
    pending = [*scripts, *counted]
    for file in pending:
        for use in sources.get(file, ()):
            passed_on = min(need[file], use.need)
            raised = [f for f in modules.loaded_by(use) if need.get(f, -1) < passed_on]
            need.update(dict.fromkeys(raised, passed_on))
            pending += raised
    found = Reach(scripts, need)
    for file in filter(need.__contains__, sources):
        holders = {use: modules.holder(use) for use in sources[file] if use.imported}
        local = {use.module for use, folder in holders.items() if folder is not None}
        for use in sources[file]:
            weighed = replace(use, need=min(need[file], use.need))
            if use.module not in local:
                found.foreign.append(weighed)
            elif use.module and holders.get(use) not in (None, PurePosixPath(file).parent):
                found.own.append(weighed)
    return found
