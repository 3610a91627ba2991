"""Cells around other cells."""

import math

from cudakiln.frameworks.tensorflow.layer.contrib.cells import RNNCell, linear
from cudakiln.frameworks.tensorflow.layer.contrib.common import (
    as_written,
    nest,
    tf,
    width_of,
    written_before,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


class _Wrapper(RNNCell):
    def __init__(self, cell, reuse=None):
        # type: (Any, bool | None) -> None
        RNNCell.__init__(self, _reuse=reuse)  # type: ignore[call-arg]
        if not (callable(cell) and hasattr(cell, "state_size")):
            raise TypeError("The argument 'cell' (%r) is not an RNNCell." % (cell,))
        self._cell = cell

    @property
    def state_size(self):
        # type: () -> Any
        return self._cell.state_size

    @property
    def output_size(self):
        # type: () -> Any
        return self._cell.output_size

    def zero_state(self, batch_size, dtype):
        # type: (Any, Any) -> Any
        return self._cell.zero_state(batch_size, dtype)

    def _inner(self, inputs, state):
        # type: (Any, Any) -> Any
        if not written_before(1, 2):
            return self._cell(inputs, state)
        with tf.variable_scope(self._callers_scope):  # its variables lay beside the wrapper's
            return self._cell(inputs, state)


class OutputProjectionWrapper(_Wrapper):
    def __init__(self, cell, output_size, activation=None, reuse=None):
        # type: (Any, int, Callable[..., Any] | None, bool | None) -> None
        _Wrapper.__init__(self, cell, reuse)
        self._output_size, self._activation = output_size, activation or tf.identity

    @property
    def output_size(self):
        # type: () -> Any
        return self._output_size

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        output, state = self._inner(inputs, state)
        return self._activation(linear(output, self._output_size, True)), state


class InputProjectionWrapper(_Wrapper):
    def __init__(self, cell, num_proj, activation=None, input_size=None, reuse=None):
        # type: (Any, int, Callable[..., Any] | None, int | None, bool | None) -> None
        _Wrapper.__init__(self, cell, reuse)
        self._num_proj, self._activation = num_proj, activation or tf.identity

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> Any
        return self._inner(self._activation(linear(inputs, self._num_proj, True)), state)


class EmbeddingWrapper(_Wrapper):
    def __init__(self, cell, embedding_classes, embedding_size, initializer=None, reuse=None):
        # type: (Any, int, int, Any, bool | None) -> None
        _Wrapper.__init__(self, cell, reuse)
        self._embedding_classes, self._embedding_size = embedding_classes, embedding_size
        self._initializer = initializer

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> Any
        unit_variance = tf.random_uniform_initializer(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or tf.get_variable_scope().initializer or unit_variance
        shape, dtype = [self._embedding_classes, self._embedding_size], nest.flatten(state)[0].dtype
        with tf.device("/cpu:0"):
            table = tf.get_variable("embedding", shape, dtype, initializer)
            embedded = tf.nn.embedding_lookup(table, tf.reshape(inputs, [-1]))
        return self._inner(embedded, state)


class HighwayWrapper(_Wrapper):
    """Gates between a cell's input and its output (arXiv:1505.00387). It has no scope."""

    def __init__(self, cell, couple_carry_transform_gates=True, carry_bias_init=1.0):
        # type: (Any, bool, float) -> None
        _Wrapper.__init__(self, cell)
        self._coupled, self._carry_bias_init = couple_carry_transform_gates, carry_bias_init

    def _mix(self, before, after):
        # type: (Any, Any) -> Any
        def gate(name, bias):
            # type: (str, float) -> Any
            width = width_of(before)
            weights = tf.get_variable(name + "_w", [width, width])
            biases = tf.get_variable(
                name + "_b", [width], initializer=tf.constant_initializer(bias)
            )
            return tf.sigmoid(tf.nn.xw_plus_b(before, weights, biases))

        carry = gate("carry", self._carry_bias_init)
        transform = 1 - carry if self._coupled else gate("transform", -self._carry_bias_init)
        return before * carry + after * transform

    def __call__(self, inputs, state, scope=None):
        # type: (Any, Any, Any) -> tuple[Any, Any]
        outputs, state = self._cell(inputs, state, scope=scope)
        return nest.map_structure(self._mix, inputs, outputs), state


class AttentionCellWrapper(_Wrapper):
    """Attends to the cell's own last `attn_length` outputs (arXiv:1601.06733)."""

    def __init__(
        self,
        cell,  # type: Any
        attn_length,  # type: int
        attn_size=None,  # type: int | None
        attn_vec_size=None,  # type: int | None
        input_size=None,  # type: int | None
        state_is_tuple=True,  # type: bool
        reuse=None,  # type: bool | None
    ):
        # type: (...) -> None
        _Wrapper.__init__(self, cell, reuse)
        if not state_is_tuple and nest.flatten(cell.state_size) != [cell.state_size]:
            raise ValueError(
                "Cell returns tuple of states, but the flag state_is_tuple is not set."
            )
        self._attn_length, self._attn_size = attn_length, attn_size or cell.output_size
        self._attn_vec_size = attn_vec_size or self._attn_size
        self._input_size, self._state_is_tuple = input_size, state_is_tuple

    def _sizes(self):
        # type: () -> tuple[Any, Any, Any]
        return self._cell.state_size, self._attn_size, self._attn_size * self._attn_length

    @property
    def state_size(self):
        # type: () -> Any
        return self._sizes() if self._state_is_tuple else sum(self._sizes())

    @property
    def output_size(self):
        # type: () -> Any
        return self._attn_size

    def zero_state(self, batch_size, dtype):
        # type: (Any, Any) -> Any
        return RNNCell.zero_state(self, batch_size, dtype)

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        inner, read, window = state if self._state_is_tuple else tf.split(state, self._sizes(), 1)
        size, hidden = self._attn_size, self._attn_vec_size
        window = tf.reshape(window, [-1, self._attn_length, size])
        inputs = linear([inputs, read], self._input_size or width_of(inputs), True)
        output, inner = self._cell(inputs, inner)
        with tf.variable_scope("attention"):
            keys = tf.tensordot(window, tf.get_variable("attn_w", [1, 1, size, hidden])[0, 0], 1)
            scorer = tf.get_variable("attn_v", [hidden])
            query = linear(inner, hidden, True)[:, None]
            weights = tf.nn.softmax(tf.reduce_sum(scorer * tf.tanh(keys + query), 2))
            read = tf.reduce_sum(weights[:, :, None] * window, 1)
        with tf.variable_scope("attn_output_projection"):
            output = linear([output, read], size, True)
        window = tf.concat([window[:, 1:], output[:, None]], 1)
        state = (inner, read, tf.reshape(window, [-1, self._attn_length * size]))
        return output, state if self._state_is_tuple else tf.concat(state, 1)
