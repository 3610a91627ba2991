"""Estimates when a project was written. Its open version ranges resolve as of that day."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import islice

from cudakiln.compat.names import releases
from cudakiln.frameworks import NAMES, find_releases
from cudakiln.infer.evidence import Dependency, applies, normalise
from cudakiln.infer.names import Bound, bounds_of, winners
from cudakiln.infer.readers.imports import Need
from cudakiln.infer.survey import Survey
from cudakiln.infer.tables import framework_of, landmark, packages
from cudakiln.infer.versions import lowest, named_series, pinned

_IN_USE_AFTER = timedelta(days=90)  # between a release and the typical project that pins it
_ONE_ERA = timedelta(days=730)  # a pin or a commit further than this from the rest is upkeep


@dataclass(frozen=True, order=True)
class Era:
    """An estimate of when a project was written, and the evidence for it."""

    day: date
    why: str
    exact: bool = True  # it is from a pin or the history, and not from a lower bound


def project_era(survey: Survey, dependencies: list[Dependency]) -> Era | None:
    """Dates a project by its git history, else by `dependencies`, else by what the README cites.

    Without a history, it is no older than the names that its code uses.
    """
    marks = sorted(_marks(dependencies))
    if marks:
        middle = marks[(len(marks) - 1) // 2].day
        marks = [mark for mark in marks if mark.day <= middle + _ONE_ERA]
    pins = [mark for mark in marks if mark.exact]
    if survey.committed and not (pins and survey.committed > pins[-1].day + _ONE_ERA):
        return Era(survey.committed, "the last commit to the code")
    if survey.cited and not pins:
        marks.append(Era(survey.cited[0], f"{survey.cited[1]} (the date there)"))
    return _no_older_than_its_names(max(marks, default=None), survey)


def _marks(dependencies: list[Dependency]) -> Iterator[Era]:
    for dependency in dependencies:
        if applies(dependency) and (released := _released(dependency)):
            exact = bool(pinned(dependency.specifier) or named_series(dependency.specifier))
            yield Era(released + _IN_USE_AFTER, f"{dependency.where} ({dependency})", exact)


def _released(dependency: Dependency) -> date | None:
    version, name = lowest(dependency.specifier), framework_of(dependency.name)
    if version is None:
        return None
    if name in NAMES:
        found = find_releases(name, version.base_version)
        return found[-1].released if found and len(version.release) > 1 else None
    row = landmark(dependency.name, version)
    return row.released if row else None


def heyday(survey: Survey) -> Era | None:
    """A last resort: dates a project by when its Python, old packages and names were usual."""
    superseded = [
        Era(day, f"{d.where} ({name})", exact=False)
        for d in survey.listed
        for name in (d.name, *d.extras)
        if (day := packages().heyday.get(normalise(name)))
    ]
    stated = [
        *((d.specifier, d.where) for d in survey.listed if d.name == "python"),
        *(
            (s.specifier, s.where)
            for e in survey.sources
            for s in e.statements
            if s.subject == "python"
        ),
    ]
    eras = (
        Era(packages().python_heyday[version], f"{where} (Python {version})", exact=False)
        for specifier, where in stated
        if (version := named_series(specifier)) in packages().python_heyday
    )
    # A framework's own names choose its release, and that gives the date.
    gone = (
        Era(went.released - timedelta(days=1), str(bound), exact=False)
        for bound in _telling_bounds(survey)
        if (went := bound.history.went) and not framework_of(bound.history.package)
    )
    era = min([*superseded, *islice(eras, 1), *gone], default=None)
    return _no_older_than_its_names(era, survey)


def _no_older_than_its_names(era: Era | None, survey: Survey) -> Era | None:
    later = (
        Era(came.released + _IN_USE_AFTER, str(bound), exact=False)
        for bound in (_telling_bounds(survey) if era else ())
        if era and (came := bound.history.came) and came.released > era.day
    )
    return max(later, default=era)


def _telling_bounds(survey: Survey) -> Iterator[Bound]:
    """The bounds of the main scripts that agree with each other, and that no pin overrules."""
    held = {
        framework_of(each.name) or each.name
        for each in survey.listed
        if pinned(each.specifier) or named_series(each.specifier)
    }
    for package, bounds in bounds_of(survey.code.names).items():
        if (framework_of(package) or package) not in held:
            won = winners(bounds, releases(package), None)
            yield from (bound for bound in won if bound.use.need > Need.SIDE)
