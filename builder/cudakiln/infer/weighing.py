"""Finds the most likely stack for a project whose files may contradict each other.

Statements are taken one at a time, in order of trust; `Case._read` holds the order. One is accepted
if some stack meets it and all that were accepted before it. Otherwise it is overruled, and
conflicts.py may warn of it. So weak evidence, such as a README, settles only what stronger
evidence, such as a pin, has left open.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date

from packaging.specifiers import SpecifierSet

from cudakiln.infer import names
from cudakiln.infer import statements as said
from cudakiln.infer.detect import Sighting, packages_of
from cudakiln.infer.evidence import Statement
from cudakiln.infer.notes import Where
from cudakiln.infer.readers.imports import Need
from cudakiln.infer.search import Demands, Solution, search
from cudakiln.infer.survey import Survey
from cudakiln.infer.tables import signs
from cudakiln.infer.versions import lowest, within
from cudakiln.model.plan import Plan

_PLATFORM = ("cuda", "python", "cudnn")
_HEAD_START = 1.5  # overruled statements that the GPU package's pin may cost, and still win


@dataclass
class Reading:
    """One interpretation of a project: the demands accepted so far, and their best stack."""

    demands: Demands
    solution: Solution
    asked: Mapping[str, list[Statement]]  # what the dependency files say of each framework
    overruled: list[Statement] = field(default_factory=list)
    left_out: list[Sighting] = field(default_factory=list)

    def attempt(self, demands: Demands) -> bool:
        solution = search(demands)
        if solution:
            self.demands, self.solution = demands, solution
        return solution is not None

    def take(self, statements: Iterable[Statement]) -> None:
        """Accepts each statement if a stack meets it and the earlier ones, else overrules it."""
        refused = {(each.subject, each.specifier) for each in self.overruled}
        taken = set(map(_gist, self.demands.statements))
        for statement in statements:
            subject = statement.subject
            if subject not in (*_PLATFORM, *self.demands.frameworks) or _gist(statement) in taken:
                continue
            more = replace(self.demands, statements=(*self.demands.statements, statement))
            if self.solution.meets(statement):
                self.demands = more
            elif (
                (subject, statement.specifier) in refused
                or (self.demands.settles(subject) and not statement.variant)
                or not self.attempt(more)
            ):
                refused.add((subject, statement.specifier))
                self.overruled.append(statement)
                self._stay_near(statement)
                continue
            taken.add(_gist(statement))

    def _stay_near(self, statement: Statement) -> None:
        """Steers towards the nearest version that can be had, after a statement is overruled."""
        name, version = statement.subject, lowest(statement.specifier)
        if version and name in ("python", "cuda") and not statement.hint:
            same_major = replace(statement, specifier=within(str(version.major)), hint=True)
            if not self.demands.of(name):
                self.attempt(
                    replace(self.demands, statements=(*self.demands.statements, same_major))
                )
        elif version and not self.demands.of(name) and statement in self.asked.get(name, ()):
            near = {name: str(version), **self.demands.near}
            self.attempt(replace(self.demands, near=near))
            # Nothing of less weight may push it further.
            nearest = SpecifierSet(f"=={self.solution.value(name)}")
            self.take([replace(statement, specifier=nearest, hint=True)])

    def add(self, sighting: Sighting) -> None:
        """Adds a further framework to the stack, or to `left_out` where it does not fit.

        It is tried as asked, then within its major version. A front end, a library, or any
        framework in a search for a GPU's sake is then tried at any version.
        """
        name, row = sighting.name, signs()[sighting.name]
        wider = replace(self.demands, frameworks=(*self.demands.frameworks, name))
        asked = self.asked[name][:1]
        start = next(filter(None, (lowest(each.specifier) for each in asked)), None)
        options = [asked]
        if start:
            options.append([replace(asked[0], specifier=within(str(start.major)), hint=True)])
        if row.rides_on or row.library or self.demands.accepts:
            options.append([])
        for option in options:
            near = {**wider.near, name: str(start)} if start and option is not asked else wider.near
            if self.attempt(replace(wider, statements=(*wider.statements, *option), near=near)):
                self.overruled += asked if option is not asked else []
                self.take(self.asked[name][1:])
                return
        self.left_out.append(sighting)


def _names_a_line(statement: Statement, listed: list[Statement]) -> bool:
    """Whether it is a README's "2.0" beside a list's >=2.0, and so means all of version 2."""
    start = lowest(statement.specifier)
    is_first = start is not None and len(start.release) == 2 and start.minor == 0
    return is_first and any(lowest(each.specifier) == start for each in listed)


def _gist(statement: Statement) -> Statement:
    """What is left of a statement that a file repeats, as each line of a conda export does."""
    return replace(statement, where=Where(statement.where.file), text="")


@dataclass(frozen=True)
class Case:
    """A project's evidence, ready to be weighed."""

    survey: Survey
    sightings: list[Sighting]
    asked: Mapping[str, list[Statement]]
    day: date | None
    compiles_cuda: Where | None
    auxiliary: Sighting | None  # it is not among `sightings`

    def weigh(
        self, accepts: Callable[[Plan], bool] | None = None, near: Mapping[str, str] | None = None
    ) -> Reading | None:
        """The best reading of the evidence, or None if the primary framework has no usable stack.

        Where the primary framework is pinned twice, the pin that contradicts the least wins.
        `accepts` and `near` are as in `Demands`.
        """
        primary = self.sightings[0].name
        demands = Demands((primary,), day=self.day, near=near or {}, accepts=accepts)
        start = search(demands)
        if start is None:
            return None
        pins = self.asked[primary]
        readings = [self._read(Reading(demands, start, self.asked), pins)]
        for rival in [pin for pin in pins[1:3] if pin in readings[0].overruled]:
            # A README's later versions are for other cases, however often it repeats them.
            if rival.where.file == pins[0].where.file and self.survey.declared.dependencies:
                order = [rival, *(pin for pin in pins if pin != rival)]
                readings.append(self._read(Reading(demands, start, self.asked), order))
        return min(
            readings,
            key=lambda each: len(each.overruled) + (each is not readings[0]) * _HEAD_START,
        )

    def _read(self, reading: Reading, pins: list[Statement]) -> Reading:
        survey, (primary, *others) = self.survey, self.sightings
        described = survey.described.dependencies
        platform = (
            said.platform_statements(survey.listed, primary.name) + survey.declared.statements
        )
        if not packages_of(primary.name, survey.declared.dependencies):
            reading.take(self._floors(reading))
        reading.take(pins)
        reading.take(each for each in platform if each.subject != "cudnn" and not each.hint)
        reading.take(self.companions(primary.name))
        if self.compiles_cuda:
            reading.attempt(replace(reading.demands, nvcc=True))
        for sighting in others:
            reading.add(sighting)
            reading.take(self.companions(sighting.name))
        reading.take(each for each in platform if each.subject != "cudnn" and each.hint)
        for sighting in self.sightings:
            stated = said.version_statements(sighting.name, described, survey.notes)
            reading.take(s for s in stated if not _names_a_line(s, self.asked[sighting.name]))
        reading.take(said.code_statements(survey, self.day))
        told = [
            *survey.configured.statements,
            *said.platform_statements(described, primary.name),
            *survey.described.statements,
        ]
        reading.take(
            each for each in told + survey.code.found.statements if each.subject != "cudnn"
        )
        reading.take(said.wheel_statements(survey.listed))
        reading.take(names.python_statements(survey.code.names, self.day))
        if self.auxiliary:
            reading.take(said.python_statements(self.asked[self.auxiliary.name]))
        reading.take(said.or_later(each) for each in platform + told if each.subject == "cudnn")
        return reading

    def _floors(self, start: Reading) -> list[Statement]:
        """The releases before which the main scripts cannot run.

        They outrank a README, which is often older than the code. A cap does not: the name that
        has gone may stand in a function that nothing calls.
        """
        code, trial = self.survey.code, Reading(start.demands, start.solution, {})
        stated = said.code_statements(self.survey, self.day)
        trial.take(each for each in stated if code.files.get(each.where.file) is Need.MAIN)
        return [each for each in trial.demands.statements if lowest(each.specifier)]

    def companions(self, name: str) -> list[Statement]:
        return [s for d in self.survey.listed if (s := said.companion_statement(name, d))]
