"""A framework's compatibility layer, as the host knows it: the folder `layer/`.

Each row of its tables holds for some installed `releases` and some `written_for`.

routes.csv     where the layer is installed, and what it `gives` there
needs.csv      what the image then needs, as in the framework's needs.csv
names.csv      for `init`, whether a name that the installed release lacks is `given`, and else the
               `advice`. The longest row that starts the name counts
libraries.csv  a `package` that is old code `until` a later day than lock/old_packages.py assumes
proofs/        programs that `verify` runs: NAME.py, and in NAME.out what the real old release
               printed. Each starts with the releases that it is right for: `# written_for: 1.0-1.2`

The rest is code that runs in the image. guest/layer/ starts it.
"""

from functools import cache
from pathlib import Path

from cudakiln import guest
from cudakiln.frameworks.lookup import find_releases
from cudakiln.frameworks.model import Release
from cudakiln.frameworks.registry import framework
from cudakiln.model.plan import Choice, Plan
from cudakiln.model.versions import Span, numbers, series
from cudakiln.tables import Row, read_table

COMMON_FOLDER = Path(guest.__file__).with_name("layer")  # what every layer has


def layer_folder(name: str) -> Path:
    return framework(name).folder / "layer"


def expected_releases(plan: Plan) -> dict[str, Release]:
    """The releases that the code was written for. Of a series, it is the last."""
    return {name: find_releases(name, version)[0] for name, version in plan.written_for.items()}


def layer_rows(table: str, choice: Choice, plan: Plan) -> list[Row]:
    """The rows of a layer's table that hold for the installed release and the expected one."""
    expected = expected_releases(plan).get(choice.name)
    return _rows(table, choice, expected.version) if expected else []


def layered(plan: Plan) -> list[Choice]:
    """The frameworks that get their layer."""
    return [choice for choice in plan.frameworks if layer_rows("routes", choice, plan)]


def left_behind(own: Plan, other: Plan) -> dict[str, str]:
    """The `written_for` that `other` needs, for code whose stack is `own`."""
    expected = {choice.name: choice.version for choice in own.frameworks} | own.written_for
    return {
        choice.name: version
        for choice in other.frameworks
        if (version := expected.get(choice.name))
        and numbers(series(version)) < numbers(series(choice.version))
    }


def has_best_layers(own: Plan, other: Plan) -> bool:
    """Whether `other` can restore each release of `own` that a layer restores anywhere."""
    expected = left_behind(own, other)
    return all(
        _rows("routes", choice, version)
        for choice in other.frameworks
        if (version := expected.get(choice.name))
        and any(version in Span.parse(row["written_for"]) for row in routes_of(choice.name))
    )


@cache
def routes_of(name: str) -> list[Row]:
    return read_table(layer_folder(name) / "routes.csv")


class OldNames:
    """What a plan's layers say of the dotted names that its installed releases lack."""

    def __init__(self, plan: Plan) -> None:
        common = read_table(COMMON_FOLDER / "names.csv") if plan.written_for else []
        rows = [row for choice in layered(plan) for row in layer_rows("names", choice, plan)]
        self._rows = {row["name"]: row for row in (*common, *rows)}

    def gives(self, name: str) -> bool:
        row = self._row(name)
        return row is not None and row.get("given", "yes") == "yes"

    def refusal(self, name: str) -> tuple[str, str] | None:
        """The part of the name that a layer cannot give, and the way out."""
        row = self._row(name)
        return (row["name"], row["advice"]) if row and not self.gives(name) else None

    def _row(self, name: str) -> Row | None:
        while name and name not in self._rows:
            name = name.rpartition(".")[0]
        return self._rows.get(name)


def is_written_for(program: Path, version: str) -> bool:
    """Whether the release is among those that the program's first line names."""
    first = program.read_text(encoding="utf-8").partition("\n")[0]
    return version in Span.parse(first.removeprefix("# written_for: "))


def _rows(table: str, choice: Choice, expected: str) -> list[Row]:
    rows = framework(choice.name).rows(f"layer/{table}", choice.version, None)
    return [row for row in rows if expected in Span.parse(row["written_for"])]
