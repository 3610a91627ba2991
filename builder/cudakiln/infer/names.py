"""The bounds that the code sets by the names that it uses: one that came late, or has gone.

Each use votes against the releases that lack its name, and the main scripts' votes count first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property

from packaging.specifiers import SpecifierSet

from cudakiln.compat.names import History, Release, lineage, releases
from cudakiln.infer.evidence import Statement
from cudakiln.infer.readers.imports import Need, Use
from cudakiln.infer.tables import framework_of
from cudakiln.model.versions import numbers

_ONE_ERA = timedelta(days=730)


@dataclass(frozen=True)
class Bound:
    """A name that some releases lack, and its uses, the most needed first."""

    history: History
    uses: tuple[Use, ...]

    @property
    def use(self) -> Use:
        return self.uses[0]

    def __str__(self) -> str:
        return f"{self.use.where} ({self.history.name})"

    @cached_property
    def gaps(self) -> list[Release]:
        """The releases that lack it between two that do not."""
        came, went = self.history.came, self.history.went
        known = releases(self.history.package)
        between = known[known.index(came) if came else 0 : known.index(went) if went else None]
        return [release for release in between if release in self.history.lacks]

    def is_of_another_time(self, day: date | None) -> bool:
        came, went = self.history.came, self.history.went
        return day is not None and bool(
            (came and came.released > day + _ONE_ERA) or (went and went.released < day - _ONE_ERA)
        )


def bounds_of(uses: Iterable[Use], day: date | None = None) -> dict[str, list[Bound]]:
    """The bounds by package. A side script that is far from the project's `day` is a leftover."""
    by_name = defaultdict(list)
    for use in uses:
        if use.need > Need.OPTIONAL and (known := _bounding(use.name)):
            by_name[known].append(use)
    found = defaultdict(list)
    for known, own in by_name.items():
        bound = Bound(known, tuple(sorted(own, key=lambda use: (-use.need, not use.imported))))
        if bound.use.need > Need.SIDE or not bound.is_of_another_time(day):
            found[known.package].append(bound)
    return dict(found)


@cache
def _bounding(name: str) -> History | None:
    """The longest start of a name that some release has, if another lacks it."""
    known = next((each for each in reversed(lineage(name)) if each.has), None)
    return known if known and known.lacks else None


def winners(bounds: Sequence[Bound], pool: Sequence[Release], day: date | None) -> list[Bound]:
    """The bounds that the best of `pool` meets. Of equal releases, that is the nearest to `day`."""
    against: dict[Release, Counter[tuple[Need, bool]]] = {release: Counter() for release in pool}
    for bound in bounds:
        # A main script's import is sure to run, where its other lines may never be reached.
        votes = Counter((use.need, use.imported and use.need is Need.MAIN) for use in bound.uses)
        for release in bound.history.lacks.intersection(pool):
            against[release].update(votes)
    ranks = sorted({rank for votes in against.values() for rank in votes}, reverse=True)

    def faults(release: Release) -> tuple[object, ...]:
        distance = abs(release.released - (day or date.max))
        return *(against[release][rank] for rank in ranks), distance

    best = min(pool, key=faults, default=None)
    return [bound for bound in bounds if best and best not in bound.history.lacks]


def when(known: History) -> str:
    """Says which releases have a name."""
    events = [
        f"{event} in {release.version}"
        for event, release in (("came", known.came), ("went", known.went))
        if release
    ]
    return f"it {' and '.join(events)}" if events else "earlier and later releases do"


def without(gaps: Iterable[Release]) -> SpecifierSet:
    return SpecifierSet(",".join(f"!={release.version}.*" for release in gaps))


def framework_statements(uses: Iterable[Use], day: date | None) -> list[Statement]:
    """What the names say of the frameworks: the winners first, and of those the tightest."""
    ranked = []
    for package, bounds in bounds_of(uses, day).items():
        won = {bound.history for bound in winners(bounds, releases(package), day)}
        for bound in bounds:
            lost, use = bound.history not in won, bound.use
            for tightness, subject, specifier in _limits(bound):
                statement = Statement(subject, specifier, use.where, bound.history.name, hint=True)
                ranked.append(((lost, -use.need, tightness, -len(bound.uses)), statement))
    first: dict[tuple[str, SpecifierSet], Statement] = {}
    for _, statement in sorted(ranked, key=lambda pair: pair[0]):
        first.setdefault((statement.subject, statement.specifier), statement)
    return list(first.values())


def _limits(bound: Bound) -> Iterator[tuple[tuple[int, ...], str, SpecifierSet]]:
    """A bound's cap, floor and gaps on a framework, each with a key that sorts the tightest first.

    A package such as torchvision bounds the framework that its releases are built for.
    """
    came, went = bound.history.came, bound.history.went
    name = framework_of(bound.history.package)
    if went and (cap := (name, went.version) if name else went.built_for):
        yield (0, *numbers(cap[1])), cap[0], SpecifierSet(f"<{cap[1]}")
    if came and (floor := (name, came.version) if name else came.built_for):
        yield (1, *(-n for n in numbers(floor[1]))), floor[0], SpecifierSet(f">={floor[1]}")
    if name and bound.gaps:
        yield (2,), name, without(bound.gaps)


def python_statements(uses: Iterable[Use], day: date | None) -> Iterator[Statement]:
    """Hints at Python's version, so that the releases with the main scripts' names install."""
    for package, bounds in bounds_of(uses, day).items():
        if framework_of(package):
            continue
        left = [release for release in releases(package) if release.pythons]
        for bound in sorted(winners(bounds, left, day), key=lambda bound: not bound.use.imported):
            use = bound.use
            if use.need is Need.MAIN and (use.imported or not bound.is_of_another_time(day)):
                before, left = _pythons(left), [r for r in left if r not in bound.history.lacks]
                if _pythons(left) != before:
                    yield Statement("python", _pythons(left), use.where, bound.history.name, True)


def _pythons(pool: Sequence[Release]) -> SpecifierSet:
    usable = sorted({python for release in pool for python in release.pythons}, key=numbers)
    return SpecifierSet(f">={usable[0]},<{usable[-1]}.999")
