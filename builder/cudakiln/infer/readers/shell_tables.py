"""The tables by which install commands and Dockerfiles are read, as typed values."""

import lzma
from functools import cache
from pathlib import Path

import msgspec

DATA = Path(__file__).parents[1] / "data"


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    reason: str
    names: tuple[str, ...]


class ShellTables(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pip_options: frozenset[str]
    conda_options: frozenset[str]
    git_options: frozenset[str]
    apt_options: frozenset[str]
    housekeeping: frozenset[str]
    variables: tuple[Group, ...]
    apt_left_out: tuple[Group, ...]
    apt_renamed: dict[str, str]
    cloned: dict[str, str]
    apt_to_pypi: dict[str, str]


@cache
def shell_tables() -> ShellTables:
    return msgspec.toml.decode((DATA / "shell.toml").read_bytes(), type=ShellTables)


@cache
def debian_names() -> dict[str, str]:
    """Each name that the images' apt can install -> the package that it then installs."""
    lines = lzma.decompress((DATA / "debian.txt.xz").read_bytes()).decode().splitlines()
    return {names[0]: names[-1] for names in map(str.split, lines)}
