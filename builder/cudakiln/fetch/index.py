"""What PyPI, or an index like it, lists for a project."""

import re
import threading
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

import requests
from packaging.utils import canonicalize_name
from requests.utils import urldefragauth

from cudakiln.errors import Denied, OutOfReach
from cudakiln.fetch import policy
from cudakiln.fetch.failures import Hidden, page_instead
from cudakiln.fetch.http import NotFound, Web
from cudakiln.frameworks import own_indexes
from cudakiln.frameworks.model import TOP

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

_FILE = re.compile(r"\.(whl|tar\.\w+|tgz|zip|egg|exe|rpm)$")
_LISTING = re.compile(r"pypi:repository-version|>\s*(Links for|Index of|Directory listing for) ")


@dataclass(frozen=True)
class Link:
    url: str
    vouched: bool  # a permitted server may send us on to the host of its files


@dataclass(frozen=True)
class IndexFile:
    name: str
    link: Link
    version: str | None
    sha256: str | None
    size: int | None
    uploaded: date | None
    requires_python: str | None
    yanked: bool
    has_metadata: bool


class Index:
    """Lists projects' files on package indexes, and asks for each page only once."""

    def __init__(self, web: Web) -> None:
        self._web = web
        self._pages: dict[str, list[DistributionPackage]] = {}
        self._page_locks: dict[str, threading.Lock] = {}
        self._files: dict[tuple[str, str], list[IndexFile]] = {}

    def files(self, origin: str, project: str) -> list[IndexFile]:
        """The files that `origin` lists for a project. Empty where there is no such project."""
        key = origin, canonicalize_name(project)
        if key not in self._files:
            self._files[key] = self._find(*key)
        return self._files[key]

    def require_sound(self, origin: str, project: str) -> None:
        """Raises where a project has no files through the mirror's fault, and not the name's."""
        kind, _, folder = origin.partition("/")
        mirror = self._web.settings.mirrors.get(kind)
        if mirror and (folder or not self.files(origin, "pip")):
            landmark = folder or "pip/"
            lacks = f" in {folder}" if folder else ", and not even `pip`"
            if folder == TOP:
                landmark, lacks = f"{project}/", ""
            raise OutOfReach(
                f"The mirror {urldefragauth(mirror)} has no `{project}`{lacks}.\n"
                f"mirrors.{kind} must be the folder that holds {landmark}. "
                "A server may also hide its files until the address holds a login."
            )

    def _find(self, origin: str, project: str) -> list[IndexFile]:
        kind, _, folder = origin.partition("/")
        top = self._web.address(kind)
        if folder in ("", TOP):
            return self._listed(kind, f"{top}/{project}/", project)
        if folder.endswith(".html"):  # one page lists every project's files
            return self._listed(kind, f"{top}/{quote(folder)}", project)
        # Many mirrors hold only an index's files, with a page for each folder or one for all.
        flat = own_indexes()[kind].flat_page if kind in own_indexes() else None
        pages = [
            f"{folder}/{project}/",
            f"{folder}/",
            *([f"{folder}/{flat}", flat] if flat else []),
        ]
        refusals = []
        for page in pages if kind in self._web.settings.mirrors else pages[:1]:
            try:
                listed = self._listed(kind, f"{top}/{page}", project)
            except Hidden:
                continue
            except Denied as refusal:  # a server that shows no folders may still show a page
                refusals.append(refusal)
                continue
            if found := _of_build(listed, folder, only_inside=page == flat):
                return found
        if refusals:
            raise refusals[0]
        return []

    def _listed(self, kind: str, url: str, project: str) -> list[IndexFile]:
        with self._page_locks.setdefault(url, threading.Lock()):
            if url not in self._pages:
                self._pages[url] = self._read(url, project)
        named = ((file, _version(file, project)) for file in self._pages[url])
        return [
            IndexFile(
                name=file.filename,
                link=self._link(kind, file.url),
                version=version,
                sha256=file.digests.get("sha256"),
                size=file.size,
                uploaded=file.upload_time.date() if file.upload_time else None,
                requires_python=file.requires_python,
                yanked=file.is_yanked,
                has_metadata=bool(file.has_metadata),
            )
            for file, version in named
            if version
        ]

    def _link(self, kind: str, link: str) -> Link:
        """Where to download a listed file, and whether its index vouches for that host.

        PyPI and its mirrors keep their files on other hosts. A framework's index need not.
        """
        url = policy.link_at_mirror(self._web.settings, kind, link)
        return Link(url, vouched=kind == "pypi" or policy.may_contact(self._web.settings, url))

    def _read(self, url: str, project: str) -> list["DistributionPackage"]:
        import pypi_simple

        try:
            response = self._web.get(url, {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED})
            # By the content, as buckets and proxies give a page any Content-Type.
            if response.content.lstrip().startswith(b"{"):
                return pypi_simple.ProjectPage.from_json_data(
                    response.json(), response.url
                ).packages
            page = pypi_simple.ProjectPage.from_html(project, response.content, response.url)
        except NotFound:
            return []
        except (ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
            why = str(error).partition("\n")[0]
            message = f"{urldefragauth(url)} is not a package index: {why}"
            raise OutOfReach(self._web.settings.redact(message)) from None
        files = [file for file in map(_named, page.packages) if _FILE.search(file.filename)]
        if not files and not _is_listing(response, page.packages):
            raise page_instead(self._web.settings, response, response.content, "a list of packages")
        return files


def _last_part(url: str) -> str:
    return unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]


def _named(file: "DistributionPackage") -> "DistributionPackage":
    """The file, with its name taken from its URL where that ends in a package's name.

    A link's text may hold a folder, and a web server's listing shortens it.
    """
    name = _last_part(file.url)
    return replace(file, filename=name if _FILE.search(name) else _last_part(file.filename))


def _is_listing(response: requests.Response, links: list["DistributionPackage"]) -> bool:
    """Whether a page with no files is a list, empty or of folders, and not a page for people."""
    if _LISTING.search(response.text):
        return True
    beside_links = re.sub(r"(?is)<a\b.*?</a>|<(?!form|script|input)[^>]*>", "", response.text)
    bare = all(link.filename.rstrip("/") in (_last_part(link.url), "..") for link in links)
    return bare and not beside_links.strip() and "refresh" not in response.text.lower()


def _version(file: "DistributionPackage", project: str) -> str | None:
    """The version in a file's name. None if it cannot be read, or is another project's file."""
    from pypi_simple import UnparsableFilenameError, parse_filename

    owner: str | None
    if file.filename.endswith(".whl") and file.filename.count("-") >= 4:
        owner, version = file.filename.split("-")[:2]
    else:
        try:
            owner, version, _ = parse_filename(file.filename, project)
        except UnparsableFilenameError:
            return None
    return version if canonicalize_name(owner or project) == project else None


def _of_build(files: list[IndexFile], folder: str, *, only_inside: bool) -> list[IndexFile]:
    """The files that are built for the CUDA that `folder` names.

    Old wheels have one name whatever their CUDA, so a link inside the folder wins over its
    namesakes. With `only_inside`, a file with no +label must be inside it.
    """
    inside = {f.name: f for f in files if f"/{folder}/" in unquote(f.link.url)}
    return [
        file
        for file in ({f.name: f for f in files} | inside).values()
        if (label := (file.version or "").partition("+")[2]) == folder
        or (not label and (file.name in inside or not only_inside))
    ]
