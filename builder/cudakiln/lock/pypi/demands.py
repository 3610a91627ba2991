"""What a recipe asks of PyPI, and which layer each resolved package belongs in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cudakiln import frameworks
from cudakiln.frameworks.model import Needs
from cudakiln.lock.projects import Project
from cudakiln.lock.pypi.builds import with_build_tools
from cudakiln.lock.pypi.conflicts import Unresolvable
from cudakiln.lock.pypi.finder import TOOLS, PackageFinder
from cudakiln.lock.pypi.metadata import parse_requirement
from cudakiln.lock.pypi.provider import Rules, name_of
from cudakiln.lock.pypi.resolution import Resolution
from cudakiln.lock.pypi.resolve import resolve, surprises
from cudakiln.model.lock import Lock, Package
from cudakiln.model.recipe import Recipe, Source
from cudakiln.recipe.pip_entries import is_project


def requirements(texts: Iterable[str]) -> list[Requirement]:
    return list(filter(None, map(parse_requirement, texts)))


def bounds(wanted: Iterable[Requirement]) -> dict[str, SpecifierSet]:
    found: dict[str, SpecifierSet] = {}
    for requirement in wanted:
        name = name_of(requirement)
        found[name] = found.get(name, SpecifierSet()) & requirement.specifier
    return found


def versions(*layers: Iterable[Package]) -> dict[str, str]:
    return {package.name: package.version for layer in layers for package in layer}


def binding_requirements(sources: Iterable[Source]) -> list[Requirement]:
    return requirements(text for s in sources if s.python for text in s.python.requires)


def rules_for(needs: Needs, own: Sequence[Requirement], projects: Iterable[str] = ()) -> Rules:
    asked = requirements(needs.pip) + binding_requirements(needs.sources)
    planned = {name_of(requirement) for requirement in requirements(needs.pip)}
    families = {_family(name) for name in planned} - {None}
    local = set(projects)

    def is_covered(name: str) -> bool:
        # Installing tensorflow over tensorflow-gpu would quietly leave the CPU build.
        is_there = _family(name) in families or frameworks.canonical_name(name) in needs.replaced
        return name in local or (is_there and name not in planned)

    return Rules(
        caps=bounds(requirements(needs.caps)),
        insisted=bounds(own),
        is_covered=is_covered,
        named=frozenset(map(name_of, own)),
        planned=asked,
        frameworks={
            family[1]: clause.version.partition("+")[0]
            for requirement in asked
            if (family := _family(name_of(requirement)))
            for clause in requirement.specifier
            if clause.operator == "=="
        },
    )


def _family(name: str) -> tuple[str, str] | None:
    framework = frameworks.canonical_name(name)
    return (framework, name.partition("-")[0]) if framework else None


@dataclass(frozen=True)
class Roots:
    """The top-level requirements, by the layer that they belong in."""

    tools: list[Requirement]
    frameworks: list[Requirement]
    extras: list[Requirement]

    @property
    def all(self) -> list[Requirement]:
        return self.tools + self.frameworks + self.extras


def own_requirements(recipe: Recipe) -> list[Requirement]:
    return requirements(entry for entry in recipe.pip if not is_project(entry))


def roots_of(recipe: Recipe, needs: Needs, projects: Iterable[Project], rules: Rules) -> Roots:
    extras = own_requirements(recipe) + binding_requirements(recipe.sources)
    extras += requirements(text for project in projects for text in project.metadata.requires)
    return Roots(
        tools=requirements(TOOLS),
        frameworks=requirements(needs.pip) + binding_requirements(needs.sources),
        extras=[root for root in extras if not rules.is_covered(name_of(root))],
    )


class Layers(NamedTuple):
    tools: tuple[Package, ...]
    frameworks: tuple[Package, ...]
    extras: tuple[Package, ...]


def layers(finder: PackageFinder, rules: Rules, roots: Roots, resolution: Resolution) -> Layers:
    """Puts each resolved package in the first layer that needs it, and pins sdists' build tools."""
    installed = dict(rules.provided)
    found = []
    for wanted in (roots.tools, roots.frameworks, roots.extras):
        new = [package for package in resolution.closure(wanted) if package.name not in installed]
        found.append(with_build_tools(finder, rules, new, installed))
        installed |= versions(new)
    return Layers(*found)


def layers_over(earlier: Lock, finder: PackageFinder, rules: Rules, roots: Roots) -> Layers | None:
    """Resolves only the recipe's own packages, over an earlier lock's tools and frameworks.

    That needs no metadata of the frameworks, which for an sdist takes a container to read. None
    where those layers may have to change.
    """
    kept = versions(earlier.tools, earlier.frameworks)
    if any(name in kept and not cap.contains(kept[name], True) for name, cap in rules.caps.items()):
        return None
    fixed = replace(rules, provided={**rules.provided, **kept})
    try:
        resolution = resolve(finder, fixed, roots.all)
    except Unresolvable:
        return None
    settled = set(map(resolution.provider.identify, roots.frameworks))
    asks_new_extras = any(
        chosen.extras and chosen.name in kept and identifier not in settled
        for identifier, chosen in resolution.result.mapping.items()
    )
    if asks_new_extras or resolution.closure(roots.tools + roots.frameworks):
        return None
    for warning in surprises(finder, fixed, resolution):
        finder.progress.warn(warning)
    extras = layers(finder, fixed, roots, resolution).extras
    return Layers(earlier.tools, earlier.frameworks, extras)
