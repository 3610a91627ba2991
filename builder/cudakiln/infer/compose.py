"""Writes the recipe's lines for the stack that weighing.py chose."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from cudakiln.compat.planner import SETTLING, TABLES_DATE, make_plan
from cudakiln.frameworks import release_of
from cudakiln.frameworks.pythons import pythons
from cudakiln.infer.auxiliary import with_auxiliary
from cudakiln.infer.dating import Era, project_era
from cudakiln.infer.detect import Sighting
from cudakiln.infer.draft import Draft, Inference
from cudakiln.infer.evidence import Dependency, Statement
from cudakiln.infer.notes import Notes
from cudakiln.infer.pins import fit_pins
from cudakiln.infer.requirements import other_packages, pip_entries, system_libraries
from cudakiln.infer.survey import Survey
from cudakiln.infer.versions import named_series
from cudakiln.infer.weighing import Case, Reading
from cudakiln.model.versions import series

_LATEST_DATE = timedelta(days=730)  # after the frameworks; by then their dependencies have moved on


def compose(
    case: Case,
    reading: Reading,
    as_found: Reading,
    era: Era | None,
    beside: Path,
    notes: Notes,
    *,
    mirror: str | None,
    mends: Sequence[str],
) -> Draft:
    """Drafts the recipe for the stack in `reading`, with the source of each value.

    `as_found` is the project's own stack, which `reading` departs from for a GPU's sake.
    """
    survey, solution = case.survey, reading.solution
    draft = Draft("Written by `cudakiln init`. Each comment names the line that a value is from.")
    draft.mapping(
        "frameworks",
        [
            _framework(sighting, reading, as_found, era)
            for sighting in case.sightings
            if sighting.name in reading.demands.frameworks
        ],
    )
    for inference in _platform(reading):
        draft.value(inference)
    if reading.demands.nvcc:
        draft.value(Inference("nvcc", "true", f"{case.compiles_cuda} needs CUDA's compiler"))
    wanted, programs = other_packages(survey, solution.plan, mirror, notes)
    wanted = fit_pins(wanted, case, reading, _moved(reading, as_found), notes)
    wanted = with_auxiliary(wanted, case, solution.plan, notes)
    if dated := _date(reading, survey, wanted):
        draft.value(dated)
    pip = [(e.text, str(e.where)) for e in pip_entries(wanted, beside, notes)]
    draft.sequence("pip", [*pip, *((mend, "for the GPU") for mend in mends)])
    draft.sequence("apt", ((e.text, e.where) for e in programs + system_libraries(wanted)))
    if env := [each for c in solution.plan.frameworks for each in survey.env.get(c.name, ())]:
        draft.mapping("env", env)
    return draft


def _source(statement: Statement) -> str:
    return f"{statement.where} ({statement.text})"


def _taken(reading: Reading, subject: str) -> list[Statement]:
    """The accepted statements about `subject`, with those that name one major.minor first."""
    own = [each for each in reading.demands.statements if each.subject == subject]
    return sorted(own, key=lambda each: named_series(each.specifier) is None)


def _framework(
    sighting: Sighting, reading: Reading, as_found: Reading, era: Era | None
) -> Inference:
    name = sighting.name
    version, own = str(reading.solution.value(name)), as_found.solution.value(name)
    taken = _taken(reading, name)
    asked = taken[:1] or reading.asked[name][:1]
    source = _source(asked[0]) if asked else f"{sighting.where} ({sighting.text})"
    if own and version != own:
        source = f"for the GPU; {sighting.where} means {own}"
    elif name in reading.demands.near and name in _moved(reading, as_found):
        source = f"the nearest that fits to {_source(reading.asked[name][0])}"
    elif not taken or not named_series(taken[0].specifier):
        by = f" by {era.why}" if era and era.why != source else ""
        source += f", as of {era.day:%Y-%m}{by}" if era else ", the newest that fits"
    return Inference(name, version, source)


def _platform(reading: Reading) -> list[Inference]:
    """The recipe's `python`, `cuda` and `cudnn` lines.

    Each is written only where the project states it or the planner would choose otherwise.
    """
    recipe, plan = reading.solution.recipe, reading.solution.plan
    named = {"python": recipe.python, "cuda": recipe.cuda, "cudnn": recipe.cudnn}
    if make_plan(replace(recipe, python=None)).python == plan.python:
        named["python"] = None
    lines = []
    for subject, value in named.items():
        taken = _taken(reading, subject)
        if not value and subject != "cudnn" and taken and named_series(taken[0].specifier):
            value = reading.solution.value(subject)
        if value:
            lines.append(Inference(subject, value, _source(taken[0]) if taken else "for the GPU"))
    return lines


def _date(reading: Reading, survey: Survey, kept: list[Dependency]) -> Inference | None:
    """The recipe's `as_of` line, where the project's date says more than the default does.

    The default is the frameworks' own date.
    """
    plan, era = reading.solution.plan, project_era(survey, kept)
    by_history = era is not None and era.day == survey.committed
    earliest = max(pythons()[plan.python].ready, *(release_of(c).released for c in plan.frameworks))
    if era is None or era.day < (earliest if by_history else plan.as_of + SETTLING):
        return None
    if era.day > plan.as_of + _LATEST_DATE:
        return None
    day = min(era.day, max(TABLES_DATE, plan.as_of))
    return Inference("as_of", day.isoformat(), era.why)


def _moved(reading: Reading, as_found: Reading) -> set[str]:
    """The frameworks whose version is not one that the project's other pins were made for."""
    solution = reading.solution
    return {
        name
        for name in reading.demands.frameworks
        if (reading.asked[name] and not any(map(solution.meets, reading.asked[name])))
        or series(solution.value(name) or "0") != series(as_found.solution.value(name) or "0")
    }
