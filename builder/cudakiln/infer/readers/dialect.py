"""The Pythons that code can run on, by its syntax, its built-ins and its standard modules."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from packaging.specifiers import SpecifierSet
from tree_sitter import Query, QueryCursor

from cudakiln.infer.evidence import Statement
from cudakiln.infer.readers.imports import Need, Source, Use, grammar, need_at, text_of
from cudakiln.infer.tables import packages

OLD_BUILTIN = "a name that only Python 2 has"
# Each capture's name -> the Pythons that take it, and what to call it.
_SIGNS = {
    "statement": ("==2.7.*", "Python 2 syntax"),
    "builtin": ("==2.7.*", OLD_BUILTIN),
    "async": ("<3.7", "async as an argument's name"),
    "python3": (">=3.5", "Python 3 syntax"),
    "fstring": (">=3.6", "an f-string"),
    "walrus": (">=3.8", "the := operator"),
    "generic": (">=3.9", "a built-in type with parameters"),
    "union": (">=3.10", "| between types"),
    "match": (">=3.10", "a match statement"),
}
_QUERY = r"""
[(print_statement argument: (_)) (exec_statement) (except_clause value: (_) value: (_))] @statement
(raise_statement (expression_list)) @statement
((call function: (identifier) @builtin) (#any-of? @builtin "xrange" "raw_input" "execfile"))
((call function: (attribute attribute: (identifier) @builtin) arguments: (argument_list) @none)
  (#any-of? @builtin "itervalues" "iterkeys") (#eq? @none "()"))
((keyword_argument name: (identifier) @async) (#eq? @async "async"))
[(typed_parameter) (typed_default_parameter) (keyword_separator) (nonlocal_statement)] @python3
(interpolation) @fstring
(named_expression) @walrus
((generic_type . (identifier) @generic) (#any-of? @generic "list" "dict" "tuple" "set" "type"))
[(union_type) (type (binary_operator operator: "|"))] @union
(match_statement) @match
"""
_ANNOTATIONS = ("generic", "union")
_ONLY_IN_PYTHON_3 = re.compile(
    r"(?:urllib\.(?:request|parse|error)|http|asyncio|importlib\.util|collections\.abc)\b"
)
_POSTPONED = re.compile(r"from __future__ import .*\bannotations\b")


@cache
def _query() -> Query:
    return Query(grammar(), _QUERY)


def python_signs(source: Source, uses: Sequence[Use]) -> Iterator[Statement]:
    """The first sign of each kind in a source that has these `uses`."""
    found = QueryCursor(_query()).captures(source.root)
    text = text_of(source.root)
    for kind, (pythons, what) in _SIGNS.items():
        if kind in _ANNOTATIONS and _POSTPONED.search(text):
            continue
        for node in sorted(found.get(kind, ()), key=lambda node: node.start_byte):
            if kind != "builtin" or not (
                need_at(node)[0] is Need.OPTIONAL or _is_supplied(text_of(node), text, uses)
            ):
                yield Statement("python", SpecifierSet(pythons), source.place(node), what, True)
                break


def module_signs(standard: Sequence[Use], *, has_future: bool) -> Iterator[Statement]:
    """The imports that only one major version has. The package `future` lends 3's to 2."""
    for use in (each for each in standard if each.imported and each.need):
        new = _ONLY_IN_PYTHON_3.match(use.name)
        if use.module in packages().python2_modules:
            pythons, name = "==2.7.*", use.module
        elif new and use.need is Need.MAIN and not has_future:
            pythons, name = ">=3.4", new[0]
        else:
            continue
        yield Statement("python", SpecifierSet(pythons), use.where, f"import {name}", hint=True)


def is_floor(sign: Statement) -> bool:
    """Whether an earlier Python is sure to fail on it. An annotation may never be evaluated."""
    annotations = [_SIGNS[kind][1] for kind in _ANNOTATIONS]
    return str(sign.specifier).startswith(">=") and sign.text not in annotations


def _is_supplied(builtin: str, text: str, uses: Sequence[Use]) -> bool:
    """Whether the source brings its own, as from six.moves, or may through a star import."""
    own = re.search(rf"\b{builtin} *=|def {builtin}\b|import \*|import .*\b{builtin}\b", text)
    return bool(own) or any(use.name.endswith(f".{builtin}") for use in uses)
