"""What 0.12 had, and 1.0 changed by more than a name or an order of arguments."""

import sys

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old
from cudakiln.guest.layer.patching import restore

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def install():
    # type: () -> None
    tf.TensorArray.pack, tf.TensorArray.unpack = tf.TensorArray.stack, tf.TensorArray.unstack
    tf.SparseTensorValue.shape = tf.SparseTensorValue.dense_shape
    static = tf.SparseTensor.shape

    def shape(sparse):
        # type: (Any) -> Any
        return sparse.dense_shape if is_old(sys._getframe(1).f_globals) else static.fget(sparse)

    tf.SparseTensor.shape = property(shape)
    for kind in (tf.Tensor, tf.Variable):
        for name, operation in (("floordiv", floordiv), ("mod", mod)):
            restore(kind, "__%s__" % name)(lambda new, x, y, old=operation: old(x, y))
            restore(kind, "__r%s__" % name)(lambda new, y, x, old=operation: old(x, y))


def _operands(x, y):
    # type: (Any, Any) -> tuple[Any, Any]
    dtype = next((each.dtype.base_dtype for each in (x, y) if tf.is_tensor(each)), None)
    return tf.convert_to_tensor(x, dtype), tf.convert_to_tensor(y, dtype)


def _dividing(floats):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    """Whole numbers were divided as in C, towards zero."""

    def divide(x, y, name=None):
        # type: (Any, Any, str | None) -> Any
        x, y = _operands(x, y)
        return (tf.truncatediv if x.dtype.is_integer else floats)(x, y, name=name)

    return divide


div, floordiv = _dividing(tf.div), _dividing(tf.floordiv)


def mod(x, y, name=None):
    # type: (Any, Any, str | None) -> Any
    return tf.truncatemod(*_operands(x, y), name=name)


def get_variable(name, shape=None, dtype=None, initializer=None, *arguments, **options):
    # type: (str, Any, Any, Any, *Any, **Any) -> Any
    """1.0 made Glorot's the default initializer."""
    if initializer is None and tf.get_variable_scope().initializer is None:
        initializer = tf.uniform_unit_scaling_initializer()
    return tf.get_variable(name, shape, dtype, initializer, *arguments, **options)


def zeros_initializer(shape, dtype=tf.float32, partition_info=None):
    # type: (Any, Any, Any) -> Any
    return tf.zeros(shape, dtype)


def batch_matmul(x, y, adj_x=False, adj_y=False, name=None):
    # type: (Any, Any, bool, bool, str | None) -> Any
    return tf.matmul(x, y, adjoint_a=bool(adj_x), adjoint_b=bool(adj_y), name=name)


def reverse(tensor, dims, name=None):
    # type: (Any, Any, str | None) -> Any
    """`dims` had a truth value for each axis."""
    return tf.raw_ops.Reverse(tensor=tensor, dims=dims, name=name)


def _in_old_scope(function, position):
    # type: (Callable[..., Any], int) -> Callable[..., Any]
    def unroll(*arguments, **options):
        # type: (*Any, **Any) -> Any
        if len(arguments) <= position:
            options["scope"] = options.get("scope") or "RNN"
        return function(*arguments, **options)

    return unroll


rnn = _in_old_scope(tf.nn.static_rnn, 5)
state_saving_rnn = _in_old_scope(tf.nn.static_state_saving_rnn, 5)
dynamic_rnn = _in_old_scope(tf.nn.dynamic_rnn, 8)
raw_rnn = _in_old_scope(tf.nn.raw_rnn, 4)


def _in_both_directions(function):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    """The scopes were BiRNN/FW and BiRNN/BW, by which old checkpoints know the variables."""

    def unroll(*arguments, **options):
        # type: (*Any, **Any) -> Any
        outer = tf.get_variable_scope().name

        def rename(getter, name, *rest, **more):
            # type: (Callable[..., Any], str, *Any, **Any) -> Any
            inner = name[len(outer) :].replace("bidirectional_rnn/", "BiRNN/", 1)
            inner = inner.replace("/fw/", "/FW/", 1).replace("/bw/", "/BW/", 1)
            return getter(outer + inner, *rest, **more)

        with tf.variable_scope(tf.get_variable_scope(), custom_getter=rename):
            return function(*arguments, **options)

    return unroll


bidirectional_rnn = _in_both_directions(tf.nn.static_bidirectional_rnn)
bidirectional_dynamic_rnn = _in_both_directions(tf.nn.bidirectional_dynamic_rnn)
