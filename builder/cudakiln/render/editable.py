"""Steps for the `-e` entries. The image gets all that an install would add, but for the code.

That is a hook that finds the mounted folder (guest/editable.py), the package's metadata and
commands, and the modules that only a build makes.
"""

import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

from cudakiln import guest, layout
from cudakiln.model.lock import Lock, LockedEditable
from cudakiln.model.plan import Flavour
from cudakiln.model.recipe import Recipe
from cudakiln.recipe.editable import build_digest, folder_of
from cudakiln.render.python import Toolchain, tool_inputs, using_tools
from cudakiln.render.selfcheck import PYTHON
from cudakiln.render.steps import FETCHED, Input, Local, Part, Step
from cudakiln.render.templating import script

_HOOK = "_cudakiln_editable"
_BUILT = f"{layout.PYTHON_PREFIX}/lib/cudakiln-editable"
_SOURCE = f"{FETCHED}/source"


def build_trees(recipe: Recipe, lock: Lock) -> dict[str, Local]:
    """The folders that are built. They go by number, so that moving one renames no image."""
    trees = {}
    for number, editable in enumerate(lock.editables, 1):
        if editable.builds:
            folder = folder_of(recipe, editable.folder)
            trees[f"-e {number}"] = Local(folder, build_digest(folder, editable))
    return trees


def editable_steps(
    parent: Step | None, lock: Lock, trees: Mapping[str, Local], toolchain: Toolchain
) -> Step | None:
    for number, editable in enumerate(lock.editables, 1):
        name, built = f"editable-{number}", f"{_BUILT}/{number}"
        tree = trees.get(f"-e {number}")
        builder = _build_step(parent, name, editable, tree, lock, toolchain) if tree else None
        files: dict[str, Input] = {
            f"site/{_HOOK}.py": _guest_code("editable.py"),
            f"site/{_HOOK}_{number:02}.pth": _hook_call(number, editable, built),
            **dict(_metadata(editable)),
            **dict(_commands(number, editable)),
        }
        commands = [path for path in files if path.startswith("bin/")]
        text = script("editable", commands=commands, built=builder and built)
        title = f"Make {_title(editable)} importable from its folder"
        parent = Step(name, title, parent, text, files, Part.PYTHON, takes=builder)
    return parent


def _title(editable: LockedEditable) -> str:
    return editable.name or "the project"


def _guest_code(name: str) -> str:
    return Path(guest.__file__).with_name(name).read_text(encoding="utf-8")


def _build_step(
    parent: Step | None,
    name: str,
    editable: LockedEditable,
    tree: Local,
    lock: Lock,
    toolchain: Toolchain,
) -> Step:
    text = script(
        "editable-build",
        source=_SOURCE,
        root=(*editable.roots, ".")[0],
        version=editable.version,
        advice=_advice(lock) if editable.compiles else None,
    )
    inputs: dict[str, Input] = {_SOURCE: tree, "gather.py": _guest_code("gather.py")}
    return Step(
        f"{name}-build",
        f"Build the {'extensions' if editable.compiles else 'version file'} of {_title(editable)}",
        toolchain.over(parent, name) if editable.compiles else parent,
        using_tools(name, editable.build_with, text),
        inputs | tool_inputs(name, editable.build_with),
        Part.PYTHON,
        toolchain.env,
    )


def _advice(lock: Lock) -> tuple[str, str]:
    """What to say after a failed build: first where there are CUDA sources, then in any case."""
    if lock.plan.flavour is Flavour.CPU:
        cuda = (
            "This package has CUDA sources, and may have no CPU build. Build the CUDA flavour, "
            "with `nvcc: true` in the recipe: that needs no GPU, and runs with `--gpus none`."
        )
    elif not lock.plan.nvcc:
        cuda = "This package has CUDA sources. Add `nvcc: true` to the recipe."
    else:
        cuda = "A build sees no GPU. A setup.py that asks for one must heed FORCE_CUDA=1."
    return cuda, (
        "To run without its extensions, take its `-e` entry out of the recipe, and name its folder "
        "in PYTHONPATH under `env`."
    )


def _hook_call(number: int, editable: LockedEditable, built: str) -> str:
    arguments = (editable.folder, editable.landmark, list(editable.roots), editable.renamed, built)
    return f"import {_HOOK}; {_HOOK}.install{(number, *arguments)!a}\n"


def _metadata(editable: LockedEditable) -> Iterator[tuple[str, str]]:
    if not editable.name:
        return
    folder = f"site/{editable.name.replace('-', '_')}-{editable.version}.dist-info"
    fields = f"Metadata-Version: 2.1\nName: {editable.name}\nVersion: {editable.version}\n"
    yield f"{folder}/METADATA", fields
    yield f"{folder}/RECORD", ""
    lines = []
    for group, entries in sorted(editable.entry_points.items()):
        lines += [f"[{group}]\n", *(f"{key} = {entries[key]}\n" for key in sorted(entries))]
    yield f"{folder}/entry_points.txt", "".join(lines)


def _commands(number: int, editable: LockedEditable) -> Iterator[tuple[str, str]]:
    for path in editable.scripts:
        code = f"import {_HOOK}\n{_HOOK}.run_script({number}, {path!a})\n"
        yield f"bin/{posixpath.basename(path)}", f"#!{PYTHON}\n{code}"
    for name, target in editable.entry_points.get("console_scripts", {}).items():
        module, _, function = target.partition(":")
        if function:
            code = f"from {module} import {function.partition('.')[0]}\n"
            code += f"if __name__ == '__main__':\n    raise SystemExit({function}())\n"
            yield f"bin/{name}", f"#!{PYTHON}\n{code}"
