"""Checks that each origin's server answers, with the client that builds use."""

import threading
import time

from cudakiln.doctor.model import Check, Status
from cudakiln.errors import Denied, KilnError
from cudakiln.fetch.failures import is_web_page, page_instead
from cudakiln.fetch.http import NotFound, Web
from cudakiln.fetch.index import Index
from cudakiln.fetch.policy import may_contact
from cudakiln.frameworks import all_frameworks, own_indexes
from cudakiln.settings import ORIGINS, Settings

_PATIENCE_SECONDS = 15
# A file that every true mirror has, which shows an address that is a folder too high or too low.
_LANDMARKS = {
    "conda": "linux-64/repodata.json",
    "pypi": "pip/",
    "debian": "dists/bookworm/InRelease",
    "ubuntu": "dists/xenial/InRelease",
    "nvidia": "cuda/repos/ubuntu1604/x86_64/Release",
    **{
        name: index.landmark_path + "/" * (not index.landmark.endswith(".html"))
        for name, index in own_indexes().items()
    },
}
# These are web pages, as a login page is, so they are read as `lock` reads them.
_LISTED = {
    "pypi": ("pypi", "pip"),
    **{name: (f"{name}/{i.landmark}", i.projects[0]) for name, i in own_indexes().items()},
}
_HEAD_BYTES = 16 * 1024


def check_mirrors(settings: Settings) -> list[Check]:
    results = {origin: _unreachable(origin, "No answer came in time.") for origin in ORIGINS}
    web = Web(settings)

    def ask(origin: str) -> None:
        results[origin] = _check(web, origin)

    # Daemons, as a firewall that drops packets would hold up the exit for a minute.
    threads = [threading.Thread(target=ask, args=(origin,), daemon=True) for origin in ORIGINS]
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(results.values())


def _check(web: Web, origin: str) -> Check:
    name, address, redact = f"mirror {origin}", web.address(origin), web.settings.redact
    if address is None:
        return Check(name, Status.SKIPPED, "None is set, so apt uses the OS image's own sources.")
    if not may_contact(web.settings, address):
        return Check(name, Status.SKIPPED, "None is set, and packages_only rules out the origin.")
    try:
        _probe(web, origin, address)
    except NotFound as error:
        if origin in _LANDMARKS:
            fix = (
                f"Correct mirrors.{origin}: it must be the folder that holds {_LANDMARKS[origin]}."
            )
            return Check(name, Status.WARNING, redact(str(error)), "mirror-wrong-folder", fix)
    except Denied as error:
        cause, _, fix = redact(str(error)).partition("\n")
        fix = fix or _consequence(origin)
        return Check(name, Status.WARNING, f"{origin}: {cause}", "mirror-unreachable", fix)
    except (KilnError, OSError) as error:
        return _unreachable(origin, redact(str(error)))
    return Check(name, Status.OK, redact(address))


def _probe(web: Web, origin: str, address: str) -> None:
    if origin in _LISTED:
        if not Index(web).files(*_LISTED[origin]):
            raise NotFound(f"{address} lists no {_LISTED[origin][1]}.")
        return
    with web.get(f"{address}/{_LANDMARKS.get(origin, '')}", stream=True) as response:
        head = next(response.iter_content(_HEAD_BYTES), b"")
        if origin in _LANDMARKS and is_web_page(head):
            raise page_instead(web.settings, response, head, "the file")


def _consequence(origin: str) -> str:
    if any(origin in known.addon_indexes for known in all_frameworks()):
        return f"A new lock builds the add-ons of {origin} from source, which is slow."
    return f"Builds that need {origin} will fail; prebuilt images still run."


def _unreachable(origin: str, reason: str) -> Check:
    fix = (
        f"{_consequence(origin)} Name a mirror in "
        f"CUDAKILN_MIRROR_{origin.upper()}, or a proxy in CUDAKILN_PROXY."
    )
    return Check(
        f"mirror {origin}", Status.WARNING, f"{origin}: {reason}", "mirror-unreachable", fix
    )
