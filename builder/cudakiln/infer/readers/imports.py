"""The names that one Python source takes from other modules, and how much it needs each.

tree-sitter reads Python 2 and 3 alike, and goes on after an error, where `ast` would give up.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import tree_sitter_python
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from cudakiln.infer.notes import Where

_QUERY = """
[(import_statement) (import_from_statement)] @import
(attribute object: (identifier) @object)
[
  (assignment left: (identifier) @bound) (for_statement left: (identifier) @bound)
  (for_in_clause left: (identifier) @bound) (as_pattern_target (identifier) @bound)
  (pattern_list (identifier) @bound) (tuple_pattern (identifier) @bound)
  (parameters (identifier) @bound) (lambda_parameters (identifier) @bound)
  (default_parameter name: (identifier) @bound) (typed_parameter (identifier) @bound)
  (typed_default_parameter name: (identifier) @bound)
  (function_definition name: (identifier) @bound) (class_definition name: (identifier) @bound)
]
"""
# A condition that asks what is installed, and not what the user wants.
_PROBE = re.compile(
    r"version|hasattr|available|find_spec|installed|TYPE_CHECKING|platform|os\.name|\bPY_?[23]"
    r"|^(?:False|0)$|backend",
    re.IGNORECASE,
)
_GIVES_UP = re.compile(r"\braise\b|\bexit\(")


class Need(IntEnum):
    OPTIONAL = 0  # the code goes on without it
    SIDE = 1  # only a side script or a test needs it
    LATE = 2  # a main script may come to it, in a function or a branch
    MAIN = 3  # a main script cannot do without it


@dataclass(frozen=True)
class Use:
    name: str  # in full, as "numpy.random.rand"; that of a relative import begins with dots
    where: Where
    need: Need
    imported: bool  # by an import statement, and not read as an attribute

    @property
    def module(self) -> str:
        """The top-level module."""
        return self.name.partition(".")[0]


class Source:
    """The parsed lines of a file. A notebook's are scattered, so each comes with its number."""

    def __init__(self, file: str, lines: Sequence[tuple[int, str]]) -> None:
        self._file, self._lines = file, lines
        text = "\n".join(line for _, line in lines)
        self.root = Parser(grammar()).parse(text.encode(errors="replace")).root_node

    def place(self, node: Node) -> Where:
        return Where(self._file, self._lines[node.start_point.row][0])


@cache
def grammar() -> Language:
    return Language(tree_sitter_python.language())


@cache
def _query() -> Query:
    return Query(grammar(), _QUERY)


def read_uses(source: Source) -> list[Use]:
    """What a source uses, as if it were a main script."""
    found = QueryCursor(_query()).captures(source.root)
    uses = []
    aliases: dict[str, list[Use]] = {}
    for node in sorted(found.get("import", ()), key=lambda node: node.start_byte):
        where, (need, is_fallback) = source.place(node), need_at(node)
        for name, alias, meaning in _imported(node):
            uses.append(Use(name, where, Need.OPTIONAL if is_fallback else need, imported=True))
            if is_fallback and (module := uses[-1].module):  # it needs the package, in any release
                uses.append(Use(module, where, min(need, Need.LATE), imported=True))
            aliases.setdefault(alias, []).append(Use(meaning, where, need, imported=True))
    for node in found.get("bound", ()):  # scopes are not told apart, so a name may be anything
        aliases.pop(text_of(node), None)
    for node in sorted(found.get("object", ()), key=lambda node: node.start_byte):
        meanings = aliases.get(text_of(node), [])
        if len({each.name for each in meanings}) == 1 and (path := _attributes(node)):
            need, is_fallback = need_at(node)
            most = max(each.need for each in meanings)
            need = Need.OPTIONAL if is_fallback or need is Need.OPTIONAL else most
            dotted = ".".join([meanings[0].name, *path])
            uses.append(Use(dotted, source.place(node), need, imported=False))
    return uses


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def _imported(statement: Node) -> Iterator[tuple[str, str, str]]:
    """Each name that a statement imports, the variable that it sets, and that one's meaning."""
    module = re.sub(r"[\s\\]", "", text_of(statement.child_by_field_name("module_name")))
    items = statement.children_by_field_name("name")
    if module and not items:  # from MODULE import *
        yield module, "*", module
    for item in items:
        name = re.sub(r"[\s\\]", "", text_of(item.child_by_field_name("name") or item))
        alias = text_of(item.child_by_field_name("alias"))
        if module:
            full = f"{module}{'' if module.endswith('.') else '.'}{name}"
            yield full, alias or name, full
        else:
            top = name.partition(".")[0]
            yield name, alias or top, name if alias else top


def _attributes(node: Node) -> list[str]:
    """The attributes that are read in a row from a variable: `b` and `c`, in a.b.c()."""
    path = []
    while (parent := node.parent) and parent.type == "attribute":
        path.append(text_of(parent.child_by_field_name("attribute")))
        node = parent
    is_set = parent and parent.type == "assignment" and parent.child_by_field_name("left") == node
    return path[:-1] if is_set else path


def need_at(node: Node) -> tuple[Need, bool]:
    """How much a script needs what stands at `node`, and whether that is a second attempt."""
    need, is_fallback = Need.MAIN, False
    while parent := node.parent:
        if parent.type == "function_definition":
            need = min(need, Need.LATE)
        elif parent.type == "except_clause":
            is_fallback = True
        elif parent.type == "try_statement" and node.type != "except_clause":
            handlers = [child for child in parent.children if child.type == "except_clause"]
            if not all(_GIVES_UP.search(text_of(handler)) for handler in handlers):
                need = Need.OPTIONAL
        elif parent.type in ("if_statement", "elif_clause", "conditional_expression"):
            asked = text_of(parent.child_by_field_name("condition") or parent.named_child(1))
            if _PROBE.search(asked):
                need = Need.OPTIONAL
            elif "__main__" not in asked:
                need = min(need, Need.LATE)
        node = parent
    return need, is_fallback
