"""An early TensorFlow 2 on a later one. Nearly all that changed is in Keras."""

import functools
import importlib

from cudakiln.guest.layer import start
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import View, add_view
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def install(written_for):
    # type: (tuple[int, ...]) -> None
    add_view("tensorflow", lambda: _view(written_for))
    if "keras" not in start.written_for:  # else that framework's layer answers
        add_view("keras", lambda: _view(written_for).python.keras)


class _Version2(View):
    def __getattr__(self, name):
        # type: (str) -> Any
        if name == "estimator" and not hasattr(self._under, name):
            raise NotRestored("TensorFlow 2.16 has no Estimator", "Train with tf.keras.")
        return View.__getattr__(self, name)


@functools.lru_cache(None)
def _view(written_for):
    # type: (tuple[int, ...]) -> View
    tf = importlib.import_module("tensorflow")
    if not hasattr(tf.keras.Model, "fit_generator"):
        raise NotRestored(
            "tf.keras is Keras 3 here", "Install tf-keras; set TF_USE_LEGACY_KERAS=1."
        )
    here = __name__.rpartition(".")[0]
    names = importlib.import_module(here + ".keras2_names")
    importlib.import_module(here + ".keras2_meanings").restore_all(tf, written_for)
    keras = names.public(tf, written_for)
    python = View("tensorflow.python", importlib.import_module("tensorflow.python"))
    vars(python)["keras"] = names.private(tf, keras)
    view = _Version2("tensorflow", tf, keras=keras, optimizers=keras.optimizers, python=python)
    vars(view)["__version__"] = ".".join(map(str, written_for))
    vars(view)["compat"] = View("tensorflow.compat", tf.compat, v2=view)
    strategy = tf.distribute.Strategy
    if not hasattr(strategy, "experimental_run_v2"):
        strategy.experimental_run_v2 = strategy.run
    return view
