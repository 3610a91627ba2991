"""tf.keras with the names of an earlier 2.x, and the private paths that projects import from."""

import functools
import importlib
import importlib.util

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import View
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any, Callable, NoReturn  # noqa: F401

_OPTIMIZERS = "Adadelta Adagrad Adam Adamax Ftrl Nadam Optimizer RMSprop SGD"
_PUBLIC = """activations applications backend callbacks constraints datasets initializers layers
losses metrics models optimizers preprocessing regularizers utils"""
_LAYERS = """advanced_activations convolutional convolutional_recurrent core dense_attention
embeddings local merge noise normalization normalization_v2 pooling recurrent_v2 wrappers"""


def internal(tf, *paths):
    # type: (Any, *str) -> Any
    """The first of these private modules that the installed Keras has."""
    try:
        root = tf.keras.Model.__module__.partition(".engine")[0]
        return importlib.import_module("%s.%s" % (root, paths[0]))
    except ImportError:
        if len(paths) == 1:
            raise
    return internal(tf, *paths[1:])


def _refusal(name, way_out):
    # type: (str, str) -> Callable[..., NoReturn]
    def refuse(*arguments, **options):
        # type: (*Any, **Any) -> NoReturn
        raise NotRestored("tf.keras has lost %s" % name, way_out)

    return refuse


def public(tf, written_for):
    # type: (Any, tuple[int, ...]) -> View
    new = tf.keras
    keras = View("tensorflow.keras", new)

    def give(name, **names):
        # type: (str, **Any) -> None
        setattr(keras, name, View("tensorflow.keras." + name, getattr(keras, name), **names))

    give(
        "utils",
        multi_gpu_model=_refusal("multi_gpu_model", "Use tf.distribute.MirroredStrategy."),
        HDF5Matrix=_refusal("HDF5Matrix", "Pass the arrays, or a tf.data.Dataset."),
    )
    if written_for < (2, 11) and hasattr(new.optimizers, "legacy"):
        # The new classes ignore `lr`, refuse `decay`, and place epsilon differently.
        legacy = new.optimizers.legacy
        give("optimizers", **{name: getattr(legacy, name) for name in _OPTIMIZERS.split()})
        give("optimizers", get=functools.partial(new.optimizers.get, use_legacy_optimizer=True))
    if written_for < (2, 13) and hasattr(new.utils, "legacy"):
        names = "serialize_keras_object", "deserialize_keras_object"
        give("utils", **{name: getattr(new.utils.legacy, name) for name in names})
    if not hasattr(new.mixed_precision, "experimental"):
        give("mixed_precision", experimental=_mixed_precision(new.mixed_precision))
    if not hasattr(new.experimental, "LinearCosineDecay"):
        schedules = internal(tf, "optimizers.schedules.learning_rate_schedule")
        names = "LinearCosineDecay", "NoisyLinearCosineDecay"
        give("experimental", **{name: getattr(schedules, name) for name in names})
    return keras


def _mixed_precision(new):
    # type: (Any) -> View
    def scaling(optimizer, loss_scale):
        # type: (Any, Any) -> Any
        if loss_scale == "dynamic":
            return new.LossScaleOptimizer(optimizer)
        return new.LossScaleOptimizer(optimizer, dynamic=False, initial_scale=loss_scale)

    def policy(name, loss_scale="auto"):
        # type: (str, Any) -> Any
        if loss_scale not in ("auto", "dynamic"):
            raise NotRestored("A Policy has no `loss_scale`", "Give it to a LossScaleOptimizer.")
        return new.Policy(name)

    names = {"LossScaleOptimizer": scaling, "Policy": policy, "set_policy": new.set_global_policy}
    return View("tensorflow.keras.mixed_precision.experimental", new, **names)


class _Both(View):
    """A public module, with the names and submodules of the private one behind it."""

    def __getattr__(self, name):
        # type: (str) -> Any
        try:
            return View.__getattr__(self, name)
        except AttributeError:
            if name.startswith("__"):
                raise
        try:
            return getattr(self._private, name)
        except AttributeError:
            path = "%s.%s" % (self._private.__name__, name)
            if not hasattr(self._private, "__path__") or not importlib.util.find_spec(path):
                raise
        return importlib.import_module(path)


def private(tf, keras):
    # type: (Any, Any) -> Any
    """tensorflow.python.keras. From 2.6 it is a stale copy, which does not mix with tf.keras."""
    inside = importlib.import_module(tf.keras.Model.__module__.partition(".engine")[0])
    if inside.__name__ == "tensorflow.python.keras":
        return inside
    top = _Both("keras", keras, _private=inside, __version__="2.4.0")  # type: Any
    for name in _PUBLIC.split():
        setattr(
            top, name, _Both("keras." + name, getattr(keras, name), _private=internal(tf, name))
        )
    vars(top.layers).update(dict.fromkeys(_LAYERS.split(), top.layers))
    first = View("keras.layers.recurrent", top.layers)  # version 1's, with hard_sigmoid
    for name in ("LSTM", "GRU", "LSTMCell", "GRUCell"):
        setattr(first, name, getattr(tf.compat.v1.keras.layers, name))
    top.layers.recurrent, top.layers.Conv = (
        first,
        internal(tf, "layers.convolutional.base_conv").Conv,
    )
    top.optimizer_v2 = internal(tf, "optimizers.legacy", "optimizers.optimizer_v2", "optimizer_v2")
    top.optimizers.optimizer_v2 = top.optimizer_v2
    top.utils.generic_utils = _Both(
        "keras.utils.generic_utils", keras.utils, _private=internal(tf, "utils.generic_utils")
    )
    top.engine = _Both("keras.engine", top.layers, _private=internal(tf, "engine"))
    return top
