"""What names an image: what the user chose and locked, in a form that is spelled out here.

Colleagues pull by these digests, across releases, so the form never changes for what can already
be written. A new key is left out while it is empty. Prose, file names, addresses and the order of
what has no order are no part of it.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from cudakiln.frameworks.revisions import Revisions
from cudakiln.model.lock import Lock, LockedEditable, Package
from cudakiln.model.plan import Plan
from cudakiln.model.recipe import Recipe, Source
from cudakiln.recipe.lockfile import without_defaults
from cudakiln.recipe.pip_entries import is_project

DIGITS = 12

Form = dict[str, object]


def inputs_digest(
    recipe: Recipe, lock: Lock, trees: Mapping[str, str], replaced: Iterable[str]
) -> str:
    """A digest of the recipe, its lock and its local `trees`, the same for every cudakiln."""
    return _digest(
        _form(recipe=_recipe(recipe), lock=_lock(lock), trees=trees, replaced=sorted(replaced))
    )


def image_hash(inputs: str, revisions: Revisions, fallbacks: Iterable[str]) -> str:
    return _digest(_form(inputs=inputs, revisions=revisions, fallbacks=sorted(fallbacks)))


def unrevised_inputs_digest(recipe: Recipe, lock: Lock, trees: Mapping[str, str]) -> str:
    """The inputs label of an image from before revisions, whose own name cannot be worked out."""
    patches = [patch.text for source in recipe.sources for patch in source.patches]
    return _digest([recipe.text, without_defaults(replace(lock, revisions={})), patches, trees])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGITS]


def _form(**parts: object) -> Form:
    return {key: value for key, value in parts.items() if value}


def _recipe(recipe: Recipe) -> Form:
    """The recipe's part of the form. The versions that it asks for count as they were locked."""
    return _form(
        pip=sorted(entry for entry in recipe.pip if not is_project(entry)),
        projects=[entry for entry in recipe.pip if is_project(entry)],  # installed in this order
        apt=sorted(set(recipe.apt)),
        env=dict(recipe.env),
        sources=[_source(source) for source in recipe.sources],
        run=recipe.run,
        check=recipe.check,
    )


def _source(source: Source) -> Form:
    return _form(
        name=source.name,
        version=source.version,
        cmake=dict(source.cmake),
        patches=[patch.text for patch in source.patches],
        apt=sorted(set(source.apt)),
        python=source.python and [source.python.folder],
    )


def _lock(lock: Lock) -> Form:
    return _form(
        plan=_plan(lock.plan),
        os_image=lock.os_image,
        installer=lock.installer.sha256,
        cuda=_files(lock.cuda),
        cuda_addons=_files(lock.cuda_addons),
        conda=_files(lock.conda),
        tools=_files(lock.tools),
        frameworks=_files(lock.frameworks),
        extras=_files(lock.extras),
        sources={
            source.name: _form(
                sha256=source.sha256,
                commit=source.commit,
                build_with=_files(source.build_with),
                prebuilt=_files(source.prebuilt),
            )
            for source in lock.sources
        },
        projects={
            project.entry: _form(
                commit=project.commit,
                compiles=project.compiles,
                build_with=_files(project.build_with),
            )
            for project in lock.projects
        },
        addons={addon.name: without_defaults(addon) for addon in lock.addons},
        nvidia=without_defaults(lock.nvidia),  # nothing but pins, as the lock's format has them
        editables=[_editable(each) for each in lock.editables],
        old_packages=sorted(lock.old_packages),
    )


def _editable(editable: LockedEditable) -> Form:
    """Without the folder's place, so that a project keeps its image where it is moved."""
    return _form(
        landmark=editable.landmark,
        name=editable.name,
        version=editable.version,
        roots=editable.roots,
        renamed=editable.renamed,
        entry_points=editable.entry_points,
        scripts=editable.scripts,
        builds=editable.builds,
        compiles=editable.compiles,
        build_with=_files(editable.build_with),
    )


def _plan(plan: Plan) -> Form:
    return _form(
        flavour=plan.flavour.value,
        frameworks=[
            _form(
                name=each.name,
                version=each.version,
                cuda=each.cuda,
                brings=each.brings_cuda,
                variant=each.variant,
            )
            for each in plan.frameworks
        ],
        python=plan.python,
        base=plan.base.value,
        cuda=plan.cuda,
        cudnn=plan.cudnn,
        nvcc=plan.nvcc and plan.nvcc.value,
        architectures=sorted(plan.architectures),
        written_for=plan.written_for,
    )


def _files(packages: Iterable[Package]) -> Form:
    return {
        package.sha256: _form(compiles=package.compiles, build_with=_files(package.build_with))
        for package in packages
    }
