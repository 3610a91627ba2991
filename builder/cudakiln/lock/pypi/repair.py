"""Finds the fewest changes to a recipe's entries by which it resolves.

First, each entry that cannot be had even alone is let go. Then the resolver runs, and for each
conflict one more is: the package that is fought over, else the nearest that asks for it. An entry
that is let go gets the release nearest to it that fits. Last, each is put back if it can be.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from cudakiln.lock.pypi.availability import in_place_of_nightly, why_another_version, why_no_release
from cudakiln.lock.pypi.conflicts import Unresolvable
from cudakiln.lock.pypi.demands import bounds
from cudakiln.lock.pypi.finder import PackageFinder
from cudakiln.lock.pypi.provider import Provider, Rules, name_of
from cudakiln.lock.pypi.releases import fitting, is_exact
from cudakiln.lock.pypi.resolution import Resolution
from cudakiln.lock.pypi.resolve import resolve_once
from cudakiln.recipe.repairs import Repair

_PARALLEL_REQUESTS = 8


class NeedsRepair(Exception):
    """The recipe resolves only with these changes, so its lock must be begun again."""

    def __init__(self, repairs: Sequence[Repair]) -> None:
        self.repairs = repairs


def require_sound_entries(
    entries: Sequence[str], finder: PackageFinder, rules: Rules, roots: Sequence[Requirement]
) -> None:
    """Raises `NeedsRepair` if `entries` must change, and `Unresolvable` if that would not help."""
    loose = {entry: Requirement(entry) for entry in entries}
    loose = {e: r for e, r in loose.items() if r in roots and finder.target.applies(r)}
    if loose and (repairs := _Search(finder, rules, roots, loose).repairs()):
        raise NeedsRepair(repairs)


def _asking(requirement: Requirement, specifier: object, name: str | None = None) -> Requirement:
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return Requirement(f"{name or requirement.name}{extras}{specifier}")


class _Search:
    def __init__(
        self,
        finder: PackageFinder,
        rules: Rules,
        roots: Sequence[Requirement],
        loose: Mapping[str, Requirement],
    ) -> None:
        self.finder, self.loose = finder, dict(loose)
        self.firm = list(roots)
        for requirement in loose.values():
            if requirement in self.firm:
                self.firm.remove(requirement)
        names = frozenset(map(name_of, loose.values()))
        insisted = bounds(root for root in self.firm if name_of(root) in rules.named)
        self.rules = replace(rules, insisted=insisted, repairable=names)
        # Each by entry, with the reason.
        self.let_go: dict[str, str] = {}
        self.left_out: dict[str, str] = {}
        self.renamed: set[str] = set()

    def repairs(self) -> list[Repair]:
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            provider = Provider(self.finder, self.rules, pool)
            list(pool.map(self.finder.releases, self._unsettled().values()))
            for entry in self._unsettled():
                self._judge_alone(provider, entry)
        hopeless = set(self.let_go)
        resolution = self._resolve()
        taken = resolution.versions()
        for entry in [entry for entry in self.let_go if entry not in hopeless]:
            self._put_back(entry, taken)
        return [repair for entry in self.loose if (repair := self._repair(entry, taken))]

    def _unsettled(self) -> dict[str, str]:
        """The package of each entry that an earlier lock does not meet."""
        return {
            entry: name_of(wanted)
            for entry, wanted in self.loose.items()
            if not (earlier := self.rules.preferred.get(name_of(wanted)))
            or not wanted.specifier.contains(earlier.version, prereleases=True)
        }

    def _judge_alone(self, provider: Provider, entry: str) -> None:
        wanted = self.loose[entry]
        if real := in_place_of_nightly(provider, wanted):
            self.loose[entry] = _asking(wanted, wanted.specifier, real)
            self.rules = replace(self.rules, repairable=self.rules.repairable | {real})
            self.let_go[entry] = f"it is a nightly of {real}"
            self.renamed.add(entry)
        elif reason := why_no_release(self.finder, name_of(wanted)):
            self.left_out[entry] = reason
        elif reason := why_another_version(provider, wanted):
            self.let_go[entry] = reason

    def _resolve(self) -> Resolution:
        while True:
            try:
                return self._attempt({})
            except Unresolvable as conflict:
                suspects = list(self._suspects(conflict))
                if entry := next((each for each in suspects if each not in self.let_go), None):
                    self.let_go[entry] = self._reason(entry, conflict)
                elif entry := self._dispensable(suspects, conflict):
                    self.left_out[entry] = f"no release will do; {self._reason(entry, conflict)}"
                else:
                    raise

    def _attempt(self, versions: Mapping[str, str]) -> Resolution:
        """Resolves with the entries that were let go at `versions`, or else at the nearest."""
        roots, near = list(self.firm), dict[str, SpecifierSet]()
        for entry, wanted in self.loose.items():
            name = name_of(wanted)
            if entry in self.left_out:
                continue
            if entry in self.let_go:
                near[name] = near.get(name) or wanted.specifier
                wanted = _asking(wanted, f"=={versions[name]}" if name in versions else "")
            roots.append(wanted)
        return resolve_once(self.finder, replace(self.rules, near=near), roots)

    def _suspects(self, conflict: Unresolvable) -> Iterator[str]:
        """The entries that may be behind a conflict, from the nearest to it outwards."""
        for root in (demand.requirement for demand in conflict.demands if demand.asker is None):
            yield from (entry for entry in self._entries(name_of(root)) if self._is(entry, root))
        fixed = {name_of(root) for root in self.firm if is_exact(root.specifier)}
        demands = sorted(conflict.demands, key=lambda demand: self._agrees(demand.requirement))
        queue = deque(demand.asker.name for demand in demands if demand.asker)
        seen = set(fixed)
        while queue:
            if (name := queue.popleft()) not in seen:
                seen.add(name)
                yield from self._entries(name)
                queue += sorted(conflict.askers.get(name, ()))

    def _entries(self, name: str) -> list[str]:
        return [e for e, r in self.loose.items() if name_of(r) == name and e not in self.left_out]

    def _is(self, entry: str, root: Requirement) -> bool:
        return root == (
            _asking(self.loose[entry], "") if entry in self.let_go else self.loose[entry]
        )

    def _agrees(self, requirement: Requirement) -> bool:
        """Whether a package's requirement can be met within the recipe's entries as they were."""
        name = name_of(requirement)
        both = (self.loose[e].specifier & requirement.specifier for e in self._entries(name))
        return all(fitting(self.finder.releases(name), specifier) for specifier in both)

    def _dispensable(self, suspects: list[str], conflict: Unresolvable) -> str | None:
        """The suspect to leave out, by choice one that nothing else requires.

        None where a line of the user's is at odds, as the user should then choose between the two.
        """
        own = {name for name, specifier in self.rules.insisted.items() if specifier}
        if conflict.at_fault(sorted(own)):
            return None
        needed = {e: bool(conflict.askers.get(name_of(self.loose[e]))) for e in suspects}
        return min(suspects, key=needed.__getitem__, default=None)

    def _reason(self, entry: str, conflict: Unresolvable) -> str:
        name = name_of(self.loose[entry])
        others = [d for d in conflict.demands if d.asker or name_of(d.requirement) != name]
        own = [demand for demand in others if demand.asker and demand.asker.name == name]
        told = [*own[:1], *[demand for demand in others if demand not in own][:1]]
        if len(told) == 2:
            return ", and ".join(map(str, told))
        first = str(conflict).partition("\n")[0].split(". ")[0].rstrip(".:")
        if not told:
            return first
        return f"{told[0]} ({first})" if own else str(told[0])

    def _put_back(self, entry: str, taken: dict[str, str]) -> None:
        """Takes an entry back as it was, where a later change has made that possible."""
        wanted = self.loose[entry]
        if entry in self.left_out or wanted.specifier.contains(taken[name_of(wanted)], True):
            return
        reason = self.let_go.pop(entry)
        with suppress(Unresolvable):
            taken |= self._attempt(taken).versions()
            return
        self.let_go[entry] = reason

    def _repair(self, entry: str, taken: Mapping[str, str]) -> Repair | None:
        if entry in self.left_out:
            return Repair(entry, None, self.left_out[entry])
        if entry not in self.let_go:
            return None
        wanted, reason = self.loose[entry], self.let_go[entry]
        name = name_of(wanted)
        releases = self.finder.releases(name)
        admitted = any(str(r.version) == taken[name] for r in fitting(releases, wanted.specifier))
        if admitted and entry not in self.renamed:
            return None
        if any(str(r.version) == taken[name] and r.file.yanked for r in releases):
            reason += "; only a withdrawn release fits"
        specifier = wanted.specifier if admitted else f"=={taken[name]}"
        return Repair(entry, str(_asking(wanted, specifier)), reason)
