"""How a folder's setup.py, setup.cfg and pyproject.toml lay out its package. None of them is run.

So a setup.py that needs a GPU, a network or a package that is gone still tells its layout.
"""

import ast
import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from cudakiln.infer.readers.manifests import at, parse_ini, strings, table_at
from cudakiln.infer.readers.package_layout import Packaging, settle, text_of
from cudakiln.infer.readers.setup_py import Names, parse_script
from cudakiln.model.recipe import Recipe

PACKAGING_FILES = ("setup.py", "setup.cfg", "pyproject.toml")
_COMPILES = re.compile(
    r"^[^#\n]*(?:\b(?:ext_modules|cffi_modules|cythonize|add_extension)\b|Extension\()"
    r"|^\s*(?:from|import) skbuild\b",
    re.MULTILINE,
)
_NATIVE_BUILD = re.compile(r"scikit_build_core|mesonpy|ext-modules|^build *=|poetry\.build\]", re.M)
# Many write their package's version.py, without which it cannot be imported.
_WRITES = re.compile(r"""open\(.*["']w[tb+]?["']|write_text\(|write_to\b|version[-_]file *=""")
# Imports whose distribution is beyond doubt. The image has the framework and NumPy.
_BUILD_TOOLS = ("Cython", "numpy", "cffi", "pybind11", "setuptools_scm")


def read_packaging(folder: Path) -> Packaging | None:
    """None where the folder defines no package: a pyproject.toml may only set up tools."""
    script, ini, toml = (text_of(folder / name) for name in PACKAGING_FILES)
    config: object = {}
    pyproject: object = {}
    with suppress(configparser.Error):
        config = parse_ini(ini)
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        pyproject = tomllib.loads(toml)
    if call := re.search(r"^[^#\n]*\bsetup\s*\(", script, re.MULTILINE):
        found = Packaging("setup.py", script.count("\n", 0, call.end()) + 1)
    elif table := re.search(r"^\[(?:project|tool\.(?:poetry|flit\.metadata))\]", toml, re.M):
        found = Packaging("pyproject.toml", toml.count("\n", 0, table.end()) + 1)
    elif at(config, "metadata", "name"):
        found = Packaging("setup.cfg", ini.count("\n", 0, ini.find("[metadata]")) + 1)
    else:
        return None
    found.compiles = bool(_COMPILES.search(script) or _NATIVE_BUILD.search(toml))
    _read_pyproject(pyproject, found)
    _read_setup_cfg(config, found)
    if tree := parse_script(script):
        _read_setup_py(tree, found)
    found.writes_code = "version" in script + toml and bool(_WRITES.search(f"{script}\n{toml}"))
    found.build_requires += (
        tool for tool in _BUILD_TOOLS if re.search(rf"(?m)^\s*(?:from|import) {tool}\b", script)
    )
    settle(found, folder)
    return found


def provided_by(recipe: Recipe) -> set[str]:
    """The modules of its `-e` entries that would pass for other people's, going by the files."""
    packages = (read_packaging(recipe.folder / entry) for entry in recipe.editable)
    return {module for package in packages if package for module in package.provided}


def _first(*values: object) -> str:
    return next((value for value in values if isinstance(value, str) and value), "")


def _read_pyproject(data: object, found: Packaging) -> None:
    project, tool = table_at(data, "project"), table_at(data, "tool")
    poetry, flit = table_at(tool, "poetry"), table_at(tool, "flit")
    found.name = _first(project.get("name"), poetry.get("name"), at(flit, "metadata", "module"))
    found.version = _first(project.get("version"), poetry.get("version"))
    found.build_requires += strings(at(data, "build-system", "requires"))
    for package, folder in table_at(tool, "setuptools", "package-dir").items():
        found.place(package, str(folder))
    found.roots += strings(at(tool, "setuptools", "packages", "find", "where"))
    found.roots += strings(at(tool, "pdm", "build", "package-dir"))
    found.scripts += strings(at(tool, "setuptools", "script-files"))
    included = poetry.get("packages")
    for entry in included if isinstance(included, list) else ():
        found.roots += strings(at(entry, "from"))
    hatch = table_at(tool, "hatch", "build")
    for options in (table_at(hatch, "targets", "wheel"), hatch):
        found.roots += (posixpath.dirname(p.rstrip("/")) for p in strings(options.get("packages")))
        found.roots += strings(options.get("sources"))
    commands = (project.get("scripts"), poetry.get("scripts"), flit.get("scripts"))
    groups = [*(("console_scripts", each) for each in commands)]
    groups += [*table_at(project, "entry-points").items(), *table_at(poetry, "plugins").items()]
    for group, entries in groups:
        for name, target in table_at(entries).items():
            found.offer(group, f"{name}={target}")


def _read_setup_cfg(data: object, found: Packaging) -> None:
    found.name = _first(found.name, at(data, "metadata", "name"))
    found.version = _first(found.version, at(data, "metadata", "version"))
    found.build_requires += filter(None, strings(at(data, "options", "setup_requires")))
    for line in filter(None, strings(at(data, "options", "package_dir"))):
        package, _, folder = line.rpartition("=")
        found.place(package.strip(), folder.strip())
    found.roots += strings(at(data, "options.packages.find", "where"))
    found.scripts += strings(at(data, "options", "scripts"))
    for section in ("options.entry_points", "entry_points"):
        for group, lines in table_at(data, section).items():
            for line in strings(lines):
                found.offer(group, line)


def _read_setup_py(tree: ast.Module, found: Packaging) -> None:
    names = Names(tree)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    setups = [call for call in calls if _called(call) == "setup"]
    # An Extension has a `name` too, so the script's other bindings count only after `**`.
    given = {keyword.arg: keyword.value for call in setups for keyword in call.keywords}

    def values(keyword: str) -> list[Any]:
        nodes = [given[keyword]] if keyword in given else names.values[keyword] * (None in given)
        return [value for node in nodes[:1] if (value := _value(node, names)) is not None]

    found.name = _first(found.name, *values("name"))
    found.version = _first(found.version, *values("version"))
    found.build_requires += (line for line, _ in names.lines("setup_requires", ""))
    if isinstance(listed := given.get("ext_modules"), ast.List) and not listed.elts:
        found.compiles = False
    found.scripts += (path for paths in values("scripts") for path in strings(paths))
    for places in values("package_dir"):
        for package, folder in table_at(places).items():
            if isinstance(folder, str):
                found.place(package, folder)
    for groups in values("entry_points"):
        for group, line in _entry_points(groups):
            found.offer(group, line)
    for call in calls:
        named = [*call.args[:1], *(k.value for k in call.keywords if k.arg in ("name", "where"))]
        first = _first(*(_value(node, names) for node in named))
        if first and _called(call).endswith("Extension"):
            found.extensions.append(first)
        elif first and _called(call) in ("find_packages", "find_namespace_packages"):
            found.roots += [first] * ("package_dir" in given and not found.renamed)


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _value(node: ast.expr | None, names: Names, depth: int = 0) -> Any:
    """What an expression holds, with None for each part that only running it would tell."""
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name) if names.values[name] and depth < 5:
            return _value(names.values[name][0], names, depth + 1)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item, names, depth) for item in items]
        case ast.Dict(keys=keys, values=items):
            pairs = zip(keys, items, strict=True)
            return {str(_value(k, names, depth)): _value(v, names, depth) for k, v in pairs}
        case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
            return {str(k.arg): _value(k.value, names, depth) for k in keywords}
    return None


def _entry_points(groups: object) -> Iterator[tuple[str, str]]:
    """Each line with its group, from a dictionary or from the text of an entry_points.txt."""
    if isinstance(groups, str):
        parts = re.split(r"(?m)^\s*\[(.+)\]\s*$", groups)
        groups = dict(zip(parts[1::2], parts[2::2], strict=True))
    for group, lines in table_at(groups).items():
        yield from ((group, line) for line in strings(lines))
