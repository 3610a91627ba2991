"""Derives statements about the stack from packages: `mxnet-cu80==1.0` gives a version and CUDA."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.frameworks import find_releases, framework
from cudakiln.infer.detect import is_for_cpu, is_for_gpu, packages_of, title, variant_of
from cudakiln.infer.evidence import Dependency, Statement, applies
from cudakiln.infer.names import framework_statements
from cudakiln.infer.notes import Notes
from cudakiln.infer.survey import Survey
from cudakiln.infer.tables import framework_of, landmark, packages, signs
from cudakiln.infer.versions import (
    cuda_in_label,
    is_unreleased,
    lowest,
    named_series,
    pinned,
    python_in_label,
    to_version,
    within,
)
from cudakiln.model.versions import series


def version_statements(name: str, dependencies: list[Dependency], notes: Notes) -> list[Statement]:
    """The versions of a framework that `dependencies` ask for, the GPU package's first."""
    own = packages_of(name, dependencies)
    own.sort(key=lambda d: (not variant_of(d), not is_for_gpu(d), is_for_cpu(d)))
    proper = [d for d in own if d.name not in signs()[name].binaries]
    if any(d.specifier for d in proper):
        own = proper
    return [
        Statement(name, _published(name, d, notes), d.where, str(d), variant=variant_of(d))
        for d in own
        if d.specifier or variant_of(d) or _is_in_git(name, d)
    ]


def _is_in_git(name: str, dependency: Dependency) -> bool:
    """Whether it asks for the version that only the framework's repository has."""
    version, start = framework(name).in_git, lowest(dependency.specifier)
    if start:
        return bool(version) and series(str(start)) == series(version)
    return bool(version and dependency.url)


def _published(name: str, dependency: Dependency, notes: Notes) -> SpecifierSet:
    """The range asked for, with a release in the place of a version that never had one."""
    if dependency.name in signs()[name].binaries and (own := _version_beside(name, dependency)):
        release = f"{title(name)} {lowest(own)}"
        notes.say(dependency.where, f"{dependency} is read as {release}, the nearest for it.")
        return own
    if _is_in_git(name, dependency):
        return within(framework(name).in_git)
    version = pinned(dependency.specifier)
    if version and is_unreleased(name, version):
        notes.say(
            dependency.where,
            f"{dependency} was never released, so it is read as {series(str(version))}.",
        )
        return within(version)
    if nearest := _in_place_of_lost(name, dependency.specifier):
        notes.say(dependency.where, f"PyPI has no {dependency}, so {nearest} is taken.")
        return SpecifierSet(f"=={nearest}")
    return dependency.specifier


def _version_beside(name: str, binary: Dependency) -> SpecifierSet | None:
    """The framework's release for a pinned package such as jaxlib, where their numbers differ."""
    if paired := companion_statement(name, binary):
        return paired.specifier
    version, first = pinned(binary.specifier), framework(name).releases[0].version
    return SpecifierSet(f"=={first}") if version and version < Version(first) else None


def _in_place_of_lost(name: str, specifier: SpecifierSet) -> str | None:
    """The nearest release to a pre-release or an early one that the tables do not list.

    The planner would try it, as a user may know of a mirror. A project's file says nothing of one.
    """
    asked = pinned(specifier) or to_version(named_series(specifier) or "")
    found = find_releases(name, asked.public) if asked else ()
    if not (asked and found and (nearest := found[0].like)):
        return None
    is_early = asked < Version(framework(name).releases[0].version)
    index = framework(name).index
    is_elsewhere = index is not None and not index.maker
    return nearest if asked.is_prerelease or (is_early and not is_elsewhere) else None


def platform_statements(dependencies: list[Dependency], primary: str) -> list[Statement]:
    """What packages say of CUDA, cuDNN and Python, the most direct first."""
    of_primary, stated, in_passing = [], [], []
    for dependency in filter(applies, dependencies):
        name, where, text = dependency.name, dependency.where, str(dependency)
        subject = "cuda" if name in packages().cuda_runtime else name
        if subject in ("python", "cuda", "cudnn") and dependency.specifier:
            stated.append(Statement(subject, dependency.specifier, where, text))
        elif re.fullmatch(r"cuda\d+", name) and (cuda := cuda_in_label(name)):  # conda's cuda90
            stated.append(Statement("cuda", cuda, where, name))
        label = " ".join((name if framework_of(name) else "", dependency.build, *dependency.extras))
        if cuda := cuda_in_label(label):
            statement = Statement("cuda", cuda, where, f"{text} {dependency.build}".strip())
            if framework_of(name) == primary:
                of_primary.append(statement)
            else:
                in_passing.append(replace(statement, hint=True))
        if python := python_in_label(dependency.build):
            in_passing.append(Statement("python", python, where, dependency.build, hint=True))
        since = packages().python2_only.get(name)
        if since and (lowest(dependency.specifier) or Version("0")) >= Version(since):
            text = f"{text} is only for Python 2"
            in_passing.append(Statement("python", within("2.7"), where, text, hint=True))
    return [replace(each, of_a_build=True) for each in of_primary + stated] + in_passing


def companion_statement(name: str, dependency: Dependency) -> Statement | None:
    """The version of the framework that a package such as torchvision is made for."""
    version, row = pinned(dependency.specifier), signs()[name]
    if version is None:
        return None
    if dependency.name in row.follows:
        specifier = within(version)
    elif needed := row.paired.get(dependency.name, {}).get(
        ".".join(map(str, (*version.release, 0)[:3]))
    ):
        specifier = SpecifierSet(f"=={needed}")
    else:
        return None
    return Statement(name, specifier, dependency.where, str(dependency), hint=True)


def or_later(cudnn: Statement) -> Statement:
    """Widens a cuDNN statement to later minor releases, which can stand in from cuDNN 7 on."""
    start = lowest(cudnn.specifier)
    if start is None or start.major < 7 or not named_series(cudnn.specifier):
        return cudnn
    return replace(cudnn, specifier=SpecifierSet(f">={series(str(start))},<{start.major + 1}"))


def code_statements(survey: Survey, day: date | None = None) -> Iterator[Statement]:
    """The versions that the code can run on: by its names, then by the most used rule."""
    yield from framework_statements(survey.code.names, day)
    for rule, places in sorted(survey.code.uses.items(), key=lambda use: -len(use[1])):
        specifier = SpecifierSet(rule.works_on)
        yield Statement(rule.framework, specifier, places[0], rule.what, hint=True)


def python_statements(pins: list[Statement]) -> Iterator[Statement]:
    """Hints at Python's version, from the Pythons of the framework releases that `pins` name."""
    for pin in pins:
        held = named_series(pin.specifier)
        for release in find_releases(pin.subject, held)[:1] if held else ():
            specifier = SpecifierSet(f">={release.pythons[0]},<{release.pythons[-1]}.999")
            yield Statement("python", specifier, pin.where, f"the wheels of {pin.text}", hint=True)


def wheel_statements(dependencies: list[Dependency]) -> list[Statement]:
    """Hints at Python's version, from the Pythons that the listed packages have wheels for.

    The oldest release comes first, since the newer ones may be a robot's updates.
    """
    found = []
    for dependency in filter(applies, dependencies):
        version = lowest(dependency.specifier)
        row = landmark(dependency.name, version) if version else None
        if row and row.pythons:
            ceiling = f",<{row.pythons[-1]}.999" if pinned(dependency.specifier) else ""
            specifier = SpecifierSet(f">={row.pythons[0]}{ceiling}")
            text = f"the wheels of {dependency}"
            found.append(
                (row.released, Statement("python", specifier, dependency.where, text, True))
            )
    return [statement for _, statement in sorted(found, key=lambda pair: pair[0])]
