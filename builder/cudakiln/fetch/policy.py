"""Each origin's address, and which hosts a firewalled site lets us contact."""

from __future__ import annotations

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from requests.utils import should_bypass_proxies

from cudakiln.frameworks import own_indexes

if TYPE_CHECKING:  # `render` comes here for an address, and reads no settings
    from cudakiln.settings import Settings

UPSTREAM = {
    # First, since a framework's index may share a folder of that server with cuDNN's archives.
    "nvidia": "https://developer.download.nvidia.com/compute",
    **{name: index.address for name, index in own_indexes().items()},
    "github": "https://github.com",
}
_ALIASES = {name: index.aliases for name, index in own_indexes().items()}


def origin_address(settings: Settings, origin: str) -> str | None:
    """The site's mirror, else the default. None where apt's own sources decide."""
    if origin in settings.mirrors:
        return settings.mirrors[origin]
    if origin == "conda":
        from rattler import Channel

        return Channel("conda-forge").base_url.rstrip("/")
    if origin == "pypi":
        from pypi_simple import PYPI_SIMPLE_ENDPOINT

        return PYPI_SIMPLE_ENDPOINT.rstrip("/")
    return UPSTREAM.get(origin)


def through_mirror(settings: Settings, url: str) -> str:
    """`url` at the site's mirror of its server, where there is one."""
    origin, path = upstream_of(url)
    return settings.mirrors[origin] + path if origin in settings.mirrors else url


def upstream_of(url: str) -> tuple[str, str]:
    """The origin whose own server holds `url`, and the path under it. Empty for any other."""
    secure = url.replace("http://", "https://", 1)
    for origin, upstream in UPSTREAM.items():
        for address in (upstream, *_ALIASES.get(origin, ())):
            if secure.startswith(f"{address}/"):
                return origin, secure.removeprefix(address)
    return "", ""


def link_at_mirror(settings: Settings, origin: str, link: str) -> str:
    """Where to get a file that the index of `origin` links to.

    A mirror often copies the pages as they are. Their links then name upstream's servers, or
    start at upstream's top folder, as /whl/cu111/... does.
    """
    mirror = settings.mirrors.get(origin)
    if (
        mirror
        and origin in UPSTREAM
        and not _without_login(link).startswith(f"{_without_login(mirror)}/")
    ):
        top, path = urlsplit(UPSTREAM[origin]).path, urlsplit(link).path
        if path.startswith(f"{top}/"):
            link = mirror + path.removeprefix(top)
    return _without_login(through_mirror(settings, link))


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def host_of(url_or_host: str) -> str:
    return urlsplit(url_or_host if "://" in url_or_host else f"//{url_or_host}").hostname or ""


def registry_of(image: str) -> str:
    first, slash, _ = image.partition("/")
    named = slash and ("." in first or ":" in first or first == "localhost")
    return first if named else "docker.io"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxies_for(settings: Settings, url: str) -> dict[str, str]:
    """The `proxies` of a request. Only an empty address keeps the environment's out."""
    if is_loopback(host_of(url)):
        return dict.fromkeys(("http", "https", "all"), "")
    if settings.proxy and not should_bypass_proxies(url, None):
        return dict.fromkeys(("http", "https"), settings.proxy)
    return {}


def may_contact(settings: Settings, url_or_host: str) -> bool:
    host = host_of(url_or_host)
    if not settings.packages_only or is_loopback(host):
        return True
    if host in map(host_of, settings.mirrors.values()):
        return True
    if settings.registry and host == host_of(registry_of(f"{settings.registry}/")):
        return True
    return any(host == host_of(origin_address(settings, o) or "") for o in ("conda", "pypi"))
