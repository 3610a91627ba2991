"""Changes to an imported framework that only old code sees."""

import functools
import importlib
import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


class NotRestored(RuntimeError):
    """Old code asked for something that the layer cannot give with its old meaning."""

    def __init__(self, change, way_out=""):
        # type: (str, str) -> None
        RuntimeError.__init__(self, change, way_out)

    def __str__(self):
        # type: () -> str
        return "%s, and cudakiln's compatibility layer cannot restore that. %s" % self.args


def restore(owner, name):
    # type: (Any, str) -> Callable[[Callable[..., Any]], Callable[..., Any]]
    """A decorator: where old code calls this function or method, the decorated one runs.

    It gets the framework's own as its first argument.
    """
    new = getattr(owner, name)

    def decorate(old):
        # type: (Callable[..., Any]) -> Callable[..., Any]
        def either(*arguments, **options):
            # type: (*Any, **Any) -> Any
            if is_old(sys._getframe(1).f_globals):
                return old(new, *arguments, **options)
            return new(*arguments, **options)

        kept = [each for each in functools.WRAPPER_ASSIGNMENTS if hasattr(new, each)]
        functools.update_wrapper(either, new, kept, ())
        setattr(owner, name, either)
        return old

    return decorate


def bring_back(module, names):
    # type: (Any, dict[str, Any]) -> None
    """Gives old code those of these names that the module has lost. Others still miss them."""
    lost = {name: value for name, value in names.items() if name not in vars(module)}
    if sys.version_info < (3, 5):  # a module's class cannot be changed
        vars(module).update(lost)
    else:
        for name, value in lost.items():
            setattr(own_class(module), name, _OldName(name, value))


def own_class(module):
    # type: (Any) -> Any
    """A class that this module alone has, to hold descriptors."""
    kind = type(module)
    if vars(kind).get("__module__") != __name__:
        members = {"__module__": __name__, "__reduce__": _by_import}  # cloudpickle goes by class
        module.__class__ = type(kind.__name__, (kind,), members)
    return type(module)


def _by_import(module):
    # type: (Any) -> Any
    return importlib.import_module, (module.__name__,)


class _OldName(object):
    """A descriptor, so that a module's other names cost no more than before."""

    def __init__(self, name, value):
        # type: (str, Any) -> None
        self.name, self.value = name, value

    def __get__(self, module, kind=None):
        # type: (Any, Any) -> Any
        if is_old(sys._getframe(1).f_globals):
            return self.value
        raise AttributeError(self.name)  # the module then answers as it would have
