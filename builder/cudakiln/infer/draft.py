"""A recipe's text, with the source of each line in a comment."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cudakiln.infer.notes import plain

_NEEDS_NO_QUOTES = re.compile(
    r"[A-Za-z][\w.+=<>!~*,\[\]-]*|\./[\w./-]+|\d+(?:[.-]\d+){2}[\w.]*", re.ASCII
)
_YAML_WORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
_COMMENT_COLUMN = 32


@dataclass(frozen=True)
class Inference:
    """One value of the recipe, and where it came from."""

    key: str
    value: str
    source: str


@dataclass
class Draft:
    heading: str
    inferred: list[Inference] = field(default_factory=list)
    _lines: list[str] = field(default_factory=list)

    def value(self, inference: Inference, indent: str = "") -> None:
        is_flag = inference.key == "nvcc" and not indent
        value = inference.value if is_flag else _scalar(inference.value)
        self._add(f"{indent}{_key(inference.key)}: {value}", inference.source)
        self.inferred.append(inference)

    def mapping(self, key: str, entries: list[Inference], *, qualified: bool = False) -> None:
        """With `qualified`, the entries go on record as KEY.NAME."""
        self._lines += [f"{key}:"] if entries else []
        for entry in entries:
            self.value(entry, "  ")
            if qualified:
                self.inferred[-1] = replace(entry, key=f"{key}.{entry.key}")

    def paths(self, key: str, entries: list[Inference]) -> None:
        """Adds a mapping whose values are each `{path: VALUE}`."""
        self._lines += [f"{key}:"] if entries else []
        for entry in entries:
            path = json.dumps(entry.value, ensure_ascii=False)
            self._add(f"  {entry.key}: {{path: {path}}}", entry.source)

    def sequence(self, key: str, entries: Iterable[tuple[str, object]]) -> None:
        """Adds a YAML list of (item, source) `entries`. An item given twice is written once."""
        sources: dict[str, object] = {}
        for item, source in entries:
            sources.setdefault(item, source)
        self._lines += [f"{key}:"] if sources else []
        for item, source in sources.items():
            self._add(f"  - {_scalar(item)}", str(source))

    def comments(self, heading: str, lines: Iterable[str]) -> None:
        if body := [f"#   {plain(line)[:200]}" for line in lines]:
            self._lines += [f"# {heading}", *body]

    @property
    def text(self) -> str:
        return "\n".join([f"# {plain(self.heading)}", *self._lines, ""])

    def _add(self, line: str, comment: str) -> None:
        self._lines.append(f"{line:<{_COMMENT_COLUMN - 2}}  # {plain(comment)[:200]}")


def _key(text: str) -> str:
    return json.dumps(text) if text.lower() in _YAML_WORDS else text


def _scalar(text: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(text) and text.lower() not in _YAML_WORDS:
        return text
    return json.dumps(text, ensure_ascii=False)  # YAML reads JSON's strings
