"""Stand-alone Keras's compatibility layer: a view over the Keras 2 that TensorFlow 2 brings.

tf.keras gives the layers and the graph between them. What trains them (losses, optimisers,
`compile` and the loops) is written here, as nearly each part of it changed its meaning.
"""

import importlib

from cudakiln.guest.layer.imports import add_view


def install(written_for):
    # type: (tuple[int, ...]) -> None
    module = "view" if written_for < (2, 4) else "forwarding"
    add_view("keras", lambda: importlib.import_module("%s.%s" % (__name__, module)).make())
