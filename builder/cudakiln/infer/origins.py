"""Keeps a private package from becoming PyPI's package of that name, which may be anybody's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from cudakiln.compat.addons import addon
from cudakiln.compat.system_needs import system_needs_of
from cudakiln.errors import BadInput
from cudakiln.infer.evidence import Dependency, Origin
from cudakiln.infer.notes import listing, plain
from cudakiln.infer.providers import public_packages
from cudakiln.infer.tables import packages, sources

_CHANNEL_SERVER = re.compile(r"conda\.(?:anaconda|binstar)\.org/")
# What `pip freeze` prints for a package that conda built.
_CONDA_BUILD = re.compile(r"file:.*(?:_\d{10,}/work|/conda-bld/|/feedstock_root/|/croot/)")
_SHOWN = 8


@dataclass
class Origins:
    """Collects the packages that may be private, so that one message names them all."""

    indexes: Iterable[Origin]
    mirror: str | None  # the site's own index, from which `lock` takes what PyPI would give
    _private: dict[Origin, list[str]] = field(default_factory=dict)

    def check(self, dependency: Dependency) -> str | None:
        """The reason to leave out a package from a doubtful conda channel, else None.

        A package from any other doubtful origin is recorded, for `require_public` to refuse.
        """
        origin = self._doubtful_origin(dependency)
        if origin and origin.conda and _is_a_name(origin.address):
            channel = plain(origin.address)
            return f"it may be the channel {channel}'s own; add it to `pip` if PyPI's is the same"
        if origin:
            self._private.setdefault(origin, []).append(dependency.name)
        return None

    def require_public(self) -> None:
        lines = [
            f"{origin.where}: {listing(names, _SHOWN)} may come from {origin.address}"
            for origin, names in list(self._private.items())[:_SHOWN]
        ]
        if lines:
            advice = (
                "PyPI's package of the same name may be a stranger's, so no recipe was written.\n"
                "If that is an index that also serves PyPI's packages, name it in "
                "CUDAKILN_MIRROR_PYPI. Otherwise run init without that line and the private "
                "packages, and add them to the recipe's `pip` as git repositories or folders."
            )
            raise BadInput("\n".join([*map(plain, lines), advice]))

    def _doubtful_origin(self, dependency: Dependency) -> Origin | None:
        if dependency.folder or (dependency.url or "").startswith("git+"):
            return None
        table, name, own = packages(), dependency.name, dependency.origin
        is_known = (
            table.is_known(name)
            or name in table.misnamed
            or bool(system_needs_of(name).nvcc or addon(name))
            or (dependency.conda and (name in table.conda_to_pypi or name in public_packages()))
        )
        if own:
            # A well-known name on a private server is a fork. On the author's disk, or in a
            # channel, it is a copy.
            is_copy = is_known and (own.conda or not re.match(r"(?!file)[\w+]+://", own.address))
            return None if is_copy or self._is_public(own) else own
        # pip never looks in a channel. A conda list may hold what pip installed.
        possible = (
            o for o in (*dependency.indexes, *self.indexes) if dependency.conda or not o.conda
        )
        doubtful = [origin for origin in possible if not is_known and not self._is_public(origin)]
        return min(doubtful, key=lambda origin: _is_a_name(origin.address), default=None)

    def _is_public(self, origin: Origin) -> bool:
        if _CONDA_BUILD.match(origin.address.replace("\\", "/")):
            return True
        place = _place(origin.address)
        if self.mirror and place.startswith(_place(self.mirror)):
            return True
        if origin.conda and (_is_a_name(origin.address) or _CHANNEL_SERVER.match(place)):
            return _CHANNEL_SERVER.sub("", place).partition("/")[0].lower() in sources().channels
        return any(re.match(each, place) for each in (*sources().repositories, *sources().makers))


def _is_a_name(channel: str) -> bool:
    """Whether a channel is one of the public server's, by its name or its address there."""
    by_name = re.fullmatch(r"\w[\w-]*(/[\w./-]*)?", channel)
    return bool(by_name or (_CHANNEL_SERVER.match(_place(channel)) and "/t/" not in channel))


def _place(address: str) -> str:
    """An address without its scheme and login, and ending in one slash."""
    return re.sub(r"^[\w+]+://([^/]*@)?", "", address).rstrip("/") + "/"
