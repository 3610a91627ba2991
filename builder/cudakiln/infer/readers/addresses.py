"""Requirements that are addresses: git repositories, archives and wheels."""

import re
from dataclasses import replace
from urllib.parse import unquote

from packaging.specifiers import SpecifierSet

from cudakiln.infer.evidence import Dependency, Evidence, Origin, Statement, normalise
from cudakiln.infer.notes import Where, plain
from cudakiln.infer.tables import framework_of
from cudakiln.infer.versions import cuda_in_label, python_in_label, to_version, within

_GIT = re.compile(
    r"(?:git\+)?(?:(?P<scheme>\w+)://)?(?P<user>[^/]*@)?(?P<host>[\w.-]+(?::\d+(?=/))?)[:/]"
    r"(?P<path>[^@]+?)/?(?:@(?P<ref>.+))?"
)
# One with a / or a #, which would else be read as a part of the address.
_ODD_PASSWORD = re.compile(r"(://[^/:@]*):(?!\d+/)[^@\s]*[/#][^@\s]*(?=@[\w.-]+\.[a-z]+[:/])")
_FORGE_ARCHIVE = re.compile(
    r"(https?://github\.com/[^/]+/[^/]+)/(?:archive/(?:refs/\w+/)?(.+)\.(?:zip|tar\.gz)"
    r"|(?:zip|tar)ball/(.+))"
)
_RELEASE_FILE = re.compile(r"([A-Za-z][\w.-]*?)-(\d[^-]*?)(?:-.+\.whl|\.tar\.gz|\.zip)")
_CONDA_FILE = re.compile(r"(.+)-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)")
_EGG = re.compile(r"([\w.-]+?)(?:-dev|-master|-main|(?:==|-)(\d.*))?(?:\[.*)?")
_INDEX_OPTION = re.compile(
    r"(?:-[if]|--(?:extra-|pypi-)?(?:index(?:-url)?|url)|--find-links)[\s=]*(\S+).*"
)
_TAG = re.compile(r"(?:rel-|release[-/]|v|r)?(\d+\.\d[\w.]*)")


def is_address(text: str) -> bool:
    return bool(re.match(r"[a-z+]+://|git[+@]", text))


def without_odd_password(text: str) -> str:
    return _ODD_PASSWORD.sub(r"\1", text)


def read_address(text: str, name: str, where: Where, found: Evidence) -> Dependency | None:
    """Parses a requirement that is an address. None, with a note, where it cannot be used.

    `name` is the package's name as the line gave it, or empty.
    """
    address, _, fragment = without_odd_password(text).partition("#")
    options = dict(part.partition("=")[::2] for part in fragment.split("&"))
    if re.match(r"git|[^?]*\.git\b", address) and (query := re.search(r"\?[^@]*", address)):
        address = address.replace(query[0], "")
        found.notes.changed(where, "Removed the query from", address, "it may hold a token")
    if archive := _FORGE_ARCHIVE.fullmatch(address):
        address = f"git+{archive[1]}@{archive[2] or archive[3]}"
        found.notes.changed(where, "Took from git", archive[1], "the lock can then pin a commit")
    if address.startswith("git") or re.search(r"\.git(@[^/]*)?$", address):
        return _repository(address, name, options, where, found)
    if not address.startswith(("https://", "http://", "file://")):
        found.notes.left_out(where, address, "only git repositories can be pinned")
        return None
    return release_file(address, name, where, found)


def _repository(
    address: str, name: str, options: dict[str, str], where: Where, found: Evidence
) -> Dependency | None:
    parts = _GIT.fullmatch(address)
    if not parts or parts["scheme"] == "file":
        found.notes.left_out(where, address, "not a repository that others can reach")
        return None
    scheme = "http" if parts["scheme"] == "http" else "https"
    host = parts["host"] if parts["scheme"] == scheme else parts["host"].partition(":")[0]
    url = f"git+{scheme}://{host}/{parts['path']}"
    egg = _EGG.fullmatch(options.get("egg", ""))
    repository = parts["path"].rpartition("/")[2].removesuffix(".git")
    if parts["scheme"] != scheme:
        reason = "git:// is retired, and ssh needs the author's key"
        found.notes.changed(where, "Changed to https", repository, reason)
    elif parts["user"]:
        reason = "a recipe holds no credentials"
        found.notes.changed(where, "Removed the login from", repository, reason)
    if parts["ref"]:
        url += f"@{parts['ref']}"
    if "subdirectory" in options:
        url += f"#subdirectory={options['subdirectory']}"
    name = normalise(name or (egg[1] if egg else ""))
    if not name and framework_of(normalise(repository)):
        name = normalise(repository)
    tag = _TAG.fullmatch(parts["ref"] or "")
    stated = (tag[1] if tag else None) or (egg[2] if egg else None)
    return Dependency(name, where, _stated_version(stated or ""), url=url)


def repository_of(url: str) -> str:
    """The name of the repository at a git address."""
    parts = _GIT.fullmatch(url.partition("#")[0])
    return normalise(parts["path"].rpartition("/")[2].removesuffix(".git")) if parts else ""


def _stated_version(text: str) -> SpecifierSet:
    if version := to_version(text):
        return SpecifierSet(f"=={version.public}")
    numbers = re.match(r"\d+\.\d+", text)  # as in 0.8.git
    return within(numbers[0]) if numbers else SpecifierSet()


def release_file(address: str, name: str, where: Where, found: Evidence) -> Dependency | None:
    """The dependency that the file name of a wheel, a source archive or a conda package gives."""
    address = address.partition("?")[0]
    file = unquote(address.replace("\\", "/").rpartition("/")[2])
    if package := _CONDA_FILE.fullmatch(file):
        name, version, build = package.groups()
        specifier = _stated_version(version)
        origin = Origin(address, where, conda=True)
        return Dependency(normalise(name), where, specifier, build=build, conda=True, origin=origin)
    release = _RELEASE_FILE.fullmatch(file)
    if release:
        name = name or release[1]
        note_index(address, where, found)
        if "abi3" not in file and (python := python_in_label(file[release.end(2) :])):
            found.statements.append(Statement("python", python, where, file))
    if not name:
        found.notes.left_out(where, address, "the address does not tell which package it is")
        return None
    version = release[2] if release else ""
    dependency = Dependency(
        normalise(name),
        where,
        _stated_version(version),
        label=version.partition("+")[2],
        origin=Origin(address, where),
    )
    if address.startswith(("https://", "http://")):
        return replace(dependency, url=plain(address))
    reason = "the file named was on the author's machine"
    found.notes.changed(where, "Took from PyPI", name, reason)
    return replace(dependency, conda=not release)


def index_in(option: str, where: Where) -> Origin | None:
    """The index or wheel folder that a pip option such as `--index-url URL` names, if any."""
    named = _INDEX_OPTION.fullmatch(option)
    return Origin(named[1].strip("'\""), where) if named else None


def note_index(address: str, where: Where, found: Evidence) -> None:
    """Records the CUDA version that an address such as .../whl/cu113 states."""
    if cuda := cuda_in_label(unquote(address)):
        found.statements.append(Statement("cuda", cuda, where, "the download address"))
