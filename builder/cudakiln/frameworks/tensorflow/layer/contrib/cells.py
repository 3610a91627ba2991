"""The RNN cells that only tf.contrib had."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import (
    as_written,
    nest,
    tf,
    width_of,
    written_before,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable, Sequence  # noqa: F401

LSTMStateTuple = tf.nn.rnn_cell.LSTMStateTuple
KERNEL, BIAS = ("weights", "biases") if written_before(1, 2) else ("kernel", "bias")
if written_before(1):
    KERNEL, BIAS = "Linear/Matrix", "Linear/Bias"


class Scoped(object):
    """Before `_LAYER_FROM`, a cell held no variables, and got them from the scope of each call."""

    _LAYER_FROM = (1, 2)

    def __call__(self, inputs, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        if not written_before(*self._LAYER_FROM):
            return super(Scoped, self).__call__(inputs, *arguments, **options)  # type: ignore[misc]
        scope = options.pop("scope", None)
        if hasattr(self, "state_size") and len(arguments) == 2:
            arguments, scope = arguments[:1], arguments[1]  # type: ignore[misc]
        self._callers_scope = tf.get_variable_scope()
        own = type(self).__name__ if written_before(1) else self._base_name
        with tf.variable_scope(scope or own, reuse=self._reuse):
            return self.call(inputs, *arguments, **options)


class RNNCell(Scoped, tf.nn.rnn_cell.RNNCell):
    """The base of the cells of this folder."""


class Linear(object):
    """A dense layer over several inputs, with its variables in the current scope."""

    def __init__(
        self, args, output_size, build_bias, bias_initializer=None, kernel_initializer=None
    ):
        # type: (Any, int, bool, Any, Any) -> None
        parts = nest.flatten(args)
        if args is None or not parts:
            raise ValueError("`args` must be specified")
        if any(part.shape.ndims != 2 for part in parts):
            raise ValueError("linear is expecting 2D arguments: %s" % [x.shape for x in parts])
        shape, dtype = [sum(map(width_of, parts)), output_size], parts[0].dtype
        self._weights = tf.get_variable(KERNEL, shape, dtype, kernel_initializer)
        self._biases = None
        if build_bias:
            if isinstance(bias_initializer, (int, float)):  # `bias_start`, before 1.2
                bias_initializer = tf.constant_initializer(bias_initializer)
            with tf.variable_scope(tf.get_variable_scope()) as scope:
                scope.set_partitioner(None)
                initializer = bias_initializer or tf.zeros_initializer()
                self._biases = tf.get_variable(BIAS, [output_size], dtype, initializer)

    def __call__(self, args):
        # type: (Any) -> Any
        product = tf.matmul(tf.concat(nest.flatten(args), 1), self._weights)
        return product if self._biases is None else tf.nn.bias_add(product, self._biases)


def linear(args, output_size, bias, bias_initializer=None, kernel_initializer=None, **before_1_2):
    # type: (Any, int, bool, Any, Any, **Any) -> Any
    """Of `before_1_2`, `scope` had no effect."""
    start = before_1_2.get("bias_start", bias_initializer)
    return Linear(args, output_size, bias, start, kernel_initializer)(args)


class LSTMSizes(object):
    """For a cell with `_num_units`, whose state is an LSTM's."""

    _num_units = 0

    @property
    def state_size(self):
        # type: () -> Any
        return LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self):
        # type: () -> int
        return self._num_units


class LayerNormBasicLSTMCell(LSTMSizes, RNNCell):
    """An LSTM with layer normalisation (arXiv:1607.06450) and dropout on its candidate."""

    def __init__(
        self,
        num_units,  # type: int
        forget_bias=1.0,  # type: float
        input_size=None,  # type: int | None
        activation=tf.tanh,  # type: Callable[..., Any]
        layer_norm=True,  # type: bool
        norm_gain=1.0,  # type: float
        norm_shift=0.0,  # type: float
        dropout_keep_prob=1.0,  # type: Any
        dropout_prob_seed=None,  # type: int | None
        reuse=None,  # type: bool | None
    ):
        # type: (...) -> None
        RNNCell.__init__(self, _reuse=reuse)  # type: ignore[call-arg]
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def _norm(self, values, scope):
        # type: (Any, str) -> Any
        if not self._layer_norm:
            return values
        with tf.variable_scope(scope):
            gamma, beta = (
                tf.get_variable(name, [self._num_units], values.dtype, tf.constant_initializer(at))
                for name, at in (("gamma", self._norm_gain), ("beta", self._norm_shift))
            )
        mean, variance = tf.nn.moments(values, [1], keep_dims=True)
        return tf.nn.batch_normalization(values, mean, variance, beta, gamma, 1e-12)

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        memory, output = state
        gates = linear([inputs, output], 4 * self._num_units, False)
        if not self._layer_norm:  # unlike other cells' biases, this one does not start at 0
            gates += tf.get_variable(BIAS, [4 * self._num_units], gates.dtype)
        write, candidate, keep, show = map(
            self._norm, tf.split(gates, 4, 1), ("input", "transform", "forget", "output")
        )
        candidate = self._activation(candidate)
        if not isinstance(self._keep_prob, float) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, rate=1 - self._keep_prob, seed=self._seed)
        memory = memory * tf.sigmoid(keep + self._forget_bias) + tf.sigmoid(write) * candidate
        memory = self._norm(memory, "state")
        output = self._activation(memory) * tf.sigmoid(show)
        return output, LSTMStateTuple(memory, output)


class ConvLSTMCell(RNNCell):
    """A convolutional LSTM (arXiv:1506.04214). It never used `initializers`."""

    def __init__(
        self,
        conv_ndims,  # type: int
        input_shape,  # type: Sequence[int]
        output_channels,  # type: int
        kernel_shape,  # type: Sequence[int]
        use_bias=True,  # type: bool
        skip_connection=False,  # type: bool
        forget_bias=1.0,  # type: float
        initializers=None,  # type: Any
        name="conv_lstm_cell",  # type: str
    ):
        # type: (...) -> None
        RNNCell.__init__(self, name=name)  # type: ignore[call-arg]
        if conv_ndims != len(input_shape) - 1:
            raise ValueError(
                "Invalid input_shape %s for conv_ndims=%s." % (input_shape, conv_ndims)
            )
        self._output_channels, self._kernel_shape = output_channels, list(kernel_shape)
        self._use_bias, self._skip_connection = use_bias, skip_connection
        self._forget_bias = forget_bias
        self._grid = tf.TensorShape(input_shape[:-1])
        self._skipped = input_shape[-1] if skip_connection else 0

    @property
    def output_size(self):
        # type: () -> Any
        return self._grid.concatenate([self._output_channels + self._skipped])

    @property
    def state_size(self):
        # type: () -> Any
        size = self._grid.concatenate([self._output_channels])
        return LSTMStateTuple(size, size)

    @as_written
    def call(self, inputs, state, scope=None):
        # type: (Any, Any, Any) -> tuple[Any, Any]
        memory, output = state
        both, width = tf.concat([inputs, output], -1), 4 * self._output_channels
        shape = self._kernel_shape + [width_of(both), width]  # noqa: RUF005
        gates = tf.nn.convolution(both, tf.get_variable("kernel", shape, both.dtype), "SAME")
        if self._use_bias:
            gates += tf.get_variable("biases", [width], both.dtype, tf.zeros_initializer())
        write, candidate, keep, show = tf.split(gates, 4, -1)
        memory = tf.sigmoid(keep + self._forget_bias) * memory + tf.sigmoid(write) * tf.tanh(
            candidate
        )
        output = tf.tanh(memory) * tf.sigmoid(show)
        if self._skip_connection:
            output = tf.concat([output, inputs], -1)
        return output, LSTMStateTuple(memory, output)


def _conv_name(name):
    # type: (str) -> str
    return "conv_lstm_cell" if written_before(1, 7) else name  # the subclasses dropped theirs


class Conv1DLSTMCell(ConvLSTMCell):
    def __init__(self, name="conv_1d_lstm_cell", **options):
        # type: (str, **Any) -> None
        ConvLSTMCell.__init__(self, 1, name=_conv_name(name), **options)


class Conv2DLSTMCell(ConvLSTMCell):
    def __init__(self, name="conv_2d_lstm_cell", **options):
        # type: (str, **Any) -> None
        ConvLSTMCell.__init__(self, 2, name=_conv_name(name), **options)


class Conv3DLSTMCell(ConvLSTMCell):
    def __init__(self, name="conv_3d_lstm_cell", **options):
        # type: (str, **Any) -> None
        ConvLSTMCell.__init__(self, 3, name=_conv_name(name), **options)
