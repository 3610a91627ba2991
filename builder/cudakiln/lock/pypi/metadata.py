"""What a wheel or an sdist requires. Each answer is kept, by the file's hash."""

import io
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path
from typing import IO

import msgspec
from packaging.requirements import InvalidRequirement, Requirement

from cudakiln.errors import Denied, KilnError
from cudakiln.fetch.cache import Cache
from cudakiln.fetch.http import NotFound, Web
from cudakiln.fetch.index import IndexFile, Link
from cudakiln.files import write_atomically
from cudakiln.lock.pypi.target import repair_specifiers
from cudakiln.model.lock import Package
from cudakiln.progress import Progress

_SMALL_WHEEL = 8 * 1024 * 1024  # cheaper to take whole, as the build will want it anyway
_RANGE_BYTES = 512 * 1024


@dataclass(frozen=True)
class Metadata:
    name: str = ""
    requires: tuple[str, ...] = ()
    requires_python: str | None = None
    build_requires: tuple[str, ...] = ()
    compiles: bool = False
    nvcc: str = ""  # "required" or "used", where its setup.py shows that it compiles kernels


class NoMetadata(KilnError):
    """A release's requirements cannot be read. Another release's may be."""


def parse_requirement(text: str) -> Requirement | None:
    """Parses a requirement leniently, or returns None.

    Published metadata is often older than the standards, so what can be understood is kept.
    """
    wanted, semicolon, marker = text.partition(";")
    bare = re.match(r"\s*[\w.-]*(\[[^]]*\])?", wanted)
    for attempt in (text, repair_specifiers(wanted), bare[0] if bare else ""):
        with suppress(InvalidRequirement):
            return Requirement(attempt if attempt is text else attempt + semicolon + marker)
    return None


def parse_core_metadata(text: str) -> Metadata:
    headers = HeaderParser().parsestr(text)
    return Metadata(
        name=headers.get("Name", ""),
        requires=tuple(headers.get_all("Requires-Dist", ())),
        requires_python=headers.get("Requires-Python"),
    )


def remembered(folder: Path, key: str, find: Callable[[], Metadata]) -> Metadata:
    path = folder / "metadata" / f"{key}.json"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Metadata)
    metadata = find()
    write_atomically(path, msgspec.json.encode(metadata))
    return metadata


def wheel_metadata(
    cache: Cache, package: Package, listed: IndexFile | None, progress: Progress
) -> Metadata:
    """Reads a wheel's metadata. A large wheel is not downloaded if the server can send a part."""
    if listed and (listed.size is None or listed.size > _SMALL_WHEEL):
        if listed.has_metadata and (published := _published(cache.web, listed.link)):
            return published
        with suppress(NotFound, _NoRanges, zipfile.BadZipFile):
            remote = io.BufferedReader(_RemoteFile(cache.web, listed.link), _RANGE_BYTES)
            return _read_wheel(remote, package)
    try:
        return _read_wheel(cache.get(package, progress), package)
    except zipfile.BadZipFile:
        raise NoMetadata(f"{package.file} is not a wheel.") from None


def _published(web: Web, link: Link) -> Metadata | None:
    """The .metadata file beside a wheel. None where a mirror lists it and does not serve it."""
    try:
        content = web.get(f"{link.url}.metadata", vouched=link.vouched).content
    except (NotFound, Denied):
        return None
    metadata = parse_core_metadata(content.decode(errors="replace"))
    return metadata if metadata.name else None  # a login page would read as "requires nothing"


def _read_wheel(file: Path | IO[bytes], package: Package) -> Metadata:
    with zipfile.ZipFile(file) as wheel:
        for name in wheel.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
                return parse_core_metadata(wheel.read(name).decode(errors="replace"))
    raise NoMetadata(f"{package.file} holds no metadata.")


class _NoRanges(Exception):
    pass


class _RemoteFile(io.RawIOBase):
    def __init__(self, web: Web, link: Link) -> None:
        self._web, self._position = web, 0
        self._url, self._vouched = link.url, link.vouched
        self._size = self._part(0, 0)[1]

    def _part(self, first: int, last: int) -> tuple[bytes, int]:
        def attempt() -> tuple[bytes, int]:
            headers = {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}
            with self._web.once(self._url, headers, stream=True, vouched=self._vouched) as response:
                size = response.headers.get("Content-Range", "").rpartition("/")[2]
                if response.status_code != 206 or not size.isdigit():
                    raise _NoRanges
                return response.content, int(size)

        return self._web.retrying(self._url, attempt)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max((0, self._position, self._size)[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        end = min(self._position + len(buffer), self._size)
        data = self._part(self._position, end - 1)[0] if end > self._position else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
