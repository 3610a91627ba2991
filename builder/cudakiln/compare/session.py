"""A whole comparison: build both stacks, run the old side and then the new, and judge."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from cudakiln.build.target import Target
from cudakiln.compare import draws
from cudakiln.compare.old_stack import build_old_stack, kept_folder, old_recipe
from cudakiln.compare.printed import compare_texts
from cudakiln.compare.result import Comparison, Difference, Findings
from cudakiln.compare.side import Side
from cudakiln.compare.written import compare_files, few
from cudakiln.compat.planner import make_plan
from cudakiln.engine.client import Engine
from cudakiln.engine.containers import is_abandoned, name_for_this_process
from cudakiln.errors import HostNotReady
from cudakiln.launch.compose import Request
from cudakiln.launch.obtain import get_ready
from cudakiln.launch.site import private_folder
from cudakiln.model.plan import Flavour
from cudakiln.model.versions import join, numbers
from cudakiln.progress import Progress
from cudakiln.recipe.load import load_recipe
from cudakiln.recipe.lockfile import current_lock
from cudakiln.settings import Settings

_STREAMS = ("stdout", "stderr")
_LAST_LINES = 6


def compare(
    engine: Engine,
    settings: Settings,
    named: Target,
    request: Request,
    tolerance: float,
    progress: Progress,
) -> Comparison:
    if engine.is_remote:
        raise HostNotReady(
            f"`compare` copies your folders, which the engine at {engine.address} cannot see.\n"
            "Run it on that machine."
        )
    recipe = load_recipe(named.reference, Flavour.CPU)
    old_recipe(recipe, make_plan(recipe, Flavour.CPU))  # refuses before any download
    showing = lambda: nullcontext(progress)  # noqa: E731
    job = get_ready(engine, settings, named, request, showing, None, build=True).job
    recipe = load_recipe(named.reference, Flavour.CPU)  # locking may have changed a pin
    lock = current_lock(recipe, Flavour.CPU)
    assert lock
    derived = old_recipe(recipe, lock.plan)
    image, plan = build_old_stack(engine, settings, recipe, derived, progress)
    logs = kept_folder(settings, recipe)
    with _throwaway_folder(settings) as folder:
        old_job = replace(job, command=replace(job.command, image=image))
        old = Side(engine, old_job, plan, folder / "old", folder / "old", tolerance)
        new = Side(engine, job, lock.plan, folder / "new", folder / "new", tolerance, old)
        try:
            found = _run(old, "old", progress) or _run(new, "new", progress)
            found = found or _judge(old, new, tolerance, progress)
        finally:
            _keep_output((old, new), logs)
        replayed = draws.count_replayed(new.tape)
    return Comparison(old.title, new.title, tolerance, found, replayed, str(logs))


@contextmanager
def _throwaway_folder(settings: Settings) -> Iterator[Path]:
    """Beside the homes, where the engine is known to be able to mount from."""
    parent = settings.data_dir / "compare"
    with private_folder(parent, "copies of your folders"):
        for left in (each for each in parent.iterdir() if is_abandoned(each.name)):
            shutil.rmtree(left, ignore_errors=True)
        folder = tempfile.TemporaryDirectory(
            prefix=name_for_this_process(), dir=parent, ignore_cleanup_errors=True
        )
    with folder:
        Path(folder.name).chmod(0o711)
        yield Path(folder.name).resolve()


def _keep_output(sides: tuple[Side, Side], folder: Path) -> None:
    for log in (side.log(stream) for side in sides for stream in _STREAMS):
        (folder / log.name).unlink(missing_ok=True)
        if log.exists():
            shutil.move(log, folder / log.name)


def _run(side: Side, which: str, progress: Progress) -> Findings | None:
    """Runs the command, and returns what there is to say if it fails."""
    progress.step(f"Running on the {which} side: {side.title}")
    if not (status := side.run(progress)):
        return None
    output = _output(side, "stderr").strip() or _output(side, "stdout").strip()
    last = output.splitlines()[-_LAST_LINES:]
    message = "\n".join([f"The command ended with status {status} on {side.title}.", *last])
    found = Findings(differences=[Difference("failure", f"the {which} side", message)])
    too_large = [name for copy in side.copies for name in copy.read_only]
    if too_large and "Read-only file system" in output:
        found.notes.append(
            f"These are too large to copy, and so are read-only: {few(too_large)}. "
            "Have the command write elsewhere."
        )
    return found


def _judge(old: Side, new: Side, tolerance: float, progress: Progress) -> Findings:
    progress.step("Comparing")
    found = Findings(differences=draws.not_replayed(old.tape, new.tape))
    for stream in _STREAMS:
        found.add(compare_texts(stream, _output(old, stream), _output(new, stream), tolerance))
    found.add(compare_files(old, new, tolerance))
    if found.differences:
        found.notes += _likely_causes(old, new)
    elif not found.compared:
        message = "Neither side printed a number or wrote an array, so nothing was compared."
        found.differences.append(Difference("nothing", "the output", message))
    return found


def _likely_causes(old: Side, new: Side) -> Iterator[str]:
    if apart := draws.generators_apart(old.tape, new.tape):
        yield (
            f"The two sides drew differently from {join(apart)}, which is seeded and not replayed. "
            "So does a program that takes its seed from the clock."
        )
    ours, theirs = numbers(old.plan.python), numbers(new.plan.python)
    if ours[0] != theirs[0] or (ours < (3, 6)) != (theirs < (3, 6)):
        yield f"Python {old.plan.python} orders sets and dicts otherwise than {new.plan.python}."


def _output(side: Side, stream: str) -> str:
    return side.log(stream).read_bytes().decode(errors="replace")
