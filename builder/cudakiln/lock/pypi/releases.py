"""Orders a project's releases for the resolver, by the plan's date."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cudakiln.fetch.index import IndexFile
from cudakiln.lock.pypi.target import TargetPython

_SDIST = re.compile(r"[\w.+!-]+\.(tar\.gz|tgz|tar\.bz2|zip)")
_BUILT_FOR_A_PLATFORM = re.compile(r"\.(linux|macosx|win32|win-amd64)\b")  # named like an sdist


@dataclass(frozen=True)
class Release:
    version: Version
    file: IndexFile  # the best one for the target
    published: date | None
    for_other_pythons: bool = False  # it has Linux wheels, and only its source for this Python

    @property
    def is_wheel(self) -> bool:
        return self.file.name.endswith(".whl")

    def is_later_than(self, day: date) -> bool:
        return self.published is not None and self.published > day


def is_exact(specifier: SpecifierSet) -> bool:
    return any(s.operator in ("==", "===") and "*" not in s.version for s in specifier)


def ordered_releases(
    files: Iterable[IndexFile], target: TargetPython, as_of: date
) -> list[Release]:
    """The usable releases in the order to try: newest first up to `as_of`, then oldest first.

    Where a project had Linux wheels by then, a release with none for this Python comes last: it was
    not made for this Python, and compiling it rarely ends well.
    """
    by_version: dict[Version, list[IndexFile]] = defaultdict(list)
    had_wheels = False
    for file in files:
        try:
            by_version[Version(file.version or "")].append(file)
        except InvalidVersion:
            continue
        had_wheels |= "manylinux" in file.name and (file.uploaded or as_of) <= as_of
    releases = []
    for version in sorted(by_version, reverse=True):
        if best := _best_file(by_version[version], target):
            days = (file.uploaded for file in by_version[version] if file.uploaded)
            built = any("manylinux" in file.name for file in by_version[version])
            unbuilt = built and not best.name.endswith(".whl")
            releases.append(Release(version, best, min(days, default=None), unbuilt))
    ordered = [release for release in releases if not release.is_later_than(as_of)]
    ordered += [release for release in reversed(releases) if release.is_later_than(as_of)]
    return sorted(ordered, key=lambda r: had_wheels and not r.is_wheel)


def fitting(releases: list[Release], specifier: SpecifierSet) -> list[Release]:
    """The releases that `specifier` admits, by pip's rules.

    A yanked one needs an exact pin. Pre-releases count only where they are asked for, or where no
    final release fits.
    """
    found = [
        release
        for release in releases
        if specifier.contains(release.version, prereleases=True)
        and (not release.file.yanked or is_exact(specifier))
    ]
    final = [release for release in found if not release.version.is_prerelease]
    return found if specifier.prereleases or not final else final


def nearest(releases: list[Release], wanted: SpecifierSet, allowed: SpecifierSet) -> list[Release]:
    """The releases that `allowed` admits, from those in the range `wanted` outwards.

    Outside it, the same series comes first, then the fewest releases away, then the later.
    A withdrawn release is the last resort, and an early one is none.
    """
    anchors = []
    for clause in wanted:
        with suppress(InvalidVersion):
            anchors.append(Version(clause.version.removesuffix(".*")))
    inside = {release.version for release in fitting(releases, wanted)}
    found = [
        release
        for release in releases
        if allowed.contains(release.version, prereleases=True)
        and (release.version in inside or not release.version.is_prerelease)
    ]
    if any(r.is_wheel for r in found):
        found = [release for release in found if not release.for_other_pythons]
    versions = sorted(release.version for release in found)

    def distance(version: Version, anchor: Version) -> tuple[int, int, bool]:
        same = sum(version.release[:n] == anchor.release[:n] for n in (1, 2, 3))
        steps = bisect_left(versions, version) - bisect_left(versions, anchor)
        return -same, steps if steps >= 0 else -steps - 1, steps < 0

    def order(release: Release) -> tuple[int, tuple[int, ...]]:
        if release.version in inside:
            return 0, ()
        if wanted.contains(release.version, prereleases=True):  # withdrawn, so it is not inside
            return 2, ()
        apart = min((distance(release.version, anchor) for anchor in anchors), default=())
        return 2 if release.file.yanked else 1, apart

    return sorted(found, key=order)


def _best_file(files: list[IndexFile], target: TargetPython) -> IndexFile | None:
    ranked = []
    for file in files:
        if file.name.endswith(".whl"):
            rank = target.rank(file.name)
        elif _SDIST.fullmatch(file.name) and not _BUILT_FOR_A_PLATFORM.search(file.name):
            rank = 1_000_000
        else:
            continue
        if rank is not None and target.admits(file.requires_python):
            ranked.append((not file.yanked, -rank, file.name, file))
    return max(ranked, key=lambda entry: entry[:3])[3] if ranked else None
