"""Which changes lie between the two releases, and how old code is given the old side of one.

PyTorch knows its functions by identity: TorchScript, `__torch_function__` and pickle all look them
up in tables. So nothing is replaced. A descriptor gives the old function to old code that looks
the name up, and the framework's own to everybody else.

Each decorated function gets, as its first argument, what old code would have got without it.
"""

import functools
import importlib
import re
import sys
from types import MethodType

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old
from cudakiln.guest.layer.patching import own_class

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

MARK = "_cudakiln_old"  # in the __dict__ of an object that old code made

torch = importlib.import_module("torch")  # type: Any
installed = tuple(map(int, re.findall(r"\d+", torch.__version__)[:3]))
_written_for = []  # type: list[int]
_frame = sys._getframe


def set_written_for(release):
    # type: (Any) -> None
    _written_for[:] = release


def before(*release):
    # type: (*int) -> bool
    """Whether the code was written before this release."""
    return tuple(_written_for) < release


def changed(*release):
    # type: (*int) -> bool
    """Whether what this release changed is new to the code, and is installed."""
    return before(*release) and release <= installed


def give(owner, **names):
    # type: (Any, **Any) -> None
    """Gives old code these values, as attributes of a module, or of a class and its instances."""
    for name, value in names.items():
        if isinstance(owner, type):
            setattr(owner, name, _Attribute(name, _inherited(owner, name), value))
        else:
            setattr(own_class(owner), name, _ModuleName(name, value))


def function(module, *names):
    # type: (Any, *str) -> Callable[[Any], Any]
    """A decorator: old code gets this in place of those of the module's functions that exist."""

    def decorate(old):
        # type: (Any) -> Any
        for name in (each for each in names if each in vars(module)):
            known = vars(type(module)).get(name)
            wrapper = _wrap(old, known.old if known else vars(module)[name])
            wrapper.original = vars(module)[name]
            _make_picklable(wrapper, module.__name__ + "." + name)
            give(module, **{name: wrapper})
        return old

    return decorate


def method(kind, *names):
    # type: (Any, *str) -> Callable[[Any], Any]
    """A decorator: old code gets this in place of those of the class's methods that exist."""
    return _methods(_Attribute, kind, names)


def operation(*names):
    # type: (*str) -> Callable[[Any], Any]
    """A decorator for what is both a function of `torch` and a method of tensors."""
    return lambda old: function(torch, *names)(method(torch.Tensor, *names)(old))


def marked_method(kind, *names):
    # type: (Any, *str) -> Callable[[Any], Any]
    """A decorator: objects that old code made have this method, whoever calls it."""
    return _methods(_MarkedMethod, kind, names)


def mark_instances(*kinds):
    # type: (*type) -> None
    for kind in kinds:
        method(next(each for each in kind.__mro__ if "__init__" in vars(each)), "__init__")(_mark)


def _mark(new, self, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> None
    vars(self)[MARK] = True
    new(self, *arguments, **options)


def _methods(switch, kind, names):
    # type: (Any, Any, tuple[str, ...]) -> Callable[[Any], Any]
    def decorate(old):
        # type: (Any) -> Any
        for name in names:
            found = _inherited(kind, name)
            if type(found) is switch:
                setattr(kind, name, switch(name, found.new, _wrap(old, found.old)))
            elif found is not None:
                setattr(kind, name, switch(name, found, _wrap(old, getattr(kind, name))))
        return old

    return decorate


def _inherited(kind, name):
    # type: (Any, str) -> Any
    return next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None)


def _wrap(old, new):
    # type: (Any, Any) -> Any
    def wrapper(*arguments, **options):
        # type: (*Any, **Any) -> Any
        return old(new, *arguments, **options)

    return functools.update_wrapper(wrapper, new, updated=())


def _make_picklable(wrapper, dotted):
    # type: (Any, str) -> None
    """A model may hold a function, which pickle finds again by its module and name."""
    wrapper.__module__, wrapper.__qualname__ = __name__, dotted.replace(".", "_")
    globals()[wrapper.__qualname__] = wrapper


class _ModuleName(object):
    def __init__(self, name, old):
        # type: (str, Any) -> None
        self.name, self.old = name, old

    def __get__(self, module, kind=None):
        # type: (Any, Any) -> Any
        if module is None or is_old(_frame(1).f_globals):
            return self.old
        try:
            return module.__dict__[self.name]
        except KeyError:
            raise AttributeError("module %r has no attribute %r" % (module.__name__, self.name))

    def __set__(self, module, value):
        # type: (Any, Any) -> None
        module.__dict__[self.name] = value
        if is_old(_frame(1).f_globals):  # a project that patches PyTorch gets its own patch
            self.old = value


class _Attribute(object):
    def __init__(self, name, new, old):
        # type: (str, Any, Any) -> None
        self.name, self.new, self.old = name, new, old

    def __get__(self, instance, kind=None):
        # type: (Any, Any) -> Any
        if is_old(_frame(1).f_globals):
            return self.old.__get__(instance, kind)
        if self.new is None:
            raise AttributeError("%r object has no attribute %r" % (kind.__name__, self.name))
        return self.new.__get__(instance, kind)


class _MarkedMethod(_Attribute):
    def __get__(self, instance, kind=None):
        # type: (Any, Any) -> Any
        scope = _frame(1).f_globals
        if instance is None:  # as in Base.step(self)
            return self.old if is_old(scope) else self.new.__get__(None, kind)
        if MARK in vars(instance) and not scope.get("__name__", "").startswith("torch.jit"):
            return MethodType(self.old, instance)
        return self.new.__get__(instance, kind)
