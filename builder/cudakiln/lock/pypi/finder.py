"""Finds a project's releases and their metadata for the resolver, and keeps each answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from cudakiln.fetch.cache import Cache
from cudakiln.fetch.index import IndexFile
from cudakiln.lock.pypi.metadata import Metadata, NoMetadata, remembered, wheel_metadata
from cudakiln.lock.pypi.releases import Release, ordered_releases
from cudakiln.lock.pypi.sandbox import SetupSandbox
from cudakiln.lock.pypi.target import TargetPython
from cudakiln.model.lock import Package
from cudakiln.progress import Progress

TOOLS = ("pip", "setuptools", "wheel")
# The last pip for Python 2.7 came out this month. Older tools cannot install all wheels.
_OLDEST_TOOLS = date(2021, 1, 31)


@dataclass
class PackageFinder:
    cache: Cache
    target: TargetPython
    as_of: date
    progress: Progress
    sandbox: SetupSandbox | None = None
    origins: Mapping[str, str] = field(default_factory=dict)
    date_is_asked: bool = False  # the recipe states it, so no release of unknown age will do
    _releases: dict[tuple[str, date], list[Release]] = field(default_factory=dict)
    _unreadable: dict[str, NoMetadata] = field(default_factory=dict)
    _listed: dict[str, IndexFile] = field(default_factory=dict)

    def origin(self, name: str) -> str:
        return self.origins.get(name, "pypi")

    def date_for(self, name: str) -> date:
        return max(self.as_of, _OLDEST_TOOLS) if name in TOOLS else self.as_of

    def files(self, name: str) -> list[IndexFile]:
        return self.cache.index.files(self.origin(name), name)

    def releases(self, name: str, day: date | None = None) -> list[Release]:
        """The releases in the order to try as of `day`, which by default is the plan's."""
        key = name, day or self.date_for(name)
        if key not in self._releases:
            self._releases[key] = ordered_releases(self.files(name), self.target, key[1])
        return self._releases[key]

    def package(self, name: str, release: Release) -> Package:
        file = release.file
        sha256 = file.sha256 or self.cache.add(file, self.progress).name
        self._listed[sha256] = file
        return Package(name, str(release.version), self.origin(name), file.name, sha256, file.size)

    def metadata(self, package: Package) -> Metadata:
        # What setup.py reports depends on the Python that runs it.
        key = package.sha256 if package.is_wheel else f"{package.sha256}-{self.target.label}"
        if key in self._unreadable:
            raise self._unreadable[key]
        try:
            return remembered(self.cache.settings.cache_dir, key, lambda: self._read(package))
        except NoMetadata as error:
            self._unreadable[key] = error
            raise

    def _read(self, package: Package) -> Metadata:
        if package.is_wheel:
            listed = self._listed.get(package.sha256) or next(
                (file for file in self.files(package.name) if file.name == package.file), None
            )
            return wheel_metadata(self.cache, package, listed, self.progress)
        if self.sandbox is None:
            raise NoMetadata(f"{package.name} {package.version} has no wheel.")
        return self.sandbox.describe(package.file, self.cache.get(package, self.progress))
