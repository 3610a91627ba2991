"""The module that version 1 code gets from `import tensorflow`."""

import importlib

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import View

if TYPE_CHECKING:
    from typing import Any  # noqa: F401


class _Version1(View):
    def __getattr__(self, name):
        # type: (str) -> Any
        if name == "contrib":
            contrib = importlib.import_module("cudakiln.frameworks.tensorflow.layer.contrib")
            self.contrib = contrib.make(self)
            return self.contrib
        return View.__getattr__(self, name)


def make(written_for):
    # type: (tuple[int, ...]) -> Any
    real = importlib.import_module("tensorflow")
    real.compat.v1.disable_v2_behavior()
    version = ".".join(map(str, written_for))
    tf = _Version1("tensorflow", real.compat.v1, __version__=version, VERSION=version)
    vars(tf)["compat"] = View("tensorflow.compat", real.compat, v1=tf)
    return tf
