"""Reads a setup.py's requirements from its syntax tree. The script is never run."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator

from cudakiln.infer.evidence import Evidence, Origin
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers.extras import choose_extras
from cudakiln.infer.readers.requirements import read_line

_PRINT = re.compile(r"^([ \t]*)print[ \t]+[^(\s].*$", re.MULTILINE)
_OLD_EXCEPT = re.compile(r"^([ \t]*except [\w.]+), *(\w+):", re.MULTILINE)
_FILE_NAME = re.compile(r"[\w./-]*req[\w./-]*\.(?:txt|in|pip)")


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # of the project's own escapes
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_script(text: str) -> ast.Module | None:
    """As `parse_python`, but it also reads the Python 2 that a setup.py is likely to hold."""
    return parse_python(text) or parse_python(
        _OLD_EXCEPT.sub(r"\1 as \2:", _PRINT.sub(r"\1pass", text))
    )


class Names:
    """Every value that the script gives to a name, a keyword or a dictionary's key."""

    def __init__(self, tree: ast.Module) -> None:
        self.values: dict[str, list[ast.expr]] = defaultdict(list)
        for node in ast.walk(tree):
            for target, value in _bindings(node):
                self.values[target].append(value)

    def leaves(self, name: str) -> Iterator[ast.expr]:
        """The strings and dictionaries that `name` may hold."""
        pending, followed = list(self.values[name]), {name}
        for node in pending:
            match node:
                case ast.Constant(value=str()) | ast.Dict() | ast.Call(func=ast.Name(id="dict")):
                    yield node
                case ast.Name(id=other) if other not in followed:
                    followed.add(other)
                    pending += self.values[other]
                case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                    pending += items
                case ast.BinOp(op=ast.Add(), left=a, right=b) | ast.IfExp(body=a, orelse=b):
                    pending += [a, b]
                case ast.Starred(value=inner):
                    pending.append(inner)
                case ast.Call(func=ast.Attribute(value=inner, attr="split" | "splitlines")):
                    pending.append(inner)

    def lines(self, name: str, file: str) -> list[tuple[str, Where]]:
        return [
            (line.strip(), Where(file, node.lineno + offset))
            for node in self.leaves(name)
            if isinstance(node, ast.Constant)
            for offset, line in enumerate(str(node.value).split("\n"))
            if line.strip()
        ]

    def keys(self, name: str) -> Iterator[str]:
        for node in self.leaves(name):
            children = [node] if isinstance(node, ast.Dict) else ast.iter_child_nodes(node)
            yield from (key for child in children for key, _ in _bindings(child))


def _string(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case (
            ast.Assign(targets=[target, *_])
            | ast.AugAssign(target=target)
            | ast.AnnAssign(target=target)
        ) if node.value:
            if isinstance(target, ast.Name):
                yield target.id, node.value
            elif isinstance(target, ast.Subscript) and (name := _string(target.slice)):
                yield name, node.value
        case ast.keyword(arg=str(name), value=value):
            yield name, value
        case ast.Dict(keys=keys, values=values):
            for key, value in zip(keys, values, strict=True):
                if name := _string(key):
                    yield name, value
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append" | "extend")):
            yield from ((name, argument) for argument in node.args)


def read_setup_py(project: Project, file: str, found: Evidence, seen: set[str]) -> None:
    seen.add(file)
    tree = parse_script(project.text(file, found.notes))
    if tree is None:
        found.notes.say(Where(file), "Not read: it is not valid Python.")
        return
    names = Names(tree)
    required = names.lines("install_requires", file)
    if not required:  # it computes the list, most often from a file
        required = [
            (f"-r {_string(node)}", Where(file, node.lineno))
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and _FILE_NAME.fullmatch(_string(node))
        ][:1]
    computed = [v for v in names.values["install_requires"] if not isinstance(v, ast.List)]
    if computed and not required:
        where = Where(file, computed[0].lineno)
        found.notes.left_out(where, "install_requires", "only running the script would tell it")
    found.indexes += (Origin(*each) for each in names.lines("dependency_links", file))
    pythons = [(f"python{line}", where) for line, where in names.lines("python_requires", file)]
    for line, where in required + pythons:
        read_line(project, line, where, found, seen)
    extras = {key: names.lines(key, file) for key in names.keys("extras_require")}
    for line, where in choose_extras(extras, found):
        read_line(project, line, where, found, seen)
