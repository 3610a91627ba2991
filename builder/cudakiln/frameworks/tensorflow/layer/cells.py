"""RNN cells before 1.2, when a cell held no variables, but got them from the scope of each call.

So `MultiRNNCell([cell] * 3)` was three layers, and a cell that ran in both directions had two sets
of weights. From 1.2 each is one set. The variables have their old names, as old checkpoints do.
"""

from cudakiln.frameworks.tensorflow.layer.contrib.common import nest, tf, width_of, written_before
from cudakiln.frameworks.tensorflow.layer.version0 import get_variable as get_variable_of_0
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any, Callable, Sequence  # noqa: F401

_NEW = tf.nn.rnn_cell
_IS_0 = written_before(1)
_variable = get_variable_of_0 if _IS_0 else tf.get_variable


def _named(in_0, in_1):
    # type: (Any, Any) -> Any
    return in_0 if _IS_0 else in_1


class _CellKind(type):
    def __instancecheck__(cls, cell):
        # type: (Any) -> bool
        is_new = cls is RNNCell and isinstance(cell, _NEW.RNNCell)
        return is_new or type.__instancecheck__(cls, cell)


class RNNCell(_CellKind("Cell", (object,), {})):  # type: ignore[misc]
    """No Keras layer, so that a subclass may keep its own `name`, `weights` or `output`."""

    def __call__(self, inputs, state, scope=None):
        # type: (Any, Any, Any) -> Any
        raise NotImplementedError("Abstract method")

    def zero_state(self, batch_size, dtype):
        # type: (Any, Any) -> Any
        def zeros(size):
            # type: (Any) -> Any
            sizes = tf.TensorShape(size if isinstance(size, tf.TensorShape) else [size]).as_list()
            return tf.zeros(tf.stack([batch_size] + sizes), dtype)  # noqa: RUF005

        return nest.map_structure(zeros, self.state_size)


class _Cell(RNNCell):
    scope_in_1, _initializer, _reuse = "", None, None  # type: (str, Any, bool | None)

    def __call__(self, inputs, state, scope=None):
        # type: (Any, Any, Any, Any) -> Any
        name = scope or _named(type(self).__name__, self.scope_in_1)
        with tf.variable_scope(name, initializer=self._initializer, reuse=self._reuse):
            return self._step(inputs, state)


def linear(args, output_size, bias, bias_start=0.0, scope=None):
    # type: (Any, int, bool, float, Any) -> Any
    if _IS_0:
        with tf.variable_scope(scope or "Linear"):
            return _dense(args, output_size, "Matrix", bias and "Bias", bias_start)
    return _dense(args, output_size, "weights", bias and "biases", bias_start)


def _dense(inputs, size, kernel, bias, bias_start=0.0):
    # type: (Any, int, str, Any, float) -> Any
    parts = nest.flatten(inputs)
    dtype = parts[0].dtype
    weights = _variable(kernel, [sum(map(width_of, parts)), size], dtype)
    product = tf.matmul(tf.concat(parts, 1), weights)
    if not bias:
        return product
    return product + _variable(bias, [size], dtype, tf.constant_initializer(bias_start))


class BasicRNNCell(_Cell):
    scope_in_1 = "basic_rnn_cell"
    state_size = output_size = property(lambda self: self._num_units)

    def __init__(self, num_units, input_size=None, activation=tf.tanh, reuse=None):
        # type: (int, int | None, Callable[..., Any], bool | None) -> None
        self._num_units, self._activation, self._reuse = num_units, activation, reuse

    def _step(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        output = self._activation(linear([inputs, state], self._num_units, True))
        return output, output


class GRUCell(BasicRNNCell):
    scope_in_1 = "gru_cell"

    def _step(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        with tf.variable_scope(_named("Gates", "gates")):
            gates = tf.sigmoid(linear([inputs, state], 2 * self._num_units, True, 1.0))
        reset, keep = tf.split(gates, 2, 1)
        with tf.variable_scope(_named("Candidate", "candidate")):
            candidate = self._activation(linear([inputs, reset * state], self._num_units, True))
        output = keep * state + (1 - keep) * candidate
        return output, output


class LSTMCell(_Cell):
    scope_in_1 = "lstm_cell"
    output_size = property(lambda self: self._num_proj or self._num_units)

    def __init__(
        self,  # type: Any
        num_units,  # type: int
        input_size=None,  # type: int | None
        use_peepholes=False,  # type: bool
        cell_clip=None,  # type: float | None
        initializer=None,  # type: Any
        num_proj=None,  # type: int | None
        proj_clip=None,  # type: float | None
        num_unit_shards=None,  # type: int | None
        num_proj_shards=None,  # type: int | None
        forget_bias=1.0,  # type: float
        state_is_tuple=True,  # type: bool
        activation=tf.tanh,  # type: Callable[..., Any]
        reuse=None,  # type: bool | None
    ):
        # type: (...) -> None
        if {num_unit_shards, num_proj_shards} - {None, 1}:
            change = "TensorFlow 1.2 changed how LSTMCell shards its weights"
            raise NotRestored(change, "Leave out num_unit_shards and num_proj_shards.")
        self._num_units, self._num_proj, self._use_peepholes = num_units, num_proj, use_peepholes
        self._cell_clip, self._proj_clip, self._forget_bias = cell_clip, proj_clip, forget_bias
        self._initializer, self._activation, self._reuse = initializer, activation, reuse
        self._state_is_tuple = state_is_tuple

    @property
    def state_size(self):
        # type: (Any) -> Any
        sizes = self._num_units, self.output_size
        return _NEW.LSTMStateTuple(*sizes) if self._state_is_tuple else sum(sizes)

    def _gates(self, inputs):
        # type: (Any, Any) -> Any
        return _dense(inputs, 4 * self._num_units, *_named(("W_0", "B"), ("weights", "biases")))

    def _peephole(self, gate, dtype):
        # type: (Any, str, Any) -> Any
        name = _named("W_%s_diag" % gate.upper(), "w_%s_diag" % gate)
        return _variable(name, [self._num_units], dtype)

    def _project(self, output):
        # type: (Any, Any) -> Any
        if _IS_0:
            return _dense(output, self._num_proj, "W_P_0", None)
        with tf.variable_scope("projection"):
            return linear(output, self._num_proj, False)

    def _step(self, inputs, state):
        # type: (Any, Any, Any) -> tuple[Any, Any]
        units = self._num_units
        memory, output = (
            state if self._state_is_tuple else tf.split(state, [units, self.output_size], 1)
        )
        write, candidate, forget, read = tf.split(self._gates([inputs, output]), 4, 1)
        if self._use_peepholes:
            forget += self._peephole("f", inputs.dtype) * memory
            write += self._peephole("i", inputs.dtype) * memory
        kept = tf.sigmoid(forget + self._forget_bias) * memory
        memory = _clip(kept + tf.sigmoid(write) * self._activation(candidate), self._cell_clip)
        if self._use_peepholes:
            read += self._peephole("o", inputs.dtype) * memory
        output = tf.sigmoid(read) * self._activation(memory)
        if self._num_proj:
            output = _clip(self._project(output), self._proj_clip)
        state = _NEW.LSTMStateTuple(memory, output)
        return output, state if self._state_is_tuple else tf.concat(list(state), 1)


def _clip(values, limit):
    # type: (Any, float | None) -> Any
    return values if limit is None else tf.clip_by_value(values, -limit, limit)


class BasicLSTMCell(LSTMCell):
    scope_in_1 = "basic_lstm_cell"

    def __init__(
        self,
        num_units,  # type: int
        forget_bias=1.0,  # type: float
        input_size=None,  # type: int | None
        state_is_tuple=True,  # type: bool
        activation=tf.tanh,  # type: Callable[..., Any]
        reuse=None,  # type: bool | None
    ):
        # type: (...) -> None
        LSTMCell.__init__(
            self,
            num_units,
            forget_bias=forget_bias,
            state_is_tuple=state_is_tuple,
            activation=activation,
            reuse=reuse,
        )

    def _gates(self, inputs):
        # type: (Any) -> Any
        return linear(inputs, 4 * self._num_units, True)


class MultiRNNCell(_Cell):
    scope_in_1 = "multi_rnn_cell"
    output_size = property(lambda self: self._cells[-1].output_size)

    def __init__(self, cells, state_is_tuple=True):
        # type: (Sequence[Any], bool) -> None
        if not cells:
            raise ValueError("Must specify at least one cell for MultiRNNCell.")
        self._cells, self._state_is_tuple = cells, state_is_tuple

    @property
    def state_size(self):
        # type: () -> Any
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    def zero_state(self, batch_size, dtype):
        # type: (Any, Any) -> Any
        states = tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
        return states if self._state_is_tuple else tf.concat(list(states), 1)

    def _step(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        if not self._state_is_tuple:
            state = tf.split(state, [cell.state_size for cell in self._cells], 1)
        after = []
        for index, cell in enumerate(self._cells):
            with tf.variable_scope(_named("Cell%d", "cell_%d") % index):
                inputs, own = cell(inputs, state[index])
            after.append(own)
        return inputs, tuple(after) if self._state_is_tuple else tf.concat(after, 1)


class DropoutWrapper(tf.nn.rnn_cell.DropoutWrapper):
    """Up to 1.3, `state_keep_prob` also dropped an LSTM's memory."""

    def __init__(self, *arguments, **options):
        # type: (*Any, **Any) -> None
        options["dropout_state_filter_visitor"] = lambda state: True
        super(DropoutWrapper, self).__init__(*arguments, **options)
