"""What a lock records of the add-ons that it builds, and what it tells the user of them."""

from collections.abc import Iterable, Sequence

from cudakiln.compat.addons import Addon, for_release, planned_addons
from cudakiln.frameworks import framework
from cudakiln.lock.projects import Project
from cudakiln.lock.pypi.addon_finder import AddonFinder, admits, suits
from cudakiln.model.addon import AddonBuild
from cudakiln.model.lock import Package
from cudakiln.model.plan import Choice, Plan


def addon_builds(
    plan: Plan, packages: Iterable[Package], projects: Iterable[Project]
) -> tuple[AddonBuild, ...]:
    names = [
        package.name
        for package in packages
        for addon, _ in planned_addons(package.name, plan)[:1]
        if not package.is_wheel and admits(addon.compiled, package.version)
    ]
    names += (project.name for project in projects if planned_addons(project.name, plan))
    return tuple(_build(name, planned_addons(name, plan)) for name in names)


def _build(name: str, planned: Sequence[tuple[Addon, Choice]]) -> AddonBuild:
    """An add-on of several of the plan's frameworks is built for them all."""
    env: dict[str, str] = {}
    edits: list[tuple[str, str, str]] = []
    for addon, choice in planned:
        env |= addon.env | ({} if choice.cuda else addon.cpu_env)
        edits += (edit for each in for_release(addon.edits, choice.version) for edit in each)
    addon, choice = planned[0]
    options = addon.cuda_options if choice.cuda else ()
    return AddonBuild(
        name, env, options, tuple(edits), addon.build_apt, addon.apt, addon.gigabytes_per_job
    )


def with_gpu_code(
    plan: Plan, builds: Iterable[AddonBuild], projects: Iterable[Project]
) -> list[str]:
    """The names of those that get kernels only where there is nvcc."""
    names = [b.name for b in builds if any(row.nvcc for row, _ in planned_addons(b.name, plan))]
    return list(dict.fromkeys([*names, *(p.name for p in projects if p.metadata.nvcc)]))


def report(finder: AddonFinder, packages: Iterable[Package], builds: Iterable[AddonBuild]) -> None:
    """Warns of a release for another framework, and says why an add-on has to be compiled."""
    plan, progress = finder.plan, finder.progress
    for package in packages:
        for addon, choice in planned_addons(package.name, plan):
            if not suits(addon, choice, package.version):
                progress.warn(
                    f"{package.name} {package.version} was not made for {_label(choice)}, so its "
                    f"operators may fail. That takes `{addon.name}"
                    f"{','.join(for_release(addon.releases, choice.version))}`."
                )
    for build in builds:
        choice, wheels = planned_addons(build.name, plan)[0][1], finder.makers_wheels(build.name)
        note = f"{build.name} is built from source, against {_label(choice)}"
        if wheels.failure:
            variable = f"CUDAKILN_MIRROR_{wheels.origin.partition('/')[0].upper()}"
            note += (
                f", as its makers' index is out of reach. {wheels.failure}\n"
                f"With a mirror in {variable}, `cudakiln lock --upgrade` looks for a wheel"
            )
        progress.note(f"{note}.")


def _label(choice: Choice) -> str:
    return f"{framework(choice.name).title} {choice.version}"
