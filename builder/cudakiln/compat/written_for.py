"""A recipe's `written_for`: what it may say, what a plan says of it, and its own stack."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from cudakiln.compat.request import Request, read_request
from cudakiln.compat.solver import backends_of
from cudakiln.errors import Problem, Unplannable
from cudakiln.frameworks import find_releases, framework, release_of
from cudakiln.frameworks.layers import expected_releases, layer_rows, routes_of
from cudakiln.frameworks.model import Release
from cudakiln.model.plan import Choice, Plan
from cudakiln.model.recipe import Recipe
from cudakiln.model.versions import Span, join, numbers, series


def read_written_for(recipe: Recipe) -> Request:
    """The releases that the code expects, read as those of `frameworks` are."""
    if not recipe.written_for:
        return Request()
    return read_request(Recipe(recipe.name, recipe.written_for))


def with_written_for(plan: Plan, request: Request) -> Plan:
    """The plan, with the releases that the code expects, and what it gets of each."""
    if not (request.wanted or request.problems):
        return plan
    problems = [
        replace(each, key=each.key.replace("frameworks", "written_for", 1))
        for each in request.problems
    ]
    versions = {each.name: (each.typed or "").partition("+")[0] for each in request.wanted}
    plan = replace(plan, written_for=versions)
    if problems := problems + list(_problems(plan)):
        raise Unplannable(problems)
    plan = replace(plan, written_for=versions | dict(_front_ends_of_that_time(plan)))
    reasons, warnings = [], []
    for choice in (each for each in plan.frameworks if each.name in plan.written_for):
        start = f"Written for {framework(choice.name).title} {plan.written_for[choice.name]}"
        if routes := layer_rows("routes", choice, plan):
            reasons.append(f"{start}: the compatibility layer gives {routes[0]['gives']}.")
        elif _is_own_line(choice, plan):
            reasons.append(f"{start}: that is installed, so only NumPy and Python need the layer.")
        else:
            warnings.append(f"{start}: {_no_route(choice)}")
    return replace(plan, reasons=(*plan.reasons, *reasons), warnings=(*plan.warnings, *warnings))


def day_written(request: Request) -> date | None:
    """When the last of the code's own releases came out. The Python of that day suits it best."""
    return max((each.releases[0].released for each in request.wanted), default=None)


def as_written(recipe: Recipe) -> Recipe:
    """The recipe with the releases of `written_for` installed, on a platform of their time."""
    frameworks = {**dict.fromkeys(recipe.frameworks), **recipe.written_for}
    return replace(
        recipe,
        frameworks=frameworks,
        written_for={},
        python=None,
        cuda=None,
        cudnn=None,
        base=None,
        as_of=None,
    )


def _problems(plan: Plan) -> Iterator[Problem]:
    for name, version in plan.written_for.items():
        key, title, choice = f"written_for.{name}", framework(name).title, plan.framework(name)
        if not version:
            message = f"`written_for` gives no version of {title}."
            yield Problem(key, message, "Write the release that the code expects.")
        elif choice is None:
            message = f"The code is written for {title}, which is not installed."
            yield Problem(key, message, f"Add {name} to `frameworks`.")
        elif numbers(version)[:2] > (*numbers(choice.version), 0)[:2]:
            message = f"The code is written for {title} {version}, and {choice.version} is older."
            yield Problem(key, message, "The release in `frameworks` is the one installed.")


def _front_ends_of_that_time(plan: Plan) -> Iterator[tuple[str, str]]:
    """What the code expects of a front end that the recipe does not date, such as Keras."""
    expected = expected_releases(plan)

    def suits(release: Release) -> bool:
        used = [each for each in backends_of(release) if each.framework in expected]
        return any(expected[each.framework].version in each.accepts for each in used)

    for choice in plan.frameworks:
        if choice.name not in expected and not suits(release_of(choice)):
            older = [r for r in find_releases(choice.name, None) if suits(r)]
            day = max(release.released for release in expected.values())
            if then := min(older, key=lambda r: abs(r.released - day), default=None):
                yield choice.name, then.version


def _is_own_line(choice: Choice, plan: Plan) -> bool:
    expected, parts = expected_releases(plan)[choice.name], framework(choice.name).line_parts
    return series(expected.version, parts) == series(choice.version, parts)


def _no_route(choice: Choice) -> str:
    routes = [
        f"{Span.parse(row['written_for'])} on {Span.parse(row['releases'])}"
        for row in routes_of(choice.name)
    ]
    covered = f" It covers {join(routes)}." if routes else ""
    return (
        f"no compatibility layer restores that on {choice.version}, so the code gets the new "
        f"interface and meanings.{covered}"
    )
