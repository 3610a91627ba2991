"""Checks of Python and its packages against the lock."""

import importlib
import platform
import re
import sys

from cudakiln.guest.checks import tools
from cudakiln.guest.checks.distributions import canonical, conda_versions, installed, site_folders
from cudakiln.guest.checks.framework import probe_class
from cudakiln.guest.checks.model import TYPE_CHECKING, Failure, Skip, require, require_none
from cudakiln.guest.checks.versions import numbers

if TYPE_CHECKING:
    from cudakiln.guest.checks.facts import Facts  # noqa: F401

_BUILD_SUFFIX = r"-(gpu|cpu|headless|cu\d+\w*|cuda\d+\w*)$"
_SUFFIXES = {"alpha": "a", "beta": "b", "c": "rc", "pre": "rc", "preview": "rc"}
_SUFFIXES.update(dict.fromkeys(("", "r", "rev"), "post"))


def check_python(facts):
    # type: (Facts) -> str
    facts.require_version("Python", platform.python_version(), facts.python)
    return "Python " + platform.python_version()


def check_versions(facts):
    # type: (Facts) -> str
    versions = {name: each.version for name, each in installed(site_folders()).items()}
    conda = conda_versions()
    locked = facts.conda_packages if conda else {}
    problems = _differences(facts.python_packages, versions) + _differences(locked, conda)
    require_none(problems)
    return "%d packages have their locked versions" % (len(facts.python_packages) + len(locked))


def _differences(locked, found):
    # type: (dict[str, str], dict[str, str]) -> list[str]
    return [
        "%s is %s, but the lock says %s" % (name, found.get(name, "missing"), version)
        for name, version in sorted(locked.items())
        if name not in found or _normal(found[name]) != _normal(version)
    ]


def _normal(version):
    # type: (str) -> tuple[str, list[str]]
    """One form for the spellings of a version: 1.0-beta.1, 1.0.0b1 and 1b1+cu111."""
    public = version.lower().split("+")[0]
    release = ".".join(map(str, numbers(public)))
    suffix = re.sub(r"^v?[\d.]*", "", public)
    parts = re.findall(r"([a-z]*)[-_.]?0*(\d*)", suffix)
    # A number with no word, as in 1.0-1, is a post-release.
    marks = [_SUFFIXES.get(word, word) + number for word, number in parts if word or number]
    return re.sub(r"(\.0)+$", "", release), marks


def check_requirements(facts):
    # type: (Facts) -> str
    present = installed(sys.path)
    if "pip" not in present and not facts.is_image:
        raise Skip("this environment has no pip to ask")
    status, output = tools.attempt([sys.executable, "-m", "pip", "check"])
    lines = [
        line for line in output.splitlines() if re.match(r"\S+ \d\S* (requires|has|is) ", line)
    ]
    require(status == 0 or lines, "pip check failed:\n" + tools.first_errors(output))
    builds = {re.sub(_BUILD_SUFFIX, "", name) for name in present}
    require_none([line for line in lines if not _is_harmless(line, builds, facts)])
    return "every package has what it requires"


def _is_planned(package, facts):
    # type: (str, Facts) -> bool
    """Whether `package` is a framework that the image has, maybe as a variant of another name.

    So it counts where the lock leaves it out on purpose.
    """
    if package in facts.left_out:
        return True
    names = [choice["name"] for choice in facts.frameworks]
    return any(re.match("(%s)$" % (probe_class(n).distributions or n), package) for n in names)


def _is_harmless(complaint, builds, facts):
    # type: (str, set[str], Facts) -> bool
    # A wheel with a wrong tag inside still works, and tensorflow-gpu does for tensorflow.
    missing = re.search(r"requires (\S+), which is not installed", complaint)
    if missing:
        name = canonical(missing.group(1))
        return re.sub(_BUILD_SUFFIX, "", name) in builds or _is_planned(name, facts)
    return "not supported on this platform" in complaint


def check_imports(facts):
    # type: (Facts) -> str
    present = installed(site_folders())
    imported, problems = [], []
    for name in map(canonical, facts.requested):
        builds = [each for each in present if re.sub(_BUILD_SUFFIX, "", each) == name]
        if name not in present and not builds:
            # conda also installs programs and C libraries, which have nothing to import.
            if name not in facts.conda_packages and not _is_planned(name, facts):
                problems.append("%s is not installed" % name)
            continue
        for module in (present.get(name) or present[builds[0]]).modules():
            try:
                importlib.import_module(module)
                imported.append(module)
            except Exception as error:
                problems.append("import %s: %s: %s" % (module, type(error).__name__, error))
    if problems:
        raise Failure("\n".join(problems))
    return ", ".join(imported) or "the requested packages hold no modules"
