"""pyproject.toml, Pipfile, setup.cfg, and the lock files that pin them."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cudakiln.infer.evidence import Evidence, Origin, normalise
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.readers.addresses import note_index
from cudakiln.infer.readers.extras import Extras, choose_extras
from cudakiln.infer.readers.requirements import read_line, read_requirements
from cudakiln.infer.readers.specs import read_range

_INDEX_KEYS = (
    *((tool, "source") for tool in ("poetry", "pdm")),
    *(("uv", key) for key in ("index", "index-url", "extra-index-url", "find-links")),
    ("rye", "sources"),
)


class _Manifest:
    """A manifest being read. Its parser keeps no line numbers, so `where` searches the text."""

    def __init__(self, project: Project, file: str, found: Evidence, seen: set[str]) -> None:
        self.project, self.file, self.found, self.seen = project, file, found, seen
        self.text = project.text(file, found.notes)
        self._named: dict[str, Origin] = {}
        seen.add(file)

    def parse(self, parser: Callable[[str], object]) -> object:
        try:
            return parser(self.text)
        except (ValueError, configparser.Error, RecursionError) as error:
            self.found.notes.say(Where(self.file), f"Not read: {str(error).splitlines()[0]}")
            return {}

    def where(self, needle: str) -> Where:
        pattern = rf"""(?:^[ \t]*|["']|= ){re.escape(needle)}(?:["']|[ \t]*(?:=|$))"""
        match = re.search(pattern, self.text, re.MULTILINE)
        return Where(self.file, self.text.count("\n", 0, match.end()) + 1 if match else 0)

    def add(self, requirement: str, needle: str = "", source: object = None) -> None:
        """Adds a requirement. `source` is the name or address of the index that it names."""
        where, first = self.where(needle or requirement), len(self.found.dependencies)
        read_line(self.project, requirement, where, self.found, self.seen)
        if source and str(source).lower() not in {"pypi"} - self._named.keys():
            origin = self._named.get(str(source).lower()) or Origin(str(source), where)
            added = self.found.dependencies[first:]
            self.found.dependencies[first:] = (replace(each, origin=origin) for each in added)

    def add_indexes(self, entries: object) -> None:
        """Records package indexes, given as addresses or as tables with a `url` and a `name`."""
        for entry in entries if isinstance(entries, list) else [entries]:
            if not isinstance(address := at(entry, "url") or entry, str):
                continue
            origin = Origin(address, self.where(address))
            self._named[str(at(entry, "name")).lower()] = origin
            # An explicit one serves only the packages that name it.
            if not at(entry, "explicit") and at(entry, "priority") != "explicit":
                self.found.indexes.append(origin)

    def add_extras(self, groups: dict[str, list[str]]) -> None:
        extras: Extras = {
            name: [(line, self.where(line)) for line in lines] for name, lines in groups.items()
        }
        for line, _ in choose_extras(extras, self.found):
            self.add(line)

    def add_table(self, table: dict[str, Any]) -> None:
        """Adds a Poetry or Pipenv table of `name = "range"` and `name = {...}` entries."""
        for name, value in table.items():
            entry = value[-1] if isinstance(value, list) and value else value
            options = entry if isinstance(entry, dict) else {"version": entry}
            self.add(
                table_requirement(name, options),
                name,
                options.get("source") or options.get("index"),
            )


def table_requirement(name: str, options: dict[str, Any]) -> str:
    """An entry of a Poetry, Pipenv or uv table, in pip's syntax."""
    if "git" in options:
        refs = [options[key] for key in ("rev", "ref", "tag", "branch") if key in options]
        return f"{name} @ git+{str(options['git']).removeprefix('git+')}" + "".join(
            f"@{ref}" for ref in refs[:1]
        )
    if "path" in options:
        return f"./{options['path']}"
    if address := options.get("url") or options.get("file"):
        return f"{name} @ {address}"
    extras = ",".join(strings(options.get("extras")))
    text = str(options.get("version", ""))
    specifier = None if "+" in text else read_range(text)
    version = specifier if specifier is not None else re.sub(r"^[\^~]?(?=\d)", "==", text)
    marker = f"; {options['markers']}" if "markers" in options else ""
    return f"{name}[{extras}]{version}{marker}"


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: object, *keys: str) -> dict[str, Any]:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def strings(value: object) -> list[str]:
    items = value.splitlines() if isinstance(value, str) else value
    return [i.strip() for i in items if isinstance(i, str)] if isinstance(items, list) else []


def read_pyproject(project: Project, file: str, found: Evidence, seen: set[str]) -> None:
    manifest = _Manifest(project, file, found, seen)
    data = manifest.parse(tomllib.loads)
    for python in strings(at(data, "project", "requires-python")):
        manifest.add(f"python{python}", needle="requires-python")
    for tool, key in _INDEX_KEYS:
        manifest.add_indexes(at(data, "tool", tool, key))
    sources = {normalise(k): v for k, v in table_at(data, "tool", "uv", "sources").items()}
    for line in strings(at(data, "project", "dependencies")):
        name = re.split(r"[^\w.-]", line)[0]
        listed = sources.get(normalise(name))  # one, or one for each platform
        source = table_at(listed[-1] if isinstance(listed, list) and listed else listed)
        if source.keys() & {"git", "path", "url"}:
            manifest.add(table_requirement(name, source), needle=line)
        elif "workspace" in source:
            found.notes.left_out(manifest.where(line), name, "a part of the project itself")
        else:
            manifest.add(line, source=source.get("index"))
    for name in strings(at(data, "tool", "setuptools", "dynamic", "dependencies", "file")):
        manifest.add(f"-r {name}", needle=name)
    manifest.add_table(table_at(data, "tool", "poetry", "dependencies"))
    groups = table_at(data, "project", "optional-dependencies")
    manifest.add_extras({name: strings(lines) for name, lines in groups.items()})
    for address in re.findall(r"""^url\s*=\s*["'](\S+)["']""", manifest.text, re.MULTILINE):
        note_index(address, manifest.where(address), found)


def read_pipfile(project: Project, file: str, found: Evidence, seen: set[str]) -> None:
    manifest = _Manifest(project, file, found, seen)
    data = manifest.parse(tomllib.loads)
    for key in ("python_version", "python_full_version"):
        for python in strings(at(data, "requires", key)):
            manifest.add(f"python=={python}.*", needle=key)
    manifest.add_indexes(at(data, "source"))
    manifest.add_table(table_at(data, "packages"))


def read_lock_file(project: Project, file: str, found: Evidence, seen: set[str]) -> None:
    """Reads the pinned packages of a Pipfile.lock, poetry.lock or uv.lock."""
    manifest = _Manifest(project, file, found, seen)
    is_json = manifest.text.lstrip().startswith("{")
    data = manifest.parse(json.loads if is_json else tomllib.loads)
    manifest.add_indexes(at(data, "_meta", "sources"))
    manifest.add_table(table_at(data, "default"))
    entries = at(data, "package")
    for entry in entries if isinstance(entries, list) else ():
        if (name := at(entry, "name")) and (version := at(entry, "version")):
            source = table_at(entry, "source")
            if source.keys() & {"editable", "virtual", "directory"}:
                found.notes.left_out(
                    manifest.where(str(name)), name, "a part of the project itself"
                )
            else:
                places = (source.get(key) for key in ("registry", "url", "git", "path"))
                manifest.add(f"{name}=={version}", str(name), next(filter(None, places), None))


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def read_setup_cfg(project: Project, file: str, found: Evidence, seen: set[str]) -> None:
    manifest = _Manifest(project, file, found, seen)
    data = manifest.parse(parse_ini)
    for python in strings(at(data, "options", "python_requires")):
        manifest.add(f"python{python}", needle="python_requires")
    manifest.add_indexes(list(filter(None, strings(at(data, "options", "dependency_links")))))
    for line in strings(at(data, "options", "install_requires")):
        included = line.startswith("file:") and project.beside(file, line[5:].strip())
        if included:
            read_requirements(project, included, found, seen)
        else:
            manifest.add(line)
    groups = table_at(data, "options.extras_require")
    manifest.add_extras({name: strings(lines) for name, lines in groups.items()})
