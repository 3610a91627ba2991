"""Steps for cmake projects, and for the user's own Python packages."""

import posixpath
import re

from cudakiln import layout
from cudakiln.model.lock import LockedProject, LockedSource, Package
from cudakiln.model.recipe import Source
from cudakiln.recipe.pip_entries import parse_git
from cudakiln.render.python import (
    Toolchain,
    addon_steps,
    conda_commands,
    conda_inputs,
    install_built,
    patch_inputs,
    tool_inputs,
    using_tools,
    wheel_steps,
)
from cudakiln.render.steps import FETCHED, Archive, Checkout, Local, Part, Step
from cudakiln.render.templating import script

_CMAKE_DEFAULTS = {
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_INSTALL_PREFIX": "/usr/local",  # where the compiler and the loader look unasked
    "CMAKE_INSTALL_LIBDIR": "lib",
    "CMAKE_PREFIX_PATH": layout.PYTHON_PREFIX,
    "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # cmake 4 refuses projects that ask for less
}
_TARBALLS = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_SOURCE = f"{FETCHED}/source"


def source_steps(
    parent: Step | None,
    source: Source,
    locked: LockedSource,
    local: Local | None,
    toolchain: Toolchain,
) -> Step:
    name = f"source-{source.name}"
    patches = patch_inputs(source.patches)
    options = _CMAKE_DEFAULTS | dict(source.cmake)
    tree = local or Archive(locked.url or "", locked.sha256 or "")
    folder = re.sub(r"[^\w.+-]", "_", f"{source.name}-{source.version or 'source'}")
    text = script(
        "cmake",
        tarball=isinstance(tree, Archive) and tree.url.endswith(_TARBALLS),
        folder=folder,
        version=source.version,
        options=[f"-D{key}={value}" for key, value in options.items()],
        patches=list(patches),
        own_files=bool(source.files),
        binding=source.python,
    )
    if source.python:
        path = "./" + posixpath.normpath(f"{folder}/{source.python.folder}")
        wheel = script("pip-wheel", path=path, in_place=toolchain.copies_tree)
        text += using_tools(source.name, locked.build_with, wheel)
    inputs = {_SOURCE: tree, **patches, **tool_inputs(source.name, locked.build_with)}
    inputs |= {f"own-files/{path}": content for path, content in source.files.items()}
    below = toolchain.over(
        parent, name, (toolchain.cmake, "make", "patch", "bzip2", "xz-utils", *source.apt)
    )
    title = f"Build {source.name} with cmake"
    builder = Step(f"{name}-build", title, below, text, inputs, Part.PYTHON, toolchain.env)
    return install_built(parent, name, source.name, builder, files=True, wheels=bool(source.python))


def commit_steps(
    parent: Step | None, locked: LockedSource, local: Local | None, toolchain: Toolchain
) -> Step:
    """Installs a framework's Python package from git, over the one from PyPI."""
    inputs = {_SOURCE: local or Checkout(locked.url or "", locked.commit or "")}
    wheel = script("pip-wheel", path=_SOURCE, in_place=toolchain.copies_tree)
    name = f"source-{locked.name}"
    return wheel_steps(parent, name, locked.name, wheel, inputs, toolchain, compiles=False)


def prebuilt_step(parent: Step | None, locked: LockedSource, installer: Package) -> Step:
    return Step(
        f"prebuilt-{locked.name}",
        f"Install conda-forge's build of {locked.name}",
        parent,
        conda_commands("install", locked.prebuilt),
        conda_inputs(installer, locked.prebuilt),
        Part.PYTHON,
    )


def project_steps(
    parent: Step | None, project: LockedProject, local: Local | None, toolchain: Toolchain
) -> Step:
    inputs = tool_inputs(project.name, project.build_with)
    path = _SOURCE
    if git := parse_git(project.entry):
        inputs[_SOURCE] = Checkout(git.url, project.commit or git.ref)
        path = f"{_SOURCE}/{git.folder}"
    elif local:
        inputs[_SOURCE] = local
    if addon := toolchain.addon(project.name):
        return addon_steps(parent, addon, path, project.build_with, inputs, toolchain)
    wheel = script("pip-wheel", path=path, in_place=toolchain.copies_tree)
    return wheel_steps(
        parent,
        f"project-{project.name}",
        project.name,
        using_tools(project.name, project.build_with, wheel),
        inputs,
        toolchain,
        compiles=project.compiles,
    )
