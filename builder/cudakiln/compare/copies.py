"""A side's private copy of a folder that the command could write to.

Only so much is copied. The largest files become links to a read-only mount of the original, so a
program can read, rename or replace them. A folder with very many files is mounted read-only.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cudakiln.model.command import Mount

COPIED_BYTES = 1 << 30
MANY_FILES = 5000
_MANY_MOUNTS = 8


@dataclass
class Copy:
    folder: Path
    target: str  # where the container has it
    mounts: list[Mount] = field(default_factory=list)
    read_only: list[str] = field(
        default_factory=list
    )  # what was too large, as the container has it
    _before: dict[Path, tuple[int, int, int]] = field(default_factory=dict)

    def written(self) -> dict[str, Path]:
        """The files that are new or were written since, by their paths in the container."""
        return {
            str(PurePosixPath(self.target, *path.relative_to(self.folder).parts)): path
            for path, state in _states(self.folder)
            if self._before.get(path) != state
        }


def make_copy(mount: Mount, place: Path, original: str, *, hidden: Path | None = None) -> Copy:
    """Copies what is mounted to `place`, without `hidden`. Its links lead into `original`."""
    source = Path(mount.source).resolve()
    copy = Copy(place, mount.target, [Mount(str(place), mount.target)])
    if source.is_dir():
        files = list(_lay_out(copy, source, Path(), hidden))
        _fill(copy, source, files, original)
    elif source.is_file() and source.stat().st_size <= COPIED_BYTES:
        shutil.copy2(source, place)
    else:
        copy.mounts, copy.read_only = [Mount(mount.source, mount.target, True)], [mount.target]
    copy._before = dict(_states(place))
    return copy


def _lay_out(
    copy: Copy, source: Path, inner: Path, hidden: Path | None
) -> Iterator[tuple[int, Path]]:
    """Makes the folders and the links, and yields each file with its size."""
    (copy.folder / inner).mkdir()
    for entry in _entries(source / inner):
        name = inner / entry.name
        if entry.is_symlink():
            (copy.folder / name).symlink_to((source / name).readlink())
        elif entry.is_file():
            yield entry.stat().st_size, name
        elif not entry.is_dir() or source / name == hidden:
            continue
        elif entry.name == ".git" or (
            _is_data_set(source / name) and not (hidden and hidden.is_relative_to(source / name))
        ):
            (copy.folder / name).mkdir()
            inside = str(PurePosixPath(copy.target, *name.parts))
            copy.mounts.append(Mount(entry.path, inside, read_only=True))
            copy.read_only += [inside] * (entry.name != ".git")
        else:
            yield from _lay_out(copy, source, name, hidden)


def _fill(copy: Copy, source: Path, files: list[tuple[int, Path]], original: str) -> None:
    room, linked = COPIED_BYTES, []
    for size, name in sorted(files):
        room -= size
        if room >= 0 and os.access(source / name, os.R_OK):
            shutil.copy2(source / name, copy.folder / name)
        else:
            (copy.folder / name).symlink_to(PurePosixPath(original, *name.parts))
            linked.append(str(PurePosixPath(copy.target, *name.parts)))
    if linked:
        copy.mounts.append(Mount(str(source), original, read_only=True))
        copy.read_only += linked


def _is_data_set(folder: Path) -> bool:
    """Whether it has many files, and not merely in a few of its folders, which could go alone."""
    if not _has_many_files(folder):
        return False
    large = 0
    for entry in _entries(folder):
        large += entry.is_dir(follow_symlinks=False) and _has_many_files(Path(entry.path))
        if large > _MANY_MOUNTS:
            return True
    return large == 0 or len(_entries(folder)) > MANY_FILES


def _has_many_files(folder: Path) -> bool:
    seen = 0
    for _, folders, files in os.walk(folder):
        seen += len(folders) + len(files)
        if seen > MANY_FILES:
            return True
    return False


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except PermissionError:  # nor could the command read it
        return []


def _states(place: Path) -> Iterator[tuple[Path, tuple[int, int, int]]]:
    """Each plain file, with what a write changes. No link is followed: the command made some."""
    inside = (Path(parent, name) for parent, _, names in os.walk(place) for name in names)
    for path in [place] if place.is_file() else inside:
        if stat.S_ISREG((found := path.lstat()).st_mode):
            yield path, (found.st_ino, found.st_size, found.st_mtime_ns)
