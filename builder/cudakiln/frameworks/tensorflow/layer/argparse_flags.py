"""Flags and tf.app.run before 1.5, which stood on argparse and not on Abseil.

Unknown flags pass, a default may have any type, a flag may be cut short, any name can be set,
and `FLAGS.__flags` holds plain values.
"""

import argparse
import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable, Iterable  # noqa: F401

parser = argparse.ArgumentParser()


class FlagValues(object):
    """Old code reads its state from `__dict__`, under these very keys."""

    def __init__(self):
        # type: () -> None
        vars(self).update({"__flags": {}, "__parsed": False, "__required_flags": set()})

    def _parse_flags(self, args=None):
        # type: (list[str] | None) -> list[str]
        known, rest = parser.parse_known_args(args)
        state = vars(self)
        state["__flags"].update(vars(known))
        state["__parsed"] = True
        for name in state["__required_flags"]:
            _require(name, state["__flags"].get(name))
        return rest

    def __getattr__(self, name):
        # type: (str) -> Any
        is_made = "__flags" in vars(self)  # it is not, while it is being copied
        if not is_made or name not in _values(self):
            raise AttributeError(name)
        return _values(self)[name]

    def __setattr__(self, name, value):
        # type: (str, Any) -> None
        _values(self)[name] = value


def _values(flags):
    # type: (FlagValues) -> Any
    if not vars(flags)["__parsed"]:
        flags._parse_flags()
    return vars(flags)["__flags"]


def _require(name, value):
    # type: (str, Any) -> None
    if value is None:
        raise AttributeError("Flag --%s must be specified." % name)


def _definer(kind):
    # type: (type) -> Callable[[str, Any, str], None]
    def define(flag_name, default_value, docstring):
        # type: (str, Any, str) -> None
        parser.add_argument("--" + flag_name, type=kind, default=default_value, help=docstring)

    return define


FLAGS = FlagValues()
DEFINE_string, DEFINE_integer, DEFINE_float = map(_definer, (str, int, float))


def DEFINE_boolean(flag_name, default_value, docstring):  # noqa: N802
    # type: (str, Any, str) -> None
    def is_true(text):
        # type: (str) -> bool
        return text.lower() in ("1", "t", "true")

    options = {"type": is_true, "default": default_value, "help": docstring}
    parser.add_argument("--" + flag_name, nargs="?", const=True, **options)
    parser.add_argument("--no" + flag_name, dest=flag_name.replace("-", "_"), action="store_false")


def mark_flags_as_required(flag_names):
    # type: (Iterable[str]) -> None
    vars(FLAGS)["__required_flags"].update(flag_names)


def mark_flag_as_required(flag_name):
    # type: (str) -> None
    mark_flags_as_required([flag_name])


def run(main=None, argv=None):
    # type: (Callable[..., Any] | None, list[str] | None) -> None
    rest = FLAGS._parse_flags(argv[1:] if argv else None)
    sys.exit((main or sys.modules["__main__"].main)(sys.argv[:1] + rest))
