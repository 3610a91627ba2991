"""A framework's compatibility layer, as the host knows it: the folder `layer/`.

routes.csv  on which `releases` it restores which `written_for`, and what it `gives` there
needs.csv   what the image then needs: the framework's needs.csv, with a `written_for` column
names.csv   for `init`, whether a name that the installed release lacks is `given`, and else the
            `advice`. The longest row that starts the name counts
proofs/     programs that `verify` runs: NAME.py, and in NAME.out what the real old release printed.
            Each starts with the releases that it is right for, as `# written_for: 1.0-1.2`

The rest is code that runs in the image. guest/layer/ starts it.
"""

from pathlib import Path

from cudakiln.frameworks.lookup import find_releases
from cudakiln.frameworks.model import Release
from cudakiln.frameworks.registry import framework
from cudakiln.model.plan import Choice, Plan
from cudakiln.model.versions import Span
from cudakiln.tables import Row


def layer_folder(name: str) -> Path:
    return framework(name).folder / "layer"


def expected_releases(plan: Plan) -> dict[str, Release]:
    """The releases that the code was written for. Of a series, it is the last."""
    return {name: find_releases(name, version)[0] for name, version in plan.written_for.items()}


def layer_rows(table: str, choice: Choice, plan: Plan) -> list[Row]:
    """The rows of a layer's table that hold for the installed release and the expected one."""
    expected = expected_releases(plan).get(choice.name)
    if expected is None:
        return []
    rows = framework(choice.name).rows(f"layer/{table}", choice.version, None)
    return [row for row in rows if expected.version in Span.parse(row["written_for"])]


def layered(plan: Plan) -> list[Choice]:
    """The frameworks that get their layer."""
    return [choice for choice in plan.frameworks if layer_rows("routes", choice, plan)]


def is_written_for(program: Path, version: str) -> bool:
    """Whether the release is among those that the program's first line names."""
    first = program.read_text(encoding="utf-8").partition("\n")[0]
    return version in Span.parse(first.removeprefix("# written_for: "))
