"""tf.contrib.training.HParams: named settings, each of which keeps its type."""

import json
import numbers
import re

from cudakiln.frameworks.tensorflow.layer.contrib.missing import refusal
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, NoReturn  # noqa: F401

_CLAUSE = re.compile(
    r"(?P<name>[a-zA-Z][\w.]*)(\[\s*(?P<index>\d+)\s*\])?\s*=\s*"
    r"(\[(?P<items>[^\]]*)\]|(?P<value>[^,\[]*))($|,\s*)"
)


def _read(name, kind, text):
    # type: (str, type, str) -> Any
    try:
        if kind is not bool:
            return kind(text)
        if text in ("true", "True", "false", "False"):
            return text in ("true", "True")
        return bool(int(text))
    except ValueError:
        raise ValueError(
            "Could not parse hparam '%s' of type '%s' with value '%s'" % (name, kind.__name__, text)
        )


def parse_values(values, type_map, ignore_unknown=False):
    # type: (str, dict[str, type], bool) -> dict[str, Any]
    """Reads `a=1,b=[2,3],c[0]=4`. The last gives a dictionary by index."""
    found, position = {}, 0  # type: (dict[Any, Any], int)
    while position < len(values):
        clause = _CLAUSE.match(values, position)
        if not clause:
            raise ValueError("Malformed hyperparameter value: %s" % values[position:])
        position = clause.end()
        name, index, items, value = clause.group("name", "index", "items", "value")
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError("Unknown hyperparameter type for %s" % name)
        if items is None:
            value = _read(name, type_map[name], value)
        elif index is None:
            value = [_read(name, type_map[name], each) for each in re.split("[ ,]", items) if each]
        else:
            raise ValueError("Assignment of a list to a list index.")
        place, key = (found, name) if index is None else (found.setdefault(name, {}), int(index))
        if not isinstance(place, dict) or key in place:
            raise ValueError("Multiple assignments to variable '%s' in %s" % (name, values))
        place[key] = value
    return found


def _as_kind(name, kind, value):
    # type: (str, Any, Any) -> Any
    """Widens an integer to a float, and refuses what would lose or change its meaning."""
    if kind is type(None) or kind is type(value):
        return value
    is_number = issubclass(kind, numbers.Number)
    if (
        (issubclass(kind, (str, bytes)) and not isinstance(value, (str, bytes)))
        or issubclass(kind, bool) != isinstance(value, bool)
        or (issubclass(kind, numbers.Integral) and not isinstance(value, numbers.Integral))
        or (is_number and not isinstance(value, numbers.Number))
    ):
        raise ValueError(
            "Could not cast hparam '%s' of type '%s' from value %r" % (name, kind, value)
        )
    return value if isinstance(value, kind) and not is_number else kind(value)


class HParams(object):
    def __init__(self, hparam_def=None, model_structure=None, **kwargs):
        # type: (Any, Any, **Any) -> None
        if hparam_def:
            raise refusal("tensorflow.contrib.training.HParamDef")
        # For each name, its type and whether it is a list.
        self._hparam_types = {}  # type: dict[str, tuple[type, bool]]
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name, value):
        # type: (str, Any) -> None
        if getattr(self, name, None) is not None:
            raise ValueError("Hyperparameter name is reserved: %s" % name)
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError("Multi-valued hyperparameters cannot be empty: %s" % name)
        self._hparam_types[name] = (type(value[0] if is_list else value), is_list)
        setattr(self, name, value)

    def set_hparam(self, name, value):
        # type: (str, Any) -> None
        kind, is_list = self._hparam_types[name]
        if is_list != isinstance(value, list):
            what = "pass a list for multi" if is_list else "not pass a list for single"
            raise ValueError("Must %s-valued parameter: %s" % (what, name))
        if is_list:
            setattr(self, name, [_as_kind(name, kind, each) for each in value])
        else:
            setattr(self, name, _as_kind(name, kind, value))

    def del_hparam(self, name):
        # type: (str) -> None
        if hasattr(self, name):
            delattr(self, name)
            del self._hparam_types[name]

    def override_from_dict(self, values_dict):
        # type: (dict[str, Any]) -> HParams
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def set_from_map(self, values_map):
        # type: (dict[str, Any]) -> HParams
        return self.override_from_dict(values_map)

    def parse(self, values):
        # type: (str) -> HParams
        kinds = {name: kind for name, (kind, _) in self._hparam_types.items()}
        return self.override_from_dict(parse_values(values, kinds))

    def parse_json(self, values_json):
        # type: (str) -> HParams
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent=None, separators=None, sort_keys=False):
        # type: (int | None, tuple[str, str] | None, bool) -> str
        def without_functions(value):
            # type: (Any) -> Any
            if isinstance(value, dict):
                return {k: without_functions(v) for k, v in value.items() if not callable(v)}
            if isinstance(value, list):
                return [without_functions(each) for each in value if not callable(each)]
            return value

        plain = without_functions(self.values())
        return json.dumps(plain, indent=indent, separators=separators, sort_keys=sort_keys)

    def to_proto(self, export_scope=None):
        # type: (str | None) -> NoReturn
        raise refusal("tensorflow.contrib.training.HParamDef")

    def set_model_structure(self, model_structure):
        # type: (Any) -> None
        self._model_structure = model_structure

    def get_model_structure(self):
        # type: () -> Any
        return self._model_structure

    def values(self):
        # type: () -> dict[str, Any]
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key, default=None):
        # type: (str, Any) -> Any
        return getattr(self, key) if key in self else default

    def __contains__(self, key):
        # type: (str) -> bool
        return key in self._hparam_types

    def __str__(self):
        # type: () -> str
        return str(sorted(self.values().items()))

    def __repr__(self):
        # type: () -> str
        return "%s(%s)" % (type(self).__name__, self)
