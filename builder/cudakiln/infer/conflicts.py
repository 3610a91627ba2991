"""Warns where the recipe departs from what the project states, or from what its code needs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from cudakiln.compat.planner import make_plan
from cudakiln.errors import Unplannable
from cudakiln.infer.detect import is_for_cpu, is_for_gpu, packages_of, title
from cudakiln.infer.evidence import Statement
from cudakiln.infer.lacks import note_lacks
from cudakiln.infer.notes import Notes, listing
from cudakiln.infer.readers.code import Code
from cudakiln.infer.search import search
from cudakiln.infer.tables import signs
from cudakiln.infer.versions import lowest, named_series, pinned
from cudakiln.infer.weighing import Case, Reading
from cudakiln.model.plan import Plan
from cudakiln.model.recipe import Recipe

_TITLES = {"python": "Python", "cuda": "CUDA", "cudnn": "cuDNN"}
_MOST_EXPLAINED = 10  # of one subject, since finding a conflict's cause takes several searches


def note_conflicts(case: Case, reading: Reading, notes: Notes) -> None:
    explained: Counter[str] = Counter()
    for statement in _worth_naming(reading):
        value = reading.solution.value(statement.subject)
        if value:  # a wheel that holds its own cuDNN leaves nothing to choose
            subject = _TITLES.get(statement.subject) or title(statement.subject)
            taken = f"The recipe takes {subject} {value}."
            explained[subject] += 1
            if explained[subject] <= _MOST_EXPLAINED:
                notes.say(statement.where, f"{_cause(statement, reading)} {taken}")
            else:
                notes.left_out(
                    statement.where, statement.text, f"the recipe takes {subject} {value}"
                )
    plan = reading.solution.plan
    first = plan.frameworks[0]
    for sighting in reading.left_out:
        notes.say(
            sighting.where,
            f"{sighting.text} conflicts with {title(first.name)} {first.version} "
            f"on CUDA {plan.cuda} and Python {plan.python}, so {title(sighting.name)} is left "
            "out. If the code needs it, give it a recipe of its own.",
        )
    if case.compiles_cuda and not reading.demands.nvcc:
        notes.say(case.compiles_cuda, f"This needs nvcc, and there is none for CUDA {plan.cuda}.")


def note_packages(case: Case, reading: Reading, notes: Notes) -> None:
    """Says where a framework does not come from the package that the project names."""
    for name in reading.demands.frameworks:
        own = packages_of(name, case.survey.declared.dependencies)
        version, cpu_only = str(reading.solution.value(name)), signs()[name].plain_is_cpu
        binaries = signs()[name].binaries  # beside these, its own package suits either device
        took = f"{title(name)} {version}"
        plain_is_cpu = cpu_only and SpecifierSet(cpu_only).contains(version, prereleases=True)
        has_gpu_package = any(map(is_for_gpu, own))
        for each in own:
            if each.url:
                notes.say(each.where, f"Took the release {took} in the place of {each.url}.")
            elif is_for_gpu(each) or (binaries and each.name not in binaries):
                continue
            elif has_gpu_package:
                notes.left_out(each.where, each, "its GPU package is listed too")
            elif is_for_cpu(each) or plain_is_cpu:
                notes.say(each.where, f"{each} is for the CPU. The image gets {took} for the GPU.")


def _worth_naming(reading: Reading) -> Iterator[Statement]:
    """The overruled statements that deserve a warning.

    Hints do not. A README lists alternatives, so one that was met speaks for the rest.
    """
    settled = {(s.subject, s.where.file) for s in reading.demands.statements if not s.hint}
    for statement in reading.overruled:
        key = (statement.subject, statement.where.file)
        is_prose = statement.where.file.lower().endswith((".md", ".rst", "readme"))
        if not statement.hint and not (is_prose and key in settled):
            settled.add(key)
            yield statement


def _cause(statement: Statement, reading: Reading) -> str:
    taken = reading.demands
    alone = replace(taken, statements=(statement,), accepts=None, nvcc=False)
    if statement.subject in taken.frameworks:
        alone = replace(alone, frameworks=(statement.subject,))
        if search(alone) is None:
            return _refusal(statement)
    elif search(alone) is None:
        return f"{statement.text} conflicts with every release of {title(taken.frameworks[0])}."
    for other in sorted(taken.statements, key=lambda each: each.hint):
        pair = replace(alone, frameworks=taken.frameworks, statements=(other, statement))
        if (not other.hint or other.subject == statement.subject) and search(pair) is None:
            return f"{statement.text} conflicts with {other.text} ({other.where})."
    return f"{statement.text} conflicts with the rest of the stack."


def _refusal(statement: Statement) -> str:
    """The planner's message on why it cannot plan the version that `statement` asks for."""
    specifier = statement.specifier
    version = pinned(specifier) or named_series(specifier) or lowest(specifier)
    try:
        make_plan(Recipe("", {statement.subject: str(version) if version else None}))
    except Unplannable as refusal:
        return refusal.problems[0].message
    return f"No release that can be installed meets {statement.text}."


def note_changes(code: Code, plan: Plan, notes: Notes) -> None:
    """Says, by file and line, what the code must change to run on the plan's frameworks."""
    note_lacks(code, plan, notes)
    if code.python2 and not plan.python.startswith("2"):
        files = listing((each.where for each in code.python2), limit=20)
        notes.say(None, f"{files}: This is Python 2, and the image has {plan.python}: port it.")
