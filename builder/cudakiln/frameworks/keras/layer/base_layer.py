"""`Layer`, as custom layers knew it. Each layer of the view has OldWays before tf.keras's class."""

import functools
import sys

from cudakiln.frameworks.keras.layer import backend, initializers, under
from cudakiln.frameworks.keras.layer.under import RELEASE, as_list, internal, keras, tf
from cudakiln.guest.layer.callers import TYPE_CHECKING, caller_is_old, is_old

if TYPE_CHECKING:
    from typing import Any, Callable, Iterable  # noqa: F401

_snake_case = internal("utils.generic_utils").to_snake_case


def as_tuples(shape):
    # type: (Any) -> Any
    if isinstance(shape, tf.TensorShape):
        return None if shape.rank is None else tuple(shape.as_list())
    if isinstance(shape, (list, tuple)) and any(map(_is_shape, shape)):
        return [as_tuples(each) for each in shape]
    return shape and tuple(getattr(size, "value", size) for size in shape)


def _is_shape(value):
    # type: (Any) -> bool
    return isinstance(value, (list, tuple, tf.TensorShape))


def for_caller(shape):
    # type: (Any) -> Any
    """Old code reckons with tuples, and tf.keras with TensorShape."""
    return as_tuples(shape) if caller_is_old(2) else tf_shapes(shape)


def tf_shapes(shape):
    # type: (Any) -> Any
    shape = as_tuples(shape)
    return list(map(tf.TensorShape, shape)) if isinstance(shape, list) else tf.TensorShape(shape)


def _given_tuples(method, returns_shape):
    # type: (Callable[..., Any], bool) -> Callable[..., Any]
    @functools.wraps(method)
    def wrapped(self, input_shape=None, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        result = method(self, as_tuples(input_shape), *arguments, **options)
        return for_caller(result) if returns_shape else result

    wrapped.is_declared = True  # type: ignore[attr-defined]
    return wrapped


def with_shape(tensor, declared):
    # type: (Any, Any) -> Any
    """Keras believed a layer's word on its output's shape. TensorFlow checks it as it runs."""
    tensor = tf.convert_to_tensor(tensor)
    if declared and tensor.shape.is_compatible_with(declared):
        merged = tensor.shape.merge_with([None, *declared[1:]])
        if as_tuples(merged) != as_tuples(tensor.shape):
            return tf.ensure_shape(tensor, merged)
    elif declared and tensor.shape.rank != len(declared):  # as of a layer that gives a loss
        tensor._keras_shape = declared
    return tensor


def sublayers(layer):
    # type: (Any) -> list[Any]
    return list(layer._flatten_layers(recursive=False, include_self=False))


class OldWays(object):
    """It has no base: tf.keras swaps Layer for another class among the bases, as modes change."""

    use_legacy_config = True  # tf-keras then writes the configurations that Keras 2 did

    def __new__(cls, *arguments, **options):
        # type: (*Any, **Any) -> Any
        under.use_graphs()
        return super().__new__(cls)

    def __init_subclass__(cls):
        # type: () -> None
        own = vars(cls)
        if cls.__module__.startswith("keras."):
            return
        for name in {"build", "compute_output_shape"}.intersection(own):
            setattr(cls, name, _given_tuples(own[name], name != "build"))
        if "call" in own:
            own["call"].autograph_info__ = None  # AutoGraph would give `if` another meaning

    def __init__(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        if not options.get("name"):  # the first is dense_1, which in tf.keras is the second
            prefix = _snake_case(type(self).__name__)
            options["name"] = "%s_%d" % (prefix, backend.get_uid(prefix))
        super().__init__(*arguments, **options)

    def __setattr__(self, name, value):
        # type: (Any, str, Any) -> None
        if RELEASE < (2, 3) and is_old(sys._getframe(1).f_globals):
            object.__setattr__(self, name, value)  # an attribute's weights were not trained
        else:
            super().__setattr__(name, value)

    @property
    def name(self):
        # type: (Any) -> Any
        return self._name

    @name.setter
    def name(self, value):
        # type: (Any, str) -> None
        self._name = value

    @property
    def batch_input_shape(self):
        # type: (Any) -> Any
        return self._batch_input_shape

    @property
    def trainable_weights(self):
        # type: (Any) -> Any
        is_plain = self.trainable and not sublayers(self)  # then old code may append to it
        return (
            self._trainable_weights if is_plain and caller_is_old() else super().trainable_weights  # type: ignore[misc]
        )

    @trainable_weights.setter
    def trainable_weights(self, weights):
        # type: (Any, Iterable[Any]) -> None
        vars(self)["_trainable_weights"] = list(weights)

    @property
    def non_trainable_weights(self):
        # type: (Any) -> Any
        if self.trainable and not sublayers(self) and caller_is_old():
            return self._non_trainable_weights
        return super().non_trainable_weights  # type: ignore[misc]

    @non_trainable_weights.setter
    def non_trainable_weights(self, weights):
        # type: (Any, Iterable[Any]) -> None
        vars(self)["_non_trainable_weights"] = list(weights)

    def add_weight(self, *given, **options):
        # type: (Any, *Any, **Any) -> Any
        if given and isinstance(given[0], (list, tuple)):  # Keras 1 had the shape first
            options["shape"], given = given[0], given[1:]
        return self._add_weight(*given, **options)

    def _add_weight(self, name=None, shape=None, dtype=None, initializer=None, *rest, **options):
        # type: (Any, str | None, Any, Any, Any, *Any, **Any) -> Any
        shape, dtype = as_tuples(tf.TensorShape(shape or ())), dtype or backend.new.floatx()
        make = initializers.get(initializer or "glorot_uniform")

        def initial(*_, **__):
            # type: (*Any, **Any) -> Any
            return tf.cast(make(shape, dtype=dtype) if _takes_dtype(make) else make(shape), dtype)

        return super().add_weight(name, shape, dtype, initial, *rest, **options)  # type: ignore[misc]

    def add_loss(self, losses, inputs=None):
        # type: (Any, Any, Any) -> None
        for loss in as_list(losses):
            if callable(loss):
                super().add_loss(loss)  # type: ignore[misc]
            elif loss is not None:
                loss = tf.identity(loss)
                loss._unconditional_loss = inputs is None
                self._losses.append(loss)

    def add_update(self, updates, inputs=None):
        # type: (Any, Any, Any) -> None
        updates = as_list([] if updates is None else updates)
        super().add_update([tf.assign(*u) if isinstance(u, tuple) else u for u in updates])  # type: ignore[misc]

    def add_metric(self, value, name=None, aggregation=None):
        # type: (Any, Any, str | None, str | None) -> None
        vars(self).setdefault("_added_metrics", []).append((name, value))

    def _handle_activity_regularization(self, inputs, outputs):
        # type: (Any, Any, Any) -> None
        if self.activity_regularizer:  # tf.keras divides it by the size of the batch
            self.add_loss(list(map(self.activity_regularizer, as_list(outputs))), inputs)

    def compute_output_shape(self, input_shape):
        # type: (Any, Any) -> Any
        inherited = super().compute_output_shape  # type: ignore[misc]
        if inherited.__qualname__ == "Layer.compute_output_shape":
            return for_caller(input_shape)
        return for_caller(inherited(input_shape))

    def _declared_shape(self, input_shape):
        # type: (Any, Any) -> Any
        is_declared = hasattr(self.compute_output_shape, "is_declared")
        return self.compute_output_shape(input_shape) if is_declared else None

    def _set_connectivity_metadata(self, arguments, options, outputs):
        # type: (Any, tuple[Any, ...], dict[str, Any], Any) -> Any
        declared = as_tuples(self._declared_shape(tf.nest.map_structure(_static, arguments[0])))
        if isinstance(outputs, (list, tuple)):
            is_each = isinstance(declared, list) and len(declared) == len(outputs)
            outputs = list(map(with_shape, outputs, declared)) if is_each else list(outputs)
        elif not isinstance(declared, list) and not backend.new.is_sparse(outputs):
            outputs = with_shape(outputs, declared)
        outputs = super()._set_connectivity_metadata(arguments, options, outputs)  # type: ignore[misc]
        for each in tf.nest.flatten(outputs):
            mark(each)
        return outputs

    def get_config(self):  # tf.keras's own refuses a subclass that has none
        # type: (Any) -> Any
        return super().get_config()  # type: ignore[misc]


class _AnyLayer(type):
    def __instancecheck__(cls, instance):
        # type: (Any) -> bool
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, kind):
        # type: (type) -> bool
        if cls is Layer:
            return any(each.__name__ == "LayerVersionSelector" for each in kind.__mro__)
        return type.__subclasscheck__(cls, kind)


class Layer(OldWays, keras.layers.Layer, metaclass=_AnyLayer):
    __module__ = "keras.engine"  # tf.keras leaves such classes alone, and rewrites others' `call`


def _static(tensor):
    # type: (Any) -> Any
    return tf.TensorShape(backend.int_shape(tensor))


def mark(tensor):
    # type: (Any) -> Any
    """Gives a layer's output the attributes that old code reads."""
    tensor._keras_shape, tensor._uses_learning_phase = backend.int_shape(tensor), False
    return tensor


def _takes_dtype(initializer):
    # type: (Any) -> Any
    has_arg = internal("utils.generic_utils").has_arg
    return has_arg(
        initializer if hasattr(initializer, "__code__") else initializer.__call__, "dtype"
    )
