"""The losses and metrics, and how each was brought down to one number."""

from cudakiln.frameworks.keras.layer import backend, under
from cudakiln.frameworks.keras.layer.under import RELEASE, keras, tf
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

new = backend.new
_ENTROPY = backend.CROSSENTROPIES  # type: dict[str, Any]
_UNCHANGED = """mean_squared_error mean_absolute_error mean_absolute_percentage_error
mean_squared_logarithmic_error categorical_hinge poisson"""
_SHORT = {
    "mse": "mean_squared_error",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "msle": "mean_squared_logarithmic_error",
    "kld": "kullback_leibler_divergence",
    "cosine": "cosine_proximity",
}


def categorical_crossentropy(y_true, y_pred, from_logits=False, label_smoothing=0):
    # type: (Any, Any, bool, float) -> Any
    if label_smoothing:
        classes = tf.cast(tf.shape(y_true)[1], y_pred.dtype)
        y_true = y_true * (1.0 - label_smoothing) + label_smoothing / classes
    return _ENTROPY["categorical_crossentropy"](y_true, y_pred, from_logits)


def sparse_categorical_crossentropy(y_true, y_pred, from_logits=False, axis=-1):
    # type: (Any, Any, bool, int) -> Any
    return _ENTROPY["sparse_categorical_crossentropy"](y_true, y_pred, from_logits, axis)


def binary_crossentropy(y_true, y_pred, from_logits=False, label_smoothing=0):
    # type: (Any, Any, bool, float) -> Any
    if label_smoothing:
        y_true = y_true * (1.0 - label_smoothing) + label_smoothing / 2.0
    return new.mean(_ENTROPY["binary_crossentropy"](y_true, y_pred, from_logits), -1)


def hinge(y_true, y_pred):
    # type: (Any, Any) -> Any
    if RELEASE >= (2, 3):  # which reads labels of 0 as -1
        return keras.losses.hinge(y_true, y_pred)
    return new.mean(tf.maximum(1.0 - y_true * y_pred, 0.0), -1)


def squared_hinge(y_true, y_pred):
    # type: (Any, Any) -> Any
    if RELEASE >= (2, 3):
        return keras.losses.squared_hinge(y_true, y_pred)
    return new.mean(tf.square(tf.maximum(1.0 - y_true * y_pred, 0.0)), -1)


def cosine_proximity(y_true, y_pred, axis=-1):
    # type: (Any, Any, int) -> Any
    reduce = new.sum if RELEASE >= (2, 0, 9) else new.mean
    return -reduce(new.l2_normalize(y_true, axis) * new.l2_normalize(y_pred, axis), axis)


def kullback_leibler_divergence(y_true, y_pred):  # for its name, which tf.keras changed
    # type: (Any, Any) -> Any
    return keras.losses.kld(y_true, y_pred)


def logcosh(y_true, y_pred):
    # type: (Any, Any) -> Any
    return keras.losses.logcosh(y_true, y_pred)


def binary_accuracy(y_true, y_pred, threshold=0.5):
    # type: (Any, Any, float) -> Any
    guessed = tf.round(y_pred) if RELEASE < (2, 3) else tf.cast(y_pred > threshold, y_pred.dtype)
    return new.mean(tf.equal(y_true, guessed), -1)


def categorical_accuracy(y_true, y_pred):
    # type: (Any, Any) -> Any
    return new.cast(tf.equal(tf.argmax(y_true, -1), tf.argmax(y_pred, -1)), new.floatx())


def sparse_categorical_accuracy(y_true, y_pred):
    # type: (Any, Any) -> Any
    guessed = tf.cast(tf.argmax(y_pred, -1), y_true.dtype)
    return new.cast(tf.equal(tf.reshape(y_true, tf.shape(guessed)), guessed), new.floatx())


def top_k_categorical_accuracy(y_true, y_pred, k=5):
    # type: (Any, Any, int) -> Any
    return sparse_top_k_categorical_accuracy(tf.argmax(y_true, -1), y_pred, k)


def sparse_top_k_categorical_accuracy(y_true, y_pred, k=5):
    # type: (Any, Any, int) -> Any
    hits = new.in_top_k(y_pred, tf.cast(new.flatten(y_true), "int32"), k)
    return new.mean(hits, -1) if RELEASE < (2, 2, 5) else new.cast(hits, new.floatx())


def get(identifier, custom_objects=None):
    # type: (Any, dict[str, Any] | None) -> Any
    return under.look_up(identifier, _with_classes(NAMES), custom_objects)


NAMES = dict(under.defined_in(globals()), deserialize=get, serialize=under.serialize)
NAMES.update((name, getattr(keras.losses, name)) for name in _UNCHANGED.split())
NAMES.update((spelt, NAMES[name]) for key, name in _SHORT.items() for spelt in (key, key.upper()))


def _with_classes(names):
    # type: (dict[str, Any]) -> dict[str, Any]
    """With the classes that 2.3 took from tf.keras."""
    modules = (keras.metrics, keras.losses)
    return dict({name: getattr(each, name) for each in modules for name in dir(each)}, **names)


def reduced(values, weights, mask):
    # type: (Any, Any, Any) -> Any
    """The mean of a loss. Before 2.3, what was masked or had no weight did not count in it."""
    values = tf.cast(values, new.floatx())
    if RELEASE >= (2, 3):
        return new.mean(values * aligned(values, weights, mask))
    if mask is not None:
        mask = tf.cast(mask, values.dtype)
        values = values * mask / new.mean(mask)
    if weights is not None:
        values = new.mean(values, list(range(new.ndim(weights), new.ndim(values) or 0)))
        values = values * weights / new.mean(tf.not_equal(weights, 0))
    return new.mean(values)


def aligned(values, weights, mask):
    # type: (Any, Any, Any) -> Any
    """The product of weights and mask, in a shape that broadcasts along the values' last axes."""
    product = tf.constant(1, new.floatx())
    for each in (weights, mask):
        if each is not None:
            lacking = max((new.ndim(values) or 0) - new.ndim(each), 0)
            product *= tf.cast(each, new.floatx())[(Ellipsis,) + (None,) * lacking]
    return product
