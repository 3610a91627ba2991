"""For tools/names.py: the names that one file binds, read without running it.

A name too many only loosens a bound, while one too few makes a wrong one. So every branch counts,
`del` does not, and a file that may bind names unseen says so.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

_STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q * 3}" for q in "\"'"]
    + [rf"{q}(?:[^{q}\\\n]++|\\.)*+{q}" for q in "\"'"]
)
_BODY = rf"""(?:[^"'#\n\\]++|{_STRING}|\#[^\n]*+|\\.|\n(?![A-Za-z_@]))*+"""
_DEFINITION = re.compile(
    rf"{_STRING}|\#[^\n]*+|^(?:async\ )?(?:def|class)\ +(?!__getattr__)(\w+){_BODY}", re.M | re.S
)
_PYTHON2 = (
    (r"(?m)^([ \t]*)(?:print +[^ (=]|exec +[^ (=]|raise \w+, ).*", r"\1pass"),
    (r"(?m)^([ \t]*except .*), *(\w+):", r"\1 as \2:"),
    (r"\basync\b(?! (?:def|for|with))", "async_"),
)
# Each pattern comes after plain text that its matches hold, which spares most files the search.
_FILLS_ANYWHERE = {
    "globals()": r"globals\(\)(?:\[[^\]\n]*\] *=[^=]|\.update|\.setdefault)",
    "setattr(": r"setattr\(\s*(?:sys\.modules|_?this_?mod)",
}
_FILLS_AT_THE_TOP = {
    "s()": r"(?<!in )(?<!% )\b(?:globals|locals|vars)\(\)(?!\[['\"]|\.(?:get|keys|items|values))",
    "exec": r"\bexec(?:file)?\(",
    "setattr(": r"\bsetattr\((?![\w.]+, ['\"])",
    "modules[": r"modules\[__name__\]",
}
_REDIRECTS = {
    "modules": r"\bmodules(?:\[[^\]\n]*\] *=[^=]|\.(?:update|setdefault))",
    "meta_path": r"meta_path",
    "__path__": r"__path__(?: *\+?=[^=]|\.(?:append|insert|extend))",
}
# TensorFlow wraps its modules only to warn of old names.
_WRAPPING = re.compile(r"_sys\.modules\[__name__\].*Wrapper.*(?:\n.*_sys\.modules.*)*")


@dataclass(frozen=True)
class Import:
    level: int  # the leading dots
    path: str  # with the imported name last


@dataclass
class Outline:
    defined: set[str] = field(default_factory=set)
    imported: dict[str, list[Import]] = field(default_factory=dict)
    stars: list[Import] = field(default_factory=list)
    exported: set[str] = field(default_factory=set)  # what `import *` takes
    exports_all: bool = True  # it has no `__all__`, or one that is computed
    quoted: set[str] = field(default_factory=set)  # the strings in a table of lazy names
    filled: bool = False  # it may gain attributes at run time
    redirects: bool = False  # it may gain submodules that are no files
    raises: bool = False  # it is only there to say that it is gone


def outline(text: str) -> Outline:
    text = text.replace("\r\n", "\n").removeprefix("\ufeff")
    bare = _DEFINITION.sub(_without_body, text)
    tree = _parse(bare) or _parse(text)
    if tree is None:
        return Outline(filled=True, redirects=True)
    found, bare = Outline(), _WRAPPING.sub("", bare)
    statements = list(_top_level(tree.body))
    for statement in statements:
        _bind(statement, found)
    _read_exports(statements, found)
    found.exports_all |= text.count("__all__.") > bare.count("__all__.")  # a function adds to it
    for names in re.findall(r" global ((?:\w+, *)*\w+)\n", text):
        found.defined.update(re.findall(r"\w+", names))
    found.defined.update(re.findall(r"setattr\(\w+, ['\"](\w+)['\"]", bare))
    if "__getattr__" in found.defined or "__getattr__" in found.imported:
        served = _served(statements)
        found.defined |= served or set()
        found.filled = served is None
    found.filled |= _holds(bare, _FILLS_AT_THE_TOP) or _holds(text, _FILLS_ANYWHERE)
    found.redirects = _holds(bare, _REDIRECTS)
    found.raises = any(isinstance(statement, ast.Raise) for statement in tree.body)
    if "_import_structure" in bare or ("attach(" in bare and "TYPE_CHECKING" not in bare):
        found.quoted = set(re.findall(r"['\"](\w+)['\"]", bare))
    return found


def _holds(text: str, patterns: dict[str, str]) -> bool:
    return any(cue in text and re.search(pattern, text) for cue, pattern in patterns.items())


def _without_body(match: re.Match[str]) -> str:
    """Dropping the bodies makes parsing quick, and removes most of Python 2's syntax."""
    if match[1]:
        return f"def {match[1]}(): pass\n"
    return "" if match[0][0] == "#" else '""' if match[0][:3] in ('"""', "'''") else match[0]


def _parse(text: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):
        with suppress(SyntaxError, ValueError):
            return ast.parse(text)
        for pattern, replacement in _PYTHON2:
            text = re.sub(pattern, replacement, text)
        with suppress(SyntaxError, ValueError):
            return ast.parse(text)
    return None


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            for block in (statement, *getattr(statement, "handlers", ())):
                for part in ("body", "orelse", "finalbody"):
                    yield from _top_level(getattr(block, part, []))


def _bind(statement: ast.stmt, found: Outline) -> None:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            found.defined.add(statement.name)
            if statement.decorator_list:  # such as timm's, which add to `__all__`
                found.exported.add(statement.name)
        case ast.Import(names=names):
            for each in names:
                path = each.name if each.asname else each.name.partition(".")[0]
                found.imported.setdefault(each.asname or path, []).append(Import(0, path))
        case ast.ImportFrom(module=module, level=level, names=[ast.alias(name="*")]):
            found.stars.append(Import(level, module or ""))
        case ast.ImportFrom(module=module, level=level, names=names):
            for each in names:
                source = Import(level, f"{module}.{each.name}" if module else each.name)
                found.imported.setdefault(each.asname or each.name, []).append(source)
        case ast.Assign(targets=targets):
            found.defined.update(name for target in targets for name in _stored(target))
        case ast.AnnAssign(target=target):
            found.defined.update(_stored(target))


def _stored(target: ast.expr) -> Iterator[str]:
    if isinstance(target, ast.Name):
        yield target.id
    for element in getattr(target, "elts", ()):
        yield from _stored(element)


def _literal(node: ast.expr | None) -> set[str] | None:
    """The strings in a constant, a list of them or a dictionary's keys. None for anything else."""
    items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", [node])
    strings = [i.value for i in items if isinstance(i, ast.Constant) and isinstance(i.value, str)]
    return set(strings) if len(strings) == len(items) else None


def _values(statements: list[ast.stmt], name: str) -> list[set[str] | None]:
    """Each thing that the top level puts in the collection `name`."""
    values = []
    for statement in statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=own), *_], value=value)
                | ast.AugAssign(target=ast.Name(id=own), value=value)
                | ast.AnnAssign(target=ast.Name(id=own), value=value)
                | ast.Assign(targets=[ast.Subscript(value=ast.Name(id=own), slice=value)])
                | ast.Expr(ast.Call(func=ast.Attribute(value=ast.Name(id=own)), args=[value]))
            ) if own == name:
                values.append(_literal(value))
    return values


def _read_exports(statements: list[ast.stmt], found: Outline) -> None:
    values = _values(statements, "__all__")
    listed = {name for value in values for name in value or ()}
    found.exports_all = not listed or None in values
    found.exported |= listed
    found.defined |= listed - found.imported.keys()


def _served(statements: list[ast.stmt]) -> set[str] | None:
    """The names for which the module's `__getattr__` returns. None if they cannot be told."""
    functions = (each for each in statements if isinstance(each, ast.FunctionDef))
    function = next((each for each in functions if each.name == "__getattr__"), None)
    if function is None:
        return None
    served, pending = set(), list(function.body)
    while pending:
        match statement := pending.pop():
            case ast.If(test=ast.Compare(ast.Name(), [ast.Eq() | ast.In()], [wanted])):
                pending += statement.orelse
                if not _returns(statement.body):
                    continue
                is_named = isinstance(wanted, ast.Name)
                values = _values(statements, wanted.id) if is_named else [_literal(wanted)]
                if not values or None in values:
                    return None
                served.update(*filter(None, values))
            case _ if _returns([statement]):
                return None
    return served


def _returns(body: list[ast.stmt]) -> bool:
    return any(isinstance(each, ast.Return) for each in _top_level(body))
