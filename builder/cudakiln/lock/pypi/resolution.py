"""What the resolver chose, and why."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cudakiln.lock.pypi.provider import Provider, name_of
from cudakiln.lock.pypi.releases import Release
from cudakiln.model.lock import Package


@dataclass(frozen=True)
class Resolution:
    provider: Provider
    result: Any  # resolvelib's: `mapping`, `graph` and `criteria`, by identifier

    def closure(self, roots: Iterable[Requirement]) -> list[Package]:
        """The packages that `roots` need, directly or not, each after those that it requires."""
        seen: set[str] = set()
        ordered: dict[str, Package] = {}

        def visit(identifiers: Iterable[str]) -> None:
            for identifier in sorted(identifiers):
                if identifier not in seen and identifier in self.result.mapping:
                    seen.add(identifier)
                    visit(self.result.graph.iter_children(identifier))
                    if package := self.result.mapping[identifier].package:
                        ordered.setdefault(package.name, package)

        visit(map(self.provider.identify, roots))
        return list(ordered.values())

    def demands(self) -> dict[str, SpecifierSet]:
        """For each package, all that is asked of its version."""
        found: dict[str, SpecifierSet] = {}
        for identifier in self.result.mapping:
            for requirement in self.result.criteria[identifier].iter_requirement():
                name = name_of(requirement)
                found[name] = found.get(name, SpecifierSet()) & requirement.specifier
        return found

    def versions(self) -> dict[str, str]:
        """The version of each package, also of those that are there already."""
        return {chosen.name: chosen.version for chosen in self.result.mapping.values()}

    def requires(self) -> dict[str, set[str]]:
        """For each package, those that it requires itself."""
        found: dict[str, set[str]] = defaultdict(set)
        for identifier, chosen in self.result.mapping.items():
            children = self.result.graph.iter_children(identifier)
            found[chosen.name] |= {child.partition("[")[0] for child in children} - {chosen.name}
        return found

    def releases(self) -> dict[str, Release]:
        """The releases that were taken from an index, and not from an earlier lock."""
        finder, preferred = self.provider.finder, self.provider.rules.preferred
        chosen = {
            c.name: c.version
            for c in self.result.mapping.values()
            if c.package and c.package != preferred.get(c.name)
        }
        return {
            name: release
            for name, version in sorted(chosen.items())
            for release in finder.releases(name)
            if str(release.version) == version
        }
