"""Tells why a requirement cannot be had, whatever else is installed."""

from functools import cache

from packaging.requirements import Requirement

from cudakiln.compat.planner import SETTLING
from cudakiln.frameworks.registry import all_frameworks
from cudakiln.lock.pypi.finder import PackageFinder
from cudakiln.lock.pypi.provider import Provider, name_of
from cudakiln.lock.pypi.releases import fitting, is_exact
from cudakiln.tables import read_table


def in_place_of_nightly(provider: Provider, wanted: Requirement) -> str | None:
    """The package to take for a nightly that is gone, or that would overwrite that package."""
    name, finder = name_of(wanted), provider.finder
    real = _nightlies().get(name)
    if real is None or real in provider.rules.named:
        return real
    found = fitting(finder.releases(name), wanted.specifier)
    is_at_hand = found and (
        is_exact(wanted.specifier)
        or abs((found[0].published or finder.as_of) - finder.as_of) <= SETTLING
    )
    return None if is_at_hand else real


@cache
def _nightlies() -> dict[str, str]:
    rows = (row for known in all_frameworks() for row in read_table(known.folder / "nightlies.csv"))
    return {row["nightly"]: row["package"] for row in rows}


def why_no_release(finder: PackageFinder, name: str) -> str | None:
    """Why no version of a package will do. Raises where the mirror is at fault."""
    if not finder.files(name):
        finder.cache.index.require_sound(finder.origin(name), name)
        return "the package index does not have it"
    if not finder.releases(name):
        return f"it has no release for Python {finder.target.label} on Linux"
    return None


def why_another_version(provider: Provider, wanted: Requirement) -> str | None:
    """Why none of the versions that `wanted` admits will do."""
    name, specifier, finder = name_of(wanted), wanted.specifier, provider.finder
    releases = finder.releases(name)
    found = fitting(releases, specifier)
    unbuilt = f"it has no build for Python {finder.target.label}"
    if not found:
        if any(specifier.contains(release.version, True) for release in releases):
            return "all that it admits were withdrawn"
        is_listed = any(specifier.contains(file.version or "", True) for file in finder.files(name))
        return unbuilt if is_listed else "the package index has no such version"
    if all(release.for_other_pythons for release in found) and any(r.is_wheel for r in releases):
        return unbuilt
    if provider.fitting(name, specifier):
        return None
    pair = provider.against_frameworks(name, str(found[0].version))
    return f"it needs {pair.needs}" if pair else f"the stack needs {name}{provider.cap_on(name)}"
