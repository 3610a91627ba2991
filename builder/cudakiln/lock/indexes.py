"""Decides, before a lock is made, what becomes of a framework's own index that is out of reach."""

import re
from dataclasses import replace

from cudakiln.compat.addons import addon
from cudakiln.errors import OutOfReach
from cudakiln.fetch.index import Index
from cudakiln.frameworks import build_of, framework
from cudakiln.model.plan import Choice, Flavour, Plan
from cudakiln.model.recipe import Recipe
from cudakiln.progress import Progress


def reachable_plan(
    recipe: Recipe, plan: Plan, earlier: Plan | None, index: Index, progress: Progress
) -> Plan:
    """The plan, with PyPI's build where the index fails and that build computes the same way."""
    choices = []
    for choice in plan.frameworks:
        before = earlier.framework(choice.name) if earlier else None
        if before and before in (choice, _from_pypi(choice)):
            if choice.index and not before.index:
                progress.note(
                    f"The lock keeps PyPI's {_label(choice)}. "
                    f"`cudakiln lock --upgrade` looks for the +{choice.index} build."
                )
            choices.append(before)  # its pins stand, and may need no index at all
        else:
            choices.append(_reachable(recipe, choice, index, progress))
    return replace(plan, frameworks=tuple(choices))


def _reachable(recipe: Recipe, choice: Choice, index: Index, progress: Progress) -> Choice:
    known, folder = framework(choice.name), build_of(choice).index
    if folder is None or known.index is None:
        return choice
    origin, project = f"{choice.name}/{folder}", known.index.projects[0]
    try:
        if not index.files(origin, project):
            index.require_sound(origin, project)
    except OutOfReach as error:
        problem = f"{known.index_title} is out of reach. {error}"
        if obstacle := _obstacle(recipe, choice):
            mirror = f"Name a mirror of that index in CUDAKILN_MIRROR_{choice.name.upper()}."
            raise OutOfReach(f"{problem}\n{obstacle} {mirror}") from None
        like = f"has the same CUDA {choice.cuda}" if choice.cuda else "also runs on the CPU"
        progress.warn(f"{problem}\nTaking PyPI's {_label(choice)} instead, which {like}.")
        return _from_pypi(choice)
    return choice


def _obstacle(recipe: Recipe, choice: Choice) -> str | None:
    """Why no build from PyPI can stand in for the own index's, or None where one can."""
    build = build_of(_from_pypi(choice))
    if build.index is None:
        tied = [
            entry for entry in recipe.pip if f"+{choice.index}" in entry and not _is_addon(entry)
        ]
        return f"PyPI's build would do, were it not for the label of {tied[0]}." if tied else None
    if choice.cuda is None:
        return f"PyPI has no {_label(choice)}."
    builds = framework(choice.name).builds(build.release, Flavour.CUDA)
    if other := next((each.cuda for each in builds if not each.index), None):
        return (
            f"PyPI's {_label(choice)} is for CUDA {other}, not {choice.cuda}, so it serves other "
            f"GPUs and is taken only if you ask for `cuda: {other}`."
        )
    return f"PyPI has no {_label(choice)} for CUDA."


def _is_addon(entry: str) -> bool:
    """An add-on's label does not bind: it gets the build for whichever framework is taken."""
    return addon(re.split(r"[^\w.-]", entry)[0]) is not None


def _from_pypi(choice: Choice) -> Choice:
    return replace(choice, index=None)


def _label(choice: Choice) -> str:
    return f"{framework(choice.name).title} {choice.full_version}"
