"""Parses one requirement, in pip's or conda's syntax, or in what people take for them."""

import os
import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from packaging.markers import InvalidMarker, Marker
from packaging.specifiers import SpecifierSet

from cudakiln.infer.evidence import Dependency, Evidence, Origin, normalise
from cudakiln.infer.notes import Where, plain
from cudakiln.infer.readers.addresses import is_address, read_address, release_file
from cudakiln.infer.tables import framework_of, packages
from cudakiln.infer.versions import to_specifier, to_version

_NAMED = re.compile(
    r"(?P<name>\w(?:[\w.-]*\w)?)\s*(?:\[(?P<extras>[\w\s,.-]*)\])?\s*(?P<rest>.*)", re.ASCII
)
_CLAUSE = re.compile(r"\s*(===|[<>=!~]=|[<>=^~]|)\s*[vV]?(\d[\w.!*+-]*|\*)\s*,?")
_BUILD = re.compile(
    r"(?P<version>=*\s*\d[^=\s,<>]*)(?:=|\s+)(?P<build>[\w*.+]+|<\w+>)(?:\s+(?P<channel>\S+))?"
)
_TYPOGRAPHY = str.maketrans(
    {"\u2265": ">=", "\u2264": "<=", "\ufeff": "", "\u200b": ""}
    | dict.fromkeys("\u2010\u2011\u2013\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u201c\u201d", '"')
)
_ARCHIVES = (".whl", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar", ".tgz", ".zip", ".egg", ".conda")
_FILE = re.compile(r"[\w.-]+\.(?:txt|in|yml|toml|cfg|sh|git)|env[\w.-]*\.yaml|setup\.py")
PROJECT_FILES = ("setup.py", "pyproject.toml")
_LONGEST = 1000


def tidy(text: str) -> str:
    """`text` with plain forms of the characters that word processors and input methods put in."""
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def as_path(text: str, *, editable: bool = False) -> str | None:
    """The folder that a requirement names, if it is one. After -e, a bare name is a folder."""
    if text.startswith("file:") and not text.startswith("file://"):
        text, editable = text[5:], True
    path = re.sub(r"\[.*\]$|#.*", "", text).replace("\\", "/")
    if is_address(text) or text.endswith(_ARCHIVES) or re.match(r"[\w.-]+(?:\[.*\])? ?@", text):
        return None
    return path if editable or re.fullmatch(r"\.[^=]*|[\w.:~${}-]*/[^=@]*", path) else None


def read_spec(
    text: str,
    where: Where,
    found: Evidence,
    folder: Path,
    *,
    conda: bool = False,
    editable: bool = False,
) -> None:
    """Adds the requirement in `text`, where paths start from `folder`, or warns of it."""
    text = tidy(text).strip().rstrip(",;").strip()
    if text[:1] in "'\"`" and text[-1:] == text[:1]:
        text = text[1:-1]
    channel, _, text = text.rpartition("::") if conda else ("", "", text)
    body, marker = _split_marker(text)
    dependency: Dependency | None
    if len(text) > _LONGEST:
        dependency = _unreadable(text, where, found)
    elif path := as_path(body, editable=editable or _is_own_package(body, folder)):
        dependency = Dependency("", where, folder=folder / path)
    elif is_address(body):
        dependency = read_address(body, "", where, found)
    elif body.endswith(_ARCHIVES) and "@" not in body:
        dependency = release_file(body, "", where, found)
    elif _FILE.fullmatch(body):
        dependency = _unreadable(text, where, found)
    else:
        dependency = _named(body, where, found, conda)
    if dependency and channel:
        dependency = replace(dependency, origin=Origin(channel, where, conda=True))
    if dependency:
        found.dependencies.append(replace(dependency, marker=marker))


def _is_own_package(text: str, folder: Path) -> bool:
    """Whether a bare name is that of a package's folder here, and of no well-known package."""
    return (
        re.fullmatch(r"\w[\w.-]{0,99}", text) is not None
        and any(os.path.isfile(folder / text / name) for name in PROJECT_FILES)  # noqa: PTH113
        and not (packages().is_known(text) or framework_of(normalise(text)))
    )


def _split_marker(text: str) -> tuple[str, Marker | None]:
    body, _, condition = text[: _LONGEST + 1].partition(";")
    try:
        return body.strip(), Marker(condition) if condition else None
    except (InvalidMarker, RecursionError):
        return text, None


def _unreadable(text: str, where: Where, found: Evidence) -> Dependency | None:
    found.notes.left_out(where, f"`{plain(text)[:80]}`", "not a requirement")
    return None


def _named(text: str, where: Where, found: Evidence, conda: bool) -> Dependency | None:
    parts = _NAMED.fullmatch(text)
    if not parts or not re.search("[A-Za-z]", parts["name"]):
        return _unreadable(text, where, found)
    name, rest = normalise(parts["name"]), parts["rest"].strip("() ")
    extras = tuple(re.findall(r"[\w.-]+", parts["extras"] or ""))
    if rest.startswith("@"):
        dependency = _at(rest[1:].strip(), name, where, found)
        return replace(dependency, extras=extras) if dependency else None
    build, by_conda, origin = "", conda, None
    if built := _BUILD.fullmatch(rest):
        rest, build, by_conda = built["version"], built["build"], True
        origin = Origin(built["channel"], where, conda=True) if built["channel"] else None
    rest, _, label = rest.partition("+") if re.search(r"\+\w", rest) else (rest, "", "")
    specifier = read_range(rest, conda=by_conda)
    if specifier is None:
        return _unreadable(text, where, found)
    if label:
        found.notes.changed(where, "Removed the +label of", text, "PyPI has no such builds")
    elif not by_conda and to_specifier(rest) is None:
        found.notes.say(where, f"Read `{text}` as {name}{specifier}.")
    from_pypi = build in ("pypi_0", "pypi", "<pip>", "dev_0")
    return Dependency(
        name,
        where,
        specifier,
        extras,
        build=build or label,
        conda=by_conda and not from_pypi,
        label=label,
        origin=None if from_pypi else origin,
    )


def _at(address: str, name: str, where: Where, found: Evidence) -> Dependency | None:
    if is_address(address) and not address.startswith("file:"):
        return read_address(address, name, where, found)
    return release_file(address.partition("#")[0], name, where, found)


def read_range(text: str, *, conda: bool = False) -> SpecifierSet | None:
    """Parses a range in pip's, conda's or Poetry's syntax. Of alternatives, the last is taken."""
    text = text.rpartition("|")[2].replace("=>", ">=").replace("=<", "<=").strip()
    if text.endswith("+"):
        text = ">=" + text.strip("=>+ ")
    if _CLAUSE.sub("", text):
        return None
    clauses = [_clause(operator, version, conda) for operator, version in _CLAUSE.findall(text)]
    return to_specifier(",".join(filter(None, clauses)))


def _clause(operator: str, text: str, conda: bool) -> str:
    stem = re.sub(r"(\.?\*|\.[xX])+$", "", text)
    version = to_version(stem)
    if version is None:  # as in conda's jpeg=9b, or any version at all
        return "" if conda or not stem else "?"
    release = version.release
    if operator in ("^", "~"):
        kept = 2 if (operator == "~" or release[0] == 0) and len(release) > 1 else 1
        ceiling = (*release[: kept - 1], release[kept - 1] + 1)
        return f">={version},<{'.'.join(map(str, ceiling))}"
    if operator not in ("", "=", "==", "==="):
        open_ended = operator == "!=" and stem != text
        return f"{operator}{version}{'.*' * open_ended}"
    is_prefix = stem != text or (len(release) < 3 and operator == "=")
    return f"=={version.base_version}.*" if is_prefix else f"=={version}"
