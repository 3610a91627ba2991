"""Tells old code, which gets the old meanings, from the framework's own and from newer libraries.

Old code is whatever lies outside Python's own folders, such as the project, a notebook or `-c`,
and the installed packages that the lock found to be of the project's time.
"""

import os
import sys

TYPE_CHECKING = False  # Python 2.7 has no `typing`
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

old_packages = set()  # type: set[str]  # by their canonical names

_LIBRARY = os.path.dirname(os.__file__) + os.sep
_SITE = _LIBRARY + "site-packages" + os.sep
_verdicts = {}  # type: dict[str, bool]  # by file
_old_paths = []  # type: list[tuple[str, ...]]  # holds one item, once that has been read


def is_old(scope):
    # type: (dict[str, Any]) -> bool
    """Whether these are the globals of old code."""
    file = scope.get("__file__")
    if not file:  # a prompt or a notebook, else code that a library made
        return scope.get("__name__") == "__main__"
    verdict = _verdicts.get(file)
    if verdict is None:
        is_ours = str(scope.get("__name__")).startswith("cudakiln.")
        verdict = _verdicts[file] = not is_ours and _is_old_file(os.path.abspath(file))
    return verdict


def caller_is_old(depth=1):
    # type: (int) -> bool
    """Whether old code called the function that asks. A greater `depth` looks further up."""
    return is_old(sys._getframe(depth + 1).f_globals)


def _is_old_file(path):
    # type: (str) -> bool
    if not path.startswith(_LIBRARY):
        return True
    if not _old_paths:
        _old_paths.append(tuple(_files_of(old_packages)))
    return path.startswith(_old_paths[0])


def _files_of(packages):
    # type: (set[str]) -> list[str]
    """The Python files of these packages. A path that starts with one is it, or its bytecode."""
    files = []  # type: list[str]
    for entry in os.listdir(_SITE):
        name = entry.partition("-")[0].lower().replace("_", "-").replace(".", "-")
        record = os.path.join(_SITE, entry, "RECORD")
        if name in packages and os.path.exists(record):
            with open(record) as lines:
                paths = (line.partition(",")[0] for line in lines)
                files += [_SITE + path for path in paths if path.endswith(".py")]
    return files
