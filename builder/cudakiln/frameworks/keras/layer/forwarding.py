"""Keras 2.4 to 2.15 were tf.keras under another name, which TensorFlow's layer gives."""

from cudakiln.guest.layer import start
from cudakiln.guest.layer.imports import View
from cudakiln.guest.layer.patching import NotRestored


def make():
    # type: () -> View
    if "tensorflow" not in start.written_for:
        raise NotRestored("This is Keras 3", "Add tensorflow to the recipe's `written_for`.")
    scope = {"__name__": "__main__"}  # as old code would import it
    exec("from tensorflow.python import keras", scope)
    return View("keras", scope["keras"], __version__=".".join(map(str, start.written_for["keras"])))
