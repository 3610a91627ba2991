"""A finder that offers, of a compiled add-on, only the files that fit the plan's framework."""

from dataclasses import dataclass, field, replace
from datetime import date

from packaging.specifiers import SpecifierSet

from cudakiln.compat.addons import Addon, for_release, planned_addons
from cudakiln.errors import Unreachable
from cudakiln.fetch.failures import Hidden
from cudakiln.fetch.index import IndexFile
from cudakiln.frameworks import build_of
from cudakiln.lock.pypi.finder import PackageFinder
from cudakiln.lock.pypi.metadata import Metadata
from cudakiln.lock.pypi.releases import Release
from cudakiln.model.lock import Package
from cudakiln.model.plan import Choice, Plan


@dataclass(frozen=True)
class MakersWheels:
    origin: str = ""
    files: tuple[IndexFile, ...] = ()
    failure: str = ""  # why the index could not be read


def admits(specifier: str, version: str) -> bool:
    return SpecifierSet(specifier).contains(version, prereleases=True)


def suits(addon: Addon, choice: Choice, version: str) -> bool:
    """Whether this release of the add-on was made for the planned release of its framework."""
    return all(admits(each, version) for each in for_release(addon.releases, choice.version))


@dataclass
class AddonFinder(PackageFinder):
    plan: Plan = field(kw_only=True)
    _wheels: dict[str, MakersWheels] = field(default_factory=dict)

    def origin(self, name: str) -> str:
        wheels = self.makers_wheels(name)
        return wheels.origin if wheels.files else super().origin(name)

    def files(self, name: str) -> list[IndexFile]:
        planned = planned_addons(name, self.plan)
        if not planned:
            return super().files(name)
        addon, choice = planned[0]
        listed = (
            [] if addon.pypi == "nothing" else self.cache.index.files(super().origin(name), name)
        )
        # The makers' pages give no dates.
        dates = {file.version: file.uploaded for file in listed}
        wheels = [
            replace(file, uploaded=dates.get((file.version or "").partition("+")[0]))
            for file in self.makers_wheels(name).files
        ]
        if addon.pypi == "stock" and not _is_stock(choice):
            listed = [file for file in listed if not file.name.endswith(".whl")]
        return wheels + listed

    def releases(self, name: str, day: date | None = None) -> list[Release]:
        """Of an add-on, those for the framework's release come first, and wheels before sdists."""
        releases = super().releases(name, day)
        for addon, choice in planned_addons(name, self.plan)[:1]:
            releases = sorted(
                releases,
                key=lambda release: (
                    not suits(addon, choice, str(release.version)),
                    release.is_later_than(day or self.as_of),
                    not release.file.name.endswith(".whl"),
                ),
            )
        return releases

    def package(self, name: str, release: Release) -> Package:
        wheels = self.makers_wheels(name)
        is_makers = any(file.link == release.file.link for file in wheels.files)
        origin = wheels.origin if is_makers else super().origin(name)
        return replace(super().package(name, release), origin=origin)

    def metadata(self, package: Package) -> Metadata:
        """The package's metadata, with what an add-on leaves unsaid."""
        metadata = super().metadata(package)
        for addon, _ in planned_addons(package.name, self.plan):
            if package.is_wheel:
                metadata = with_undeclared(metadata, addon, package.version)
            elif admits(addon.compiled, package.version):
                tools = (*metadata.build_requires, *addon.tools)
                metadata = replace(metadata, build_requires=tools, compiles=True)
        return metadata

    def may_offer(self, package: Package) -> bool:
        """Whether an earlier lock's file is of a kind that `files` would list."""
        return package.origin != "pypi" or not any(
            addon.pypi == "nothing"
            or (addon.pypi == "stock" and package.is_wheel and not _is_stock(choice))
            for addon, choice in planned_addons(package.name, self.plan)
        )

    def makers_wheels(self, name: str) -> MakersWheels:
        if name not in self._wheels:
            self._wheels[name] = self._read_makers_index(name)
        return self._wheels[name]

    def _read_makers_index(self, name: str) -> MakersWheels:
        for addon, choice in planned_addons(name, self.plan):
            origin = addon.index_for(choice, self.plan.python)
            if not origin or (addon.pypi == "stock" and _is_stock(choice)):
                continue
            try:
                files = self.cache.index.files(origin, name)
            except Hidden:  # a bucket's answer for a page that it lacks
                files = []
            except Unreachable as error:
                return MakersWheels(origin, failure=str(error).partition("\n")[0])
            return MakersWheels(origin, tuple(f for f in files if f.name.endswith(".whl")))
        return MakersWheels()


def with_undeclared(metadata: Metadata, addon: Addon, version: str | None) -> Metadata:
    """`version` is None for a commit between releases, which takes only what all of them need."""
    more = (
        requirement
        for specifier, requirements in addon.requires.items()
        if not specifier or (version and admits(specifier, version))
        for requirement in requirements
    )
    return replace(metadata, requires=(*metadata.requires, *more))


def _is_stock(choice: Choice) -> bool:
    """Whether PyPI's wheels of an add-on serve this build. In the CPU flavour any CUDA's will."""
    return not choice.cuda or not (build_of(choice).index or choice.variant)
