"""The module that version 1 code gets from `import tensorflow`.

It is `tf.compat.v1`, but for the names in sources.csv, and the arguments in arguments.csv. A name
is looked up in its module's rows in order, then in the sources of the module above, and under
`tensorflow.python` last in the installed module. Nothing is imported before old code asks for it.

A row's `names` are `name` or `name=new_name`, or `*` for all that the source has. Its source is
`tf.x` in this view, `v1.x` in tf.compat.v1, `keras.x` in the inside of the installed Keras 2, `.x`
in this folder, `missing` for what raises NotRestored, or else a module by its own name.
"""

import csv
import importlib
import os
from types import ModuleType

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import View

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_HERE = __name__.rpartition(".")[0]
_INSIDE = "tensorflow.python"
_ABSENT = object()


def make(written_for):
    # type: (tuple[int, ...]) -> Any
    real = importlib.import_module("tensorflow")
    real.compat.v1.disable_v2_behavior()
    sources = _Sources(written_for)
    tf = sources.view  # type: Any
    version = ".".join(map(str, written_for))
    vars(tf).update(__version__=version, VERSION=version, __file__=real.__file__)
    vars(tf).update(__path__=real.__path__, __doc__=real.__doc__)
    tf.version.VERSION = version
    tf.compat.v1, tf.compat.v2 = tf, real.compat.v2
    _open(".checkpoints").install()
    if written_for < (1,):
        _open(".version0").install()
    return tf


def rows_for(table, written_for):
    # type: (str, tuple[int, ...]) -> list[dict[str, str]]
    """The rows of a table in this folder whose span takes in the release."""

    def holds(span):
        # type: (str) -> bool
        ends = span.split("-")
        low, high = (tuple(int(x) for x in end.split(".") if x) for end in (ends[0], ends[-1]))
        return low <= written_for and written_for[: len(high)] <= high

    with open(os.path.join(os.path.dirname(__file__), table + ".csv")) as lines:
        return [row for row in csv.DictReader(lines) if holds(row["written_for"])]


def keras_package():
    # type: () -> str
    """Where the installed Keras 2 keeps its modules, which has changed three times."""
    return str(_open("v1.keras.layers.Layer").__module__.partition(".engine.")[0])


class _Sources(object):
    def __init__(self, written_for):
        # type: (tuple[int, ...]) -> None
        self.rows = {}  # type: dict[str, list[tuple[str, dict[str, str]]]]
        for row in rows_for("sources", written_for):
            names = {each.split("=")[0]: each.split("=")[-1] for each in row["names"].split()}
            for module in row["modules"].split():
                path = module.replace("tf", "tensorflow", 1)
                self.rows.setdefault(path, []).append((row["source"], names))
        changed = rows_for("arguments", written_for)
        self.arguments = {"tensorflow." + row["function"]: row for row in changed}
        self.view = _Part("tensorflow", self, ["v1"])

    def inside(self, path):
        # type: (str) -> set[str]
        """The modules in this one that have rows, or hold some that do."""
        below = (each[len(path) + 1 :] for each in self.rows if each.startswith(path + "."))
        return {each.partition(".")[0] for each in below}

    def open(self, source):
        # type: (str) -> Any
        top, _, rest = source.partition(".")
        return _walk(self.view, rest) if top == "tf" else _open(source)


class _Part(View):
    """The view, or a module in it."""

    def __init__(self, name, sources, inherited):
        # type: (str, _Sources, list[str]) -> None
        ModuleType.__init__(self, name)
        rows = sources.rows.get(name, []) + [(each, {"*": "*"}) for each in inherited]
        vars(self).update(_sources=sources, _rows=rows, _inside=sources.inside(name))

    def __getattr__(self, name):
        # type: (str) -> Any
        if name == "__all__":
            return [each for each in dir(self) if each[0] != "_" and hasattr(self, each)]
        path = "%s.%s" % (self.__name__, name)
        if path == "tensorflow.contrib":
            found = _open(".contrib").make(self)
        else:
            found = self._find(name, path)
        if found is _ABSENT:
            raise AttributeError("module %r has no attribute %r" % (self.__name__, name))
        if path in self._sources.arguments:
            found = _open(".arguments").as_before(found, self._sources.arguments[path])
        vars(self)[name] = found
        return found

    def _find(self, name, path):
        # type: (str, str) -> Any
        whole = ["%s.%s" % (source, name) for source, names in self._rows if "*" in names]
        if name in self._inside:
            return _Part(path, self._sources, whole)
        for source, names in self._rows:
            if source == "missing" and name in names:
                return _open(".contrib.missing").Missing(path)
            if name in names or "*" in names:
                found = self._sources.open("%s.%s" % (source, names.get(name, name)))
                if isinstance(found, ModuleType) and name not in names:
                    return _Part(path, self._sources, whole)
                if found is not _ABSENT:
                    return found
        return _open(path) if path.startswith(_INSIDE) else _ABSENT

    def __setattr__(self, name, value):
        # type: (str, Any) -> None
        """Old code that patches an inner module means the framework to see it."""
        vars(self)[name] = value
        if self.__name__.startswith(_INSIDE + "."):
            installed = _open(self.__name__)
            if installed is not _ABSENT:
                setattr(installed, name, value)

    def __dir__(self):
        # type: () -> list[str]
        found = set(vars(self)) | self._inside
        for source, names in self._rows:
            found.update(dir(self._sources.open(source)) if "*" in names else (), names)
        if self.__name__.startswith(_INSIDE):
            found.update(dir(_open(self.__name__)))
        if self.__name__ == "tensorflow":
            found.add("contrib")
        return sorted(found - {"*"})


def _open(source):
    # type: (str) -> Any
    top, _, rest = source.partition(".")
    if top == "v1":
        return _walk(importlib.import_module("tensorflow").compat.v1, rest)
    return _walk(importlib.import_module(keras_package() if top == "keras" else top or _HERE), rest)


def _walk(found, path):
    # type: (Any, str) -> Any
    for name in path.split(".") if path else ():
        if found is not _ABSENT:
            found = _child(found, name)
    return found


def _child(module, name):
    # type: (Any, str) -> Any
    if isinstance(module, _Part):
        return getattr(module, name, _ABSENT)
    # In tensorflow.python, such names as `summary` hide the packages that are called so.
    is_hidden = getattr(module, "__name__", "") == _INSIDE
    found = _ABSENT if is_hidden else getattr(module, name, _ABSENT)
    if found is not _ABSENT or name.startswith("__"):
        return found
    if hasattr(module, "__path__"):
        path = "%s.%s" % (module.__name__, name)
        try:
            return importlib.import_module(path)
        except ImportError as error:
            if not (path + ".").startswith("%s." % error.name):
                raise
        except AttributeError as error:  # which would read as if there were no such name
            raise ImportError("%s failed: %s" % (path, error))
    return getattr(module, name, _ABSENT)
