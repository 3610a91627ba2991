"""The step that puts the compatibility layer in an image whose recipe has `written_for`."""

from collections.abc import Iterator

from cudakiln import layout
from cudakiln.frameworks.layers import (
    COMMON_FOLDER,
    expected_releases,
    is_written_for,
    layer_folder,
    layered,
)
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan
from cudakiln.model.versions import numbers
from cudakiln.render.steps import FETCHED, Input, Part, Step
from cudakiln.render.templating import script

_PACKAGE = COMMON_FOLDER.parents[1]
_FILES = f"{FETCHED}/layer"
_HOOK = "_cudakiln_layer.pth"


def layer_step(parent: Step | None, lock: Lock) -> Step | None:
    if not lock.plan.written_for:
        return parent
    files: dict[str, Input] = {f"{_FILES}/{path}": data for path, data in layer_files(lock.plan)}
    text = script("layer", files=_FILES, hook=_HOOK)
    title = "Add the compatibility layer"
    return Step("layer", title, parent, text, files | {_HOOK: _hook(lock)}, Part.PYTHON)


def layer_files(plan: Plan) -> Iterator[tuple[str, bytes]]:
    """The files by their paths in the image's copy, whose upper packages are left empty."""
    files = list(COMMON_FOLDER.glob("*.*"))
    for choice in layered(plan):
        files += layer_folder(choice.name).rglob("*.*")
        for program in layer_folder(choice.name).glob("proofs/*.py"):
            if not is_written_for(program, expected_releases(plan)[choice.name].version):
                files.remove(program)
                files.remove(program.with_suffix(".out"))
    for file in sorted(each for each in files if each.is_file() and each.suffix != ".pyc"):
        path = file.relative_to(_PACKAGE.parent)
        if path.parts[-2:] == ("layer", "__init__.py"):
            yield from ((f"{each.as_posix()}/__init__.py", b"") for each in path.parents[1:-1])
        # Read as text, so that a checkout with Windows line ends gives the same image.
        yield path.as_posix(), file.read_text(encoding="utf-8").encode()


def _hook(lock: Lock) -> str:
    releases = {name: numbers(each.version) for name, each in expected_releases(lock.plan).items()}
    arguments = releases, [choice.name for choice in layered(lock.plan)], list(lock.old_packages)
    start = "cudakiln.guest.layer.start"
    return f"{layout.LAYER}\nimport {start}; {start}.start{arguments!a}\n"
