"""Hooks on `import`. Registering one imports nothing."""

import importlib
import sys
from types import ModuleType

from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

_waiting = {}  # type: dict[str, list[Callable[[Any], None]]]
_makers = {}  # type: dict[str, Callable[[], Any]]
_view_makers = {}  # type: dict[str, Callable[[], Any]]
_views = {}  # type: dict[str, Any]
_builtins = sys.modules.get("builtins") or sys.modules["__builtin__"]  # type: Any
_plain_import, _plain_import_module = _builtins.__import__, importlib.import_module
_DEFAULT_LEVEL = -1 if sys.version_info[0] == 2 else 0


def after_import(name, action):
    # type: (str, Callable[[Any], None]) -> None
    """Calls `action` with the module, once it has been imported and before its importer goes on."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        _waiting.setdefault(name, []).append(action)
        _listen()


def add_module(name, make):
    # type: (str, Callable[[], Any]) -> None
    """Makes `name` importable, as the module that `make` returns. Its parent must be a package.

    Anybody may import it, since a pickle that names it must load from anywhere.
    """
    _makers[name] = make
    _listen()


def add_view(name, make):
    # type: (str, Callable[[], Any]) -> None
    """Gives old code that imports this top-level name the module that `make` returns.

    `sys.modules` keeps the real one, on which a framework's own lazy imports rely. Dotted names
    are looked up in the view first.
    """
    _view_makers[name] = make
    _builtins.__import__ = _import
    importlib.import_module = _import_module


class View(ModuleType):
    """A module with names of its own, over another to which it leaves the rest."""

    def __init__(self, name, under, **names):
        # type: (str, Any, **Any) -> None
        ModuleType.__init__(self, name)
        self.__dict__.update(names, _under=under)

    def __getattr__(self, name):
        # type: (str) -> Any
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        return getattr(self._under, name)

    def __reduce__(self):
        # type: () -> Any
        return _in_view, (self.__name__,)  # cloudpickle sends a function's modules to its workers

    def __dir__(self):
        # type: () -> list[str]
        return sorted(set(self.__dict__).union(dir(self._under)))


def _import(name, globals=None, locals=None, fromlist=(), level=_DEFAULT_LEVEL):
    # type: (str, Any, Any, Any, int) -> Any
    top = name.partition(".")[0]
    # C code, such as pickle's, passes a list, and then reads the module from sys.modules.
    if top not in _view_makers or level > 0 or fromlist == [] or fromlist == ["__doc__"]:
        return _plain_import(name, globals, locals, fromlist, level)
    if not is_old(sys._getframe(1).f_globals):
        return _plain_import(name, globals, locals, fromlist, level)
    module = _in_view(name)
    for each in fromlist or ():
        if each != "*" and not hasattr(module, each):
            _plain_import(name, globals, locals, (each,), 0)  # it may be a submodule
    return module if fromlist else _views[top]


def _import_module(name, package=None):
    # type: (str, str | None) -> Any
    if name.partition(".")[0] in _view_makers and is_old(sys._getframe(1).f_globals):
        return _in_view(name)
    return _plain_import_module(name, package)


def _in_view(name):
    # type: (str) -> Any
    parent, _, last = name.rpartition(".")
    if not parent:
        if name not in _views:
            _views[name] = _view_makers[name]()
        return _views[name]
    above = _in_view(parent)
    found = getattr(above, last, None)
    if not isinstance(found, ModuleType):
        found = _plain_import_module(name)
        if isinstance(above, View) and not hasattr(above, last):
            setattr(above, last, found)
    return found


def _listen():
    # type: () -> None
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def _imported(name):
    # type: (str) -> None
    for action in _waiting.pop(name, ()):
        action(sys.modules[name])


class _Finder(object):
    def __init__(self):
        # type: () -> None
        self.busy = set()  # type: set[str]  # names that it has passed on to the other finders

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        if name in _makers:
            from importlib.machinery import ModuleSpec

            return ModuleSpec(name, _Loader(None), is_package=True)  # type: ignore[arg-type]
        if name not in _waiting or name in self.busy:
            return None
        self.busy.add(name)
        try:
            finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            spec = next(filter(None, (each.find_spec(name, path) for each in finders)), None)
        finally:
            self.busy.discard(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
        """Python 2's way of asking."""
        is_ours = name in _makers or (name in _waiting and name not in self.busy)
        return self if is_ours and sys.version_info[0] == 2 else None

    def load_module(self, name):
        # type: (str) -> Any
        if name in _makers:
            sys.modules[name] = _makers[name]()
        else:
            self.busy.add(name)
            try:
                _plain_import_module(name)
            finally:
                self.busy.discard(name)
        _imported(name)
        return sys.modules[name]


class _Loader(object):
    """Stands in for a module's own loader until it has run. With none, it makes the module."""

    def __init__(self, own):
        # type: (Any) -> None
        self.own = own

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(self.own, name)

    def create_module(self, spec):
        # type: (Any) -> Any
        return self.own.create_module(spec) if self.own else None

    def exec_module(self, module):
        # type: (Any) -> None
        name = module.__spec__.name
        if self.own:
            module.__loader__ = module.__spec__.loader = self.own
            self.own.exec_module(module)
        else:
            sys.modules[name] = _makers[name]()
        _imported(name)


_FINDER = _Finder()  # type: Any
