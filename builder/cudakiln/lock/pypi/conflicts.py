"""Finds the demands that are really at odds, and says so in the user's terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cudakiln.errors import BadInput
from cudakiln.frameworks.model import TOP
from cudakiln.lock.pypi.pairs import pairs_of
from cudakiln.lock.pypi.provider import Candidate, Provider, name_of
from cudakiln.lock.pypi.releases import fitting, nearest

_SHOWN = 8


@dataclass(frozen=True)
class Demand:
    requirement: Requirement
    asker: Candidate | None  # None for the recipe

    def __str__(self) -> str:
        wanted = f"{self.requirement.name}{self.requirement.specifier}"
        if self.asker is None:
            return f"the recipe asks for {wanted}"
        who = f"{self.asker.name} {self.asker.version}"
        for pair in pairs_of(self.asker.name, self.asker.version):
            if pair.needs == self.requirement:
                return f"{who} needs {wanted}, as {pair.why}"
        return f"{who} asks for {wanted}"


class Unresolvable(BadInput):
    def __init__(
        self,
        message: str,
        demands: Sequence[Demand] = (),
        askers: Mapping[str, set[str]] | None = None,
    ) -> None:
        super().__init__(message)
        self.demands = demands  # those at odds
        self.askers = askers or {}  # for each package, those that were seen to require it

    def at_fault(self, entries: Sequence[str]) -> list[str]:
        """Those of a recipe's requirements that are fought over, then those that ask for them."""
        names = [name_of(demand.requirement) for demand in self.demands if not demand.asker]
        names += [demand.asker.name for demand in self.demands if demand.asker]
        named = {name_of(Requirement(entry)): entry for entry in entries}
        return [named[name] for name in names if name in named]


def explain(provider: Provider, causes: Iterable[Any]) -> Unresolvable:
    by_name: dict[str, dict[str, Demand]] = defaultdict(dict)
    for cause in causes:
        demand = Demand(cause.requirement, cause.parent)
        by_name[name_of(cause.requirement)][str(demand)] = demand
    cores = {name: _at_odds(provider, name, [*all.values()]) for name, all in by_name.items()}
    if not any(cores.values()):
        cores = {name: [*demands.values()] for name, demands in by_name.items()}
    lines = []
    for name, demands in cores.items():
        if demands:
            lines.append(why_none(provider, name, [each.requirement for each in demands]))
            lines += [f"  {demand}" for demand in demands[:_SHOWN]]
            lines += _withdrawn(provider, demands)
    at_odds = [demand for demands in cores.values() for demand in demands]
    return Unresolvable("\n".join(lines), at_odds, provider.askers)


def _at_odds(provider: Provider, name: str, demands: list[Demand]) -> list[Demand]:
    """The demands that no release meets: each alone, or else with one other."""
    if name in provider.rules.provided:
        version = provider.rules.provided[name]
        return [each for each in demands if not each.requirement.specifier.contains(version, True)]
    unreadable = provider.unreadable[name].keys()
    met = {
        specifier: {str(r.version) for r in provider.fitting(name, specifier)} - unreadable
        for specifier in {demand.requirement.specifier for demand in demands}
    }
    guilty = {specifier for specifier, versions in met.items() if not versions} or {
        specifier
        for one, other in combinations(met, 2)
        if not met[one] & met[other] and not provider.fitting(name, one & other)
        for specifier in (one, other)
    }
    return [demand for demand in demands if demand.requirement.specifier in guilty]


def why_none(provider: Provider, name: str, asked: Sequence[Requirement]) -> str:
    finder, rules = provider.finder, provider.rules
    python = f"Python {finder.target.label}"
    if name in rules.provided:
        return f"{name} {rules.provided[name]} is installed by other means, and does not fit:"
    if failures := provider.unreadable[name]:
        return str(next(iter(failures.values())))
    if not finder.files(name):
        kind, _, folder = finder.origin(name).partition("/")
        if folder == TOP:
            return f"The {kind} index has no `{name}`."
        if folder:
            return f"The {kind} index has no `{name}` in {folder}. Set another `cuda:`, or drop it."
        finder.cache.index.require_sound(kind, name)
        return f"The package index has no `{name}`. Check its spelling."
    releases = sorted(finder.releases(name), key=lambda release: release.version)
    if not releases:
        return f"{name} has no release for {python} on Linux. Set another `python:`, or drop it."
    served = fitting(releases, SpecifierSet())
    if not served:
        return f"Every release of {name} for {python} was withdrawn."
    if lacking := [each.specifier for each in asked if not fitting(releases, each.specifier)]:
        near = sorted(r.version for r in nearest(served, lacking[0], SpecifierSet())[:_SHOWN])
        which = "last" if served[-1].version in near else "nearest"
        listed = ", ".join(map(str, near or [served[-1].version]))
        return f"{name} has no such version for {python}. The {which} that it has are {listed}."
    cap = provider.cap_on(name)
    held = f" (this stack also needs {name}{cap})" if cap else ""
    return f"No version of {name} serves all of these{held}. Loosen one of the pins."


def _withdrawn(provider: Provider, demands: Iterable[Demand]) -> list[str]:
    """Names the withdrawn releases that take part in a conflict, or might have ended it."""
    notes = []
    for demand in demands:
        name, specifier = name_of(demand.requirement), demand.requirement.specifier
        notes.append(_withdrawn_within(provider, name, specifier))
        if (asker := demand.asker) and asker.name in provider.rules.named:
            own = provider.rules.insisted.get(asker.name, SpecifierSet())
            notes.append(_withdrawn_within(provider, asker.name, own))
    return list(dict.fromkeys(filter(None, notes)))


def _withdrawn_within(provider: Provider, name: str, specifier: SpecifierSet) -> str | None:
    if name in provider.rules.provided or name in provider.rules.frameworks:
        return None
    releases = [r for r in provider.finder.releases(name) if specifier.contains(r.version, True)]
    gone = sorted(release.version for release in releases if release.file.yanked)
    served = [release.version for release in releases if not release.file.yanked]
    if not gone or (served and min(served) < gone[0]):  # one among others is no loss
        return None
    listed = ", ".join(str(v) for v in [v for v in gone if not served or v < min(served)][-_SHOWN:])
    return f"The index has withdrawn (yanked) {name} {listed}, which only `==` can ask for."
