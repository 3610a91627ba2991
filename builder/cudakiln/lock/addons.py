"""Turns a recipe's plain names of compiled add-ons into what fits its framework and flavour.

An add-on stays a requirement where an index has it, under the name for the plan's CUDA. It becomes
a git project where only its repository does, and is left out where the flavour has no build of it.
The resolver passes over the names that need such a choice. So when another package turns out to
require one, it is asked for as the recipe's own are, and the packages are resolved again.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cudakiln.compat.addons import Addon, addon, for_release, planned_addons
from cudakiln.compat.system_needs import system_needs
from cudakiln.errors import BadInput, OutOfReach, Unreachable
from cudakiln.frameworks import framework
from cudakiln.lock.projects import Project
from cudakiln.lock.pypi.addon_finder import AddonFinder, with_undeclared
from cudakiln.lock.pypi.demands import requirements
from cudakiln.lock.pypi.provider import Rules, name_of
from cudakiln.lock.pypi.releases import fitting, is_exact
from cudakiln.model.lock import Lock, Package
from cudakiln.model.plan import Choice
from cudakiln.model.recipe import Recipe
from cudakiln.model.versions import join
from cudakiln.recipe.pip_entries import is_project, parse_git

_RELEASE_TAG = re.compile(r"[vV]?(\d+(?:\.\d+)+)")


class Addons:
    def __init__(
        self,
        recipe: Recipe,
        earlier: Lock | None,
        finder: AddonFinder,
        read: Callable[[Recipe], list[Project]],
    ) -> None:
        """`read` gives the projects among a recipe's pip entries."""
        self._recipe, self._earlier, self._finder, self._read = recipe, earlier, finder, read
        self._plan, self._progress = finder.plan, finder.progress
        self._entries = [entry for entry in recipe.pip if not is_project(entry)]
        self._chosen: dict[str, str | None] = {}  # each of those -> the requirement in its place
        self._cloned: dict[str, Project] = {}
        self.left_out: set[str] = set()

    def choose(self, own: Sequence[Project], local: Sequence[str]) -> tuple[Recipe, list[Project]]:
        """The recipe with the requirements to resolve, and the projects to build.

        `own` are the recipe's projects, and `local` all the names that its folders stand for.
        """
        for entry in self._entries:
            if entry not in self._chosen:
                self._chosen[entry] = self._choose(entry, local)
        projects = []
        for project in (*self._cloned.values(), *own):
            found = "" if addon(project.name) else project.metadata.nvcc
            if self._needs_cuda(project.name, found):
                self._leave_out(project.name)
            else:
                projects.append(self._completed(project))
        return replace(self._recipe, pip=tuple(filter(None, self._chosen.values()))), projects

    def passing_over(self, rules: Rules) -> Rules:
        return replace(rules, is_covered=lambda name: rules.is_covered(name) or self._covers(name))

    def _covers(self, name: str) -> bool:
        if name in self.left_out or self._needs_cuda(name):
            return True
        known = addon(name)
        if known and known.pypi == "nothing":
            return name not in map(name_of, requirements(filter(None, self._chosen.values())))
        return known is not None and name not in known.names_for(self._plan.cuda)

    def take_up(self, packages: Iterable[Package], projects: Iterable[Project]) -> bool:
        """Asks for what these require and the resolver passed over. False if there is none."""
        own = requirements(self._entries)
        extras = {name_of(each): each.extras for each in own}
        asked = {_family(name_of(each)) for each in own if self._finder.target.applies(each)}
        listed = [(p.name, self._finder.metadata(p).requires) for p in packages]
        listed += ((p.name, p.metadata.requires) for p in projects)
        count = len(self._entries)
        for asker, texts in listed:
            for wanted in requirements(texts):
                name, chosen = name_of(wanted), ("", *extras.get(asker, ()))
                applies = any(self._finder.target.applies(wanted, extra) for extra in chosen)
                if applies and _family(name) not in asked and self._covers(name):
                    asked.add(_family(name))
                    self._entries.append(f"{name}{wanted.specifier}")
                    if wanted.url and not self._needs_cuda(name):
                        self._progress.warn(
                            f"{asker} takes {name} from an address, and gets its makers' build for "
                            "this stack. To keep that one, list its repository under `pip`."
                        )
        return len(self._entries) > count

    def _choose(self, entry: str, local: Sequence[str]) -> str | None:
        wanted = Requirement(entry)
        name, known = name_of(wanted), addon(wanted.name)
        if name in local or not self._finder.target.applies(wanted):
            return entry
        if self._needs_cuda(name):
            self._leave_out(name)
            return None
        if known is None:
            return entry
        if "+" in str(wanted.specifier):  # the label names a build, and the plan decides that
            wanted.specifier = SpecifierSet(re.sub(r"\+[^,]*", "", str(wanted.specifier)))
            self._progress.note(f"`{entry}` is taken as `{wanted}`, in the build for this stack.")
            entry = str(wanted)
        if known.cudas:
            return self._for_cuda(known, wanted)
        if known.repository and not self._has_wheel(name, wanted.specifier):
            if name not in self._cloned:
                self._cloned[name] = self._clone(known, wanted.specifier)
            return None
        return entry

    def _needs_cuda(self, name: str, found: str = "") -> bool:
        """Whether this flavour lacks the CUDA that a package cannot be built without."""
        row = system_needs().get(name)
        nvcc = found or (row.nvcc if row else "")
        return not self._plan.cuda and nvcc == "required"

    def _leave_out(self, name: str) -> None:
        if name not in self.left_out:
            self._progress.warn(f"The CPU flavour leaves out {name}, which needs CUDA to be built.")
        self.left_out.add(name)

    def _for_cuda(self, known: Addon, wanted: Requirement) -> str:
        name, names = name_of(wanted), known.names_for(self._plan.cuda)
        if not names:
            raise BadInput(
                f"{known.name} has no build for CUDA {self._plan.cuda}. "
                f"Set `cuda:` to {join(known.cudas, 'or')}, or list its repository under `pip`."
            )
        names.sort(key=lambda each: each != name)
        served = (n for n in names if fitting(self._finder.releases(n), wanted.specifier))
        wanted.name = next(served, names[0])
        if wanted.name != name:
            self.left_out.add(name)
            where = f"CUDA {self._plan.cuda}" if self._plan.cuda else "the CPU"
            self._progress.note(f"{name} is taken as {wanted.name}, its build for {where}.")
        return str(wanted)

    def _has_wheel(self, name: str, specifier: SpecifierSet) -> bool:
        """An earlier lock's way of getting it stays, whether or not the index answers today."""
        if self._earlier:
            if any(
                p.name == name and p.entry not in self._recipe.pip for p in self._earlier.projects
            ):
                return False
            kept = (p for p in self._earlier.extras if p.name == name and p.origin != "pypi")
            if any(specifier.contains(package.version, True) for package in kept):
                return True
        planned = planned_addons(name, self._plan)
        return bool(planned and fitting(self._finder.releases(name), specifier))

    def _clone(self, known: Addon, specifier: SpecifierSet) -> Project:
        title, choice = framework(known.framework).title, self._plan.framework(known.framework)
        if choice is None:
            raise BadInput(f"{known.name} is built on {title}. Add that to `frameworks`.")
        entry = f"git+{known.repository}@{_ref(known, choice, specifier)}"
        try:
            (project,) = self._read(replace(self._recipe, pip=(entry,)))
        except Unreachable as error:
            wheels = self._finder.makers_wheels(known.name)
            origins = [wheels.origin.partition("/")[0]] * bool(wheels.failure) + ["github"]
            mirrors = join([f"CUDAKILN_MIRROR_{origin.upper()}" for origin in origins], "or")
            raise OutOfReach(
                f"No wheel of {known.name} for {title} {choice.version} is to be had, so it is "
                f"built from {entry}.\n{error}\nA mirror in {mirrors} would also do."
            ) from None
        return project

    def _completed(self, project: Project) -> Project:
        """The project, with what an add-on's setup.py leaves unsaid."""
        git, metadata = parse_git(project.entry), project.metadata
        tag = _RELEASE_TAG.fullmatch(git.ref) if git else None
        for known, _ in planned_addons(project.name, self._plan):
            metadata = with_undeclared(metadata, known, tag[1] if tag else None)
            tools = (*metadata.build_requires, *known.tools)
            metadata = replace(metadata, build_requires=tools, compiles=True)
        return replace(project, metadata=metadata)


def _family(name: str) -> str:
    return known.name if (known := addon(name)) else name


def _ref(known: Addon, choice: Choice, specifier: SpecifierSet) -> str:
    """The repository's state for the framework's release, unless the pin rules that one out."""
    usual = for_release(known.revisions, choice.version)
    for revision in usual:
        if not revision.version or specifier.contains(revision.version):
            return revision.ref
    listed = (each for each in known.revisions.values() if specifier.contains(each.version))
    if specifier and (revision_for_pin := next(listed, None)):
        return revision_for_pin.ref
    if is_exact(specifier):
        return known.tag.format(version=next(s.version for s in specifier if "==" in s.operator))
    raise BadInput(
        f"cudakiln knows no `{known.name}{specifier}` for {framework(choice.name).title} "
        f"{choice.version}. Name one under `pip`, as `git+{known.repository}@REF`."
    )
