"""Wraps a framework's functions, in a way that the compatibility layer does not notice."""

import functools
import os
import sys
from types import FunctionType

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

_originals = {}  # type: dict[int, tuple[Any, Any]]  # each wrapper is kept, so its id is its own


class Call(object):
    """The wrapped function. Calling this calls that, as if from the code that called the wrapper.

    The layer gives a function its old meaning or its new by the globals of the calling frame.
    """

    def __init__(self, function, scope):
        # type: (Callable[..., Any], dict[str, Any]) -> None
        self.function, self.scope = function, scope

    def __call__(self, *arguments, **options):
        # type: (*Any, **Any) -> Any
        return FunctionType(_call.__code__, self.scope)(self.function, arguments, options)

    @property
    def module(self):
        # type: () -> str
        """The name of the caller's module."""
        return str(self.scope.get("__name__"))


def _call(function, arguments, options):
    # type: (Callable[..., Any], Any, Any) -> Any
    return function(*arguments, **options)


def wrap(owner, name, hook):
    # type: (Any, str, Callable[..., Any]) -> None
    """Has `hook` run in place of a function or method, if this release has it.

    It gets a `Call`, and then the arguments.
    """
    real = getattr(owner, name, None)
    if real is None:
        return

    def hooked(*arguments, **options):
        # type: (*Any, **Any) -> Any
        return hook(Call(real, sys._getframe(1).f_globals), *arguments, **options)

    kept = [each for each in functools.WRAPPER_ASSIGNMENTS if getattr(real, each, None)]
    functools.update_wrapper(hooked, real, kept, ())
    _originals[id(hooked)] = hooked, real
    setattr(owner, name, hooked)


def original(function):
    # type: (Any) -> Any
    """What a wrapper of `wrap` stands for. Anything else is returned as it is."""
    return _originals.get(id(function), (None, function))[1]


def bound(defaults, arguments, options):
    # type: (Any, Any, dict[str, Any]) -> list[Any]
    """The values that a call gives its first parameters. `defaults` has their (name, value)."""
    rest = defaults[len(arguments) :]
    return list(arguments[: len(defaults)]) + [options.get(name, value) for name, value in rest]


def place():
    # type: () -> str
    """The line of the project's code that is running, as FILE:LINE."""
    frame = sys._getframe(1)  # type: Any
    while frame and (frame.f_code is _call.__code__ or not is_old(frame.f_globals)):
        frame = frame.f_back
    return "%s:%d" % (os.path.basename(frame.f_code.co_filename), frame.f_lineno) if frame else ""
