"""What the image should hold, according to its manifest."""

import json
import re

from cudakiln.guest.checks.distributions import canonical
from cudakiln.guest.checks.model import TYPE_CHECKING, require
from cudakiln.guest.checks.versions import agrees

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

MANIFEST = "/usr/share/cudakiln/manifest.json"
WRONG_NUMBERS = "/usr/share/cudakiln/wrong-numbers.json"
CUDA_HOME = "/usr/local/cuda"


class Facts(object):
    is_image = True
    source = "the lock"  # what says which versions there should be
    arguments = ()  # type: tuple[str, ...]  # with which a worker comes to the same facts
    description = None  # type: dict[str, Any] | None  # for a report, where no image is named

    def __init__(self, manifest):
        # type: (dict[str, Any]) -> None
        self._lock = manifest["lock"]
        plan = self._lock["plan"]
        self.has_cuda = plan["flavour"] == "cuda"  # type: bool
        self.needs_cuda = self.has_cuda  # a framework that was built without it is a failure
        self.bundled = plan["base"] == "bundled"  # type: bool
        self.has_nvcc = bool(plan.get("nvcc"))
        self.architectures = plan.get("architectures") or []  # type: list[str]
        self.frameworks = plan["frameworks"]  # type: list[dict[str, Any]]
        self.requested = manifest.get("requested") or []  # type: list[str]
        self.left_out = self._lock.get("left_out") or []  # type: list[str]
        self.python_packages = self._versions("tools", "frameworks", "extras")
        self._take_in_commits(manifest.get("fallbacks") or [])
        self.conda_packages = self._versions("conda")
        self.python = self.conda_packages.get("python", plan["python"])  # type: str

        # A bundled plan names the versions that were tested, which the wheels need not bring.
        self.cuda = self._locked(r"cudatoolkit|cuda-cudart|nvidia-cuda-runtime(-cu\d+)?")
        self.cudnn = self._locked(r"(lib)?cudnn|nvidia-cudnn(-cu\d+)?")
        if not self.bundled:
            self.cuda = self.cuda or plan.get("cuda")
            self.cudnn = self.cudnn or plan.get("cudnn")
        self.nvrtc = self._locked(r"cudatoolkit|(nvidia-)?cuda-nvrtc(-cu\d+)?")
        if not self.bundled:
            self.nvrtc = self.nvrtc or self.cuda
        self.nvcc = self._locked("cuda-nvcc(-tools|-impl)?", ("cuda_addons", "cuda", "conda"))
        if not self.nvcc:
            self.nvcc = "11.8" if plan.get("nvcc") == "debian" else plan.get("cuda")

    def framework(self, name):
        # type: (str) -> dict[str, Any] | None
        return next((choice for choice in self.frameworks if choice["name"] == name), None)

    def require_version(self, what, found, expected, parts=3):
        # type: (str, str, str | None, int) -> None
        message = "%s is %s, but %s says %s" % (what, found, self.source, expected)
        require(agrees(found, expected or "", parts), message)

    def _take_in_commits(self, fallbacks):
        # type: (list[str]) -> None
        """A framework from git replaces its locked package, unless git was unreachable."""
        from_git = [each["name"] for each in self._lock.get("sources") or () if each.get("commit")]
        for choice in (each for each in self.frameworks if each["name"] in from_git):
            if choice["name"] in fallbacks:
                choice["version"] = self.python_packages[choice["name"]]
            self.python_packages[choice["name"]] = choice["version"]

    def _versions(self, *groups):
        # type: (*str) -> dict[str, str]
        packages = [package for group in groups for package in self._lock.get(group) or ()]
        return {canonical(package["name"]): package["version"] for package in packages}

    def _locked(self, pattern, groups=None):
        # type: (str, tuple[str, ...] | None) -> str | None
        if groups is None and not self.bundled:
            # An older assembled base also takes header wheels, of another CUDA than its own.
            groups, pattern = ("cuda", "cuda_addons"), "(?!nvidia-)(?:%s)" % pattern
        versions = self._versions(*(groups or ("frameworks",)))
        names = [name for name in sorted(versions) if re.match("(?:%s)$" % pattern, name)]
        return versions[names[0]] if names else None


def load_facts():
    # type: () -> Facts
    with open(MANIFEST, "rb") as file:
        return Facts(json.loads(file.read().decode("utf-8")))
