"""Completes a project's list of packages from its Dockerfile, scripts and README."""

from collections.abc import Iterable
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from cudakiln.errors import BadInput
from cudakiln.infer.evidence import Dependency, Evidence, Statement, applies, normalise
from cudakiln.infer.notes import Notes, Where
from cudakiln.infer.origins import Origins
from cudakiln.infer.providers import providers_of
from cudakiln.infer.readers.addresses import repository_of
from cudakiln.infer.readers.code import Code
from cudakiln.infer.readers.dockerfile import Stage
from cudakiln.infer.readers.imports import Need
from cudakiln.infer.tables import framework_of, packages
from cudakiln.infer.versions import lowest, named_series, pinned, within


def stated_versions(declared: Evidence, described: Evidence) -> dict[str, Dependency]:
    """The version that is stated for each package, by PyPI's name. A pin goes before a range.

    The frameworks and the platform are left out: weighing.py chooses their versions.
    """
    candidates = [*declared.constraints, *described.dependencies, *described.constraints]
    stated: dict[str, Dependency] = {}
    for each in sorted(candidates, key=lambda each: not named_series(each.specifier)):
        version = lowest(each.specifier)
        if not each.specifier or each.url or is_stack(each) or not applies(each):
            continue
        if name := packages().misnamed.get(each.name):
            # Under another name, the patch releases are seldom the same.
            series = within(version) if version and pinned(each.specifier) else each.specifier
            each = replace(each, name=name, specifier=series, conda=False)
        stated.setdefault(each.name, each)
    return stated


def completed(listed: list[Dependency], stated: dict[str, Dependency]) -> list[Dependency]:
    """`listed`, with the stated version for each line that leaves it open and admits it."""
    held = {each.name for each in listed if pinned(each.specifier)}
    return [
        replace(each, specifier=told.specifier, where=told.where)
        if each.name not in held and (told := stated.get(each.name)) and _narrows(told, each)
        else each
        for each in listed
    ]


def _narrows(told: Dependency, line: Dependency) -> bool:
    if line.url or line.folder:
        return False
    start = lowest(told.specifier)
    is_admitted = start is not None and line.specifier.contains(start, prereleases=True)
    is_tighter = pinned(told.specifier) or not named_series(line.specifier)
    return not line.specifier or bool(named_series(told.specifier) and is_admitted and is_tighter)


def beyond(listed: list[Dependency], installed: list[Dependency], notes: Notes) -> list[Dependency]:
    """The Dockerfile's packages that the dependency files lack. Where both pin one, those count."""
    by_name = {each.name: each for each in listed}
    frameworks = {framework_of(name) for name in by_name} - {None}
    further = []
    for each in installed:
        name = _name(each)
        line = by_name.get(name) if name else None
        if is_stack(each):
            further += [each] if framework_of(each.name) not in (*frameworks, None) else []
        elif line is None and _may_be_private(each):
            notes.left_out(
                each.where, each, "its file or index may be private, so PyPI's may differ"
            )
        elif line is None:
            further.append(each)
        elif each.url and not line.specifier:
            further.append(replace(each, name=name))
        elif each.url or (each.specifier and each.specifier != line.specifier):
            notes.say(each.where, f"Left out {each}, in favour of {line} ({line.where}).")
    return further


def _may_be_private(dependency: Dependency) -> bool:
    origins = Origins((), mirror=None)
    origins.check(dependency)
    try:
        origins.require_public()
    except BadInput:
        return True
    return False


def without_removed(declared: Evidence, image: Stage, notes: Notes) -> list[Dependency]:
    """The dependency files' packages, less those that the Dockerfile uninstalls at last."""
    for name, where in image.removed.items():
        notes.left_out(where, name, "the Dockerfile uninstalls it")
    return [d for d in declared.dependencies if d.name not in image.removed or is_stack(d)]


def without_idle_clones(told: Evidence, modules: Iterable[str]) -> list[Dependency]:
    """The packages of a README or a script, less the clones that the code does not import.

    Such a clone is often a tool for one step, or the project itself under its first name.
    """
    imported = set(map(normalise, modules))
    kept = []
    for each in told.dependencies:
        if not each.cloned or _name(each) in imported or is_stack(each):
            kept.append(each)
        else:
            told.notes.left_out(each.where, each, "the code imports nothing of this name")
    return kept


def without_outgrown_python(told: Evidence, floors: list[Statement], notes: Notes) -> None:
    """Drops a README's or a script's Python where the main scripts cannot start on it."""

    def holds(specifier: SpecifierSet, where: Where) -> bool:
        series = named_series(specifier) or {"==2.*": "2.7"}.get(str(specifier))
        floor = next((each for each in floors if series and series not in each.specifier), None)
        if floor:
            notes.left_out(where, f"Python {series}", f"{floor.where} has {floor.text}")
        return floor is None

    told.statements = [
        s for s in told.statements if s.subject != "python" or holds(s.specifier, s.where)
    ]
    told.dependencies = [
        d for d in told.dependencies if d.name != "python" or holds(d.specifier, d.where)
    ]


def needed_beside(listed: list[Dependency], told: Evidence, code: Code) -> list[Dependency]:
    """What a README or a script installs beside the list, if a main script imports its name.

    A package that the table of imports knows comes by its import, in a release that fits the stack.
    """
    needed = {normalise(module) for module, need in code.needed.items() if need is Need.MAIN}
    needed -= {_name(each) for each in listed}
    return [
        each
        for each in told.dependencies
        if _name(each) in needed and not is_stack(each)
        if not providers_of(_name(each).replace("-", "_"))
    ]


def _name(dependency: Dependency) -> str:
    return dependency.name or repository_of(dependency.url or "")


def is_stack(dependency: Dependency) -> bool:
    name = dependency.name
    return name in ("python", "cudnn", "cuda", "cudatoolkit") or framework_of(name) is not None
