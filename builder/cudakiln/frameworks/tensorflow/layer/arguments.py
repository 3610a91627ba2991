"""Arguments that have since moved, been renamed or got another default, from arguments.csv.

A row's `arguments` are the old release's in order, as `name` or `name=new_name`. Its `defaults`
are `name=literal`. The rows come from comparing the signatures of every release from 0.12 to 1.15
with those of 2.4.4 and 2.16.2.
"""

import ast
import functools

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import restore

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def as_before(function, row):
    # type: (Any, dict[str, str]) -> Any
    old = [each.split("=")[0] for each in row["arguments"].split()]
    renamed = dict(each.split("=") for each in row["arguments"].split() if "=" in each)
    pairs = (each.split("=") for each in row["defaults"].split())
    defaults = {name: ast.literal_eval(value) for name, value in pairs}

    def by_name(arguments, options):
        # type: (tuple[Any, ...], dict[str, Any]) -> dict[str, Any]
        if len(arguments) > len(old):
            counts = function.__name__, len(old), len(arguments)
            raise TypeError("%s() takes at most %d arguments (%d given)" % counts)
        for name in old[: len(arguments)]:
            if name in options:
                raise TypeError("%s() got multiple values for %r" % (function.__name__, name))
        given = dict(defaults, **dict(zip(old, arguments), **options))
        return {renamed.get(name, name): value for name, value in given.items()}

    if isinstance(function, type):  # the class must stay the one that the framework tests for

        @restore(function, "__init__")
        def initialise(new, self, *arguments, **options):
            # type: (Callable[..., Any], Any, *Any, **Any) -> None
            new(self, **by_name(arguments, options))

        return function

    @functools.wraps(function)
    def call(*arguments, **options):
        # type: (*Any, **Any) -> Any
        return function(**by_name(arguments, options))

    return call
