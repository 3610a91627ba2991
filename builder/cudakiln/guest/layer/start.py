"""Switches the layer on. A .pth file calls this as Python starts."""

import importlib
import os

from cudakiln.guest.layer import callers, python

SWITCH = "CUDAKILN_LAYER"

written_for = {}  # type: dict[str, tuple[int, ...]]  # each framework's old release


def start(releases, layers, old_packages):
    # type: (dict[str, tuple[int, ...]], list[str], list[str]) -> None
    """`layers` are the frameworks whose folders restore their release among `releases`."""
    if written_for or os.environ.get(SWITCH, "").lower() in ("off", "0", "no", "false"):
        return
    written_for.update(releases)
    callers.old_packages.update(old_packages)
    python.install()
    for name in layers:
        importlib.import_module("cudakiln.frameworks.%s.layer" % name).install(releases[name])
