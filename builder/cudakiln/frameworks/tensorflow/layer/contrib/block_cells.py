"""The cells that ran as one kernel, and those that read cuDNN's checkpoints."""

from cudakiln.frameworks.tensorflow.layer.contrib.cells import (
    BIAS,
    KERNEL,
    LSTMSizes,
    LSTMStateTuple,
    Scoped,
    linear,
)
from cudakiln.frameworks.tensorflow.layer.contrib.common import (
    as_written,
    reordered,
    size_of,
    tf,
    width_of,
    written_before,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

LayerRNNCell = tf.nn.rnn_cell.GRUCell.__base__  # no release exports it
_NO_CLIP = -1.0
_DEFAULT_CLIP = 3.0 if written_before(1, 4) else _NO_CLIP
_FUSED_NAME = "rnn/lstm_cell" if written_before(1, 6) else "lstm_fused_cell"
if written_before(1, 5):
    _FUSED_NAME = "lstm_block_wrapper"


class _BlockLSTM(Scoped):
    """The variables and the kernel of both LSTMs. TensorFlow 2 kept the kernel."""

    _LAYER_FROM = (1, 5)

    def _set_up(self, num_units, forget_bias, cell_clip, use_peephole):
        # type: (Any, int, float, float | None, bool) -> None
        self._num_units, self._forget_bias = num_units, forget_bias
        self._cell_clip = _DEFAULT_CLIP if cell_clip is None else cell_clip
        self._use_peephole = use_peephole

    def _run(self, steps, memory, output):
        # type: (Any, Any, Any, Any) -> tuple[Any, Any]
        """The memory and the output after each step."""
        units, dtype = self._num_units, steps.dtype
        kernel = tf.get_variable(KERNEL, [width_of(steps) + units, 4 * units], dtype)
        bias = tf.get_variable(BIAS, [4 * units], dtype, tf.zeros_initializer())
        wci, wcf, wco = (
            tf.get_variable("w_%s_diag" % gate, [units], dtype)
            if self._use_peephole
            else tf.zeros([units], dtype)
            for gate in "ifo"
        )
        result = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(size_of(steps, 0), tf.int64),
            x=steps,
            cs_prev=memory,
            h_prev=output,
            w=kernel,
            wci=wci,
            wcf=wcf,
            wco=wco,
            b=bias,
            forget_bias=self._forget_bias,
            cell_clip=self._cell_clip,
            use_peephole=self._use_peephole,
        )
        return result.cs, result.h


class LSTMBlockCell(_BlockLSTM, LSTMSizes, LayerRNNCell):  # type: ignore[misc, valid-type]
    @reordered((1, 13), 3 if written_before(1, 4) else 5)
    def __init__(
        self,
        num_units,  # type: int
        forget_bias=1.0,  # type: float
        cell_clip=None,  # type: float | None
        use_peephole=False,  # type: bool
        dtype=None,  # type: Any
        reuse=None,  # type: bool | None
        name="lstm_cell",  # type: str
        clip_cell=True,  # type: bool
    ):
        # type: (...) -> None
        LayerRNNCell.__init__(self, _reuse=reuse, dtype=dtype, name=name)
        self._set_up(num_units, forget_bias, cell_clip if clip_cell else _NO_CLIP, use_peephole)

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        memories, outputs = self._run(inputs[None], *state)
        output = outputs[0]
        return output, LSTMStateTuple(memories[0], output)


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    def __init__(self, num_units, reuse=None):
        # type: (int, bool | None) -> None
        name = "cudnn_compatible_lstm_cell"
        LSTMBlockCell.__init__(self, num_units, 0.0, reuse=reuse, name=name, clip_cell=False)


class LSTMBlockFusedCell(_BlockLSTM, tf.layers.Layer):
    """Takes a whole sequence, with time first."""

    def __init__(
        self,
        num_units,  # type: int
        forget_bias=1.0,  # type: float
        cell_clip=None,  # type: float | None
        use_peephole=False,  # type: bool
        reuse=None,  # type: bool | None
        dtype=None,  # type: Any
        name=_FUSED_NAME,  # type: str
    ):
        # type: (...) -> None
        tf.layers.Layer.__init__(self, _reuse=reuse, name=name, dtype=dtype)
        self._set_up(num_units, forget_bias, cell_clip, use_peephole)

    @property
    def num_units(self):
        # type: () -> Any
        return self._num_units

    @as_written
    def call(self, inputs, initial_state=None, dtype=None, sequence_length=None):
        # type: (Any, Any, Any, Any) -> tuple[Any, Any]
        steps = tf.stack(inputs) if isinstance(inputs, list) else inputs
        if initial_state is None:
            if dtype is None:
                raise ValueError("Either initial_state or dtype needs to be specified")
            initial_state = [tf.zeros([size_of(steps, 1), self._num_units], dtype)] * 2
        memories, outputs = self._run(steps, *initial_state)
        if sequence_length is None:
            final = [memories[-1], outputs[-1]]
        else:
            lengths = tf.cast(sequence_length, tf.int32)
            last = tf.stack([lengths, tf.range(size_of(steps, 1))], 1)
            final = [
                tf.gather_nd(tf.concat([first[None], later], 0), last)
                for first, later in zip(initial_state, (memories, outputs))
            ]
            within = tf.sequence_mask(lengths, size_of(steps, 0), outputs.dtype)
            outputs *= tf.transpose(within)[:, :, None]
        return tf.unstack(outputs) if isinstance(inputs, list) else outputs, LSTMStateTuple(*final)


class _GRU(Scoped, LayerRNNCell):  # type: ignore[misc, valid-type]
    def __init__(self, num_units, reuse, name):
        # type: (Any, bool | None, str | None) -> None
        LayerRNNCell.__init__(self, _reuse=reuse, name=name)
        self._num_units = num_units

    @property
    def state_size(self):
        # type: () -> Any
        return self._num_units

    output_size = state_size


class GRUBlockCell(_GRU):
    """GRUCell's numbers, under other names."""

    _LAYER_FROM = (1, 5)
    _NAMES = ("w_ru", "b_ru", "w_c", "b_c")

    def __init__(self, num_units=None, cell_size=None, reuse=None, name="gru_cell"):
        # type: (int | None, int | None, bool | None, str) -> None
        if (cell_size is None) == (num_units is None):
            raise ValueError("Exactly one of num_units or cell_size must be provided.")
        name = type(self).__name__ if written_before(1, 5) else name
        _GRU.__init__(self, num_units or cell_size, reuse, name)

    @as_written
    def call(self, inputs, h_prev):
        # type: (Any, Any) -> tuple[Any, Any]
        def dense(state, width, names, bias):
            # type: (Any, int, tuple[str, ...], float) -> Any
            both = tf.concat([inputs, state], 1)
            kernel = tf.get_variable(names[0], [width_of(both), width])
            start = tf.constant_initializer(bias)
            return tf.matmul(both, kernel) + tf.get_variable(names[1], [width], initializer=start)

        gates = dense(h_prev, 2 * self._num_units, self._NAMES[:2], 1.0)
        reset, keep = tf.split(tf.sigmoid(gates), 2, 1)
        candidate = tf.tanh(dense(reset * h_prev, self._num_units, self._NAMES[2:], 0.0))
        output = keep * h_prev + (1 - keep) * candidate
        return output, output


class GRUBlockCellV2(GRUBlockCell):
    _NAMES = ("gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias")


class CudnnCompatibleGRUCell(_GRU):
    """cuDNN's GRU, which resets the state after its product with the weights."""

    def __init__(self, num_units, reuse=None, kernel_initializer=None):
        # type: (int, bool | None, Any) -> None
        _GRU.__init__(self, num_units, reuse, None)
        self._kernel_initializer = kernel_initializer

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        def dense(scope, values, width, bias=0.0):
            # type: (str, Any, int, float) -> Any
            with tf.variable_scope(scope):
                return linear(values, width, True, bias, self._kernel_initializer)

        units = self._num_units
        reset, keep = tf.split(tf.sigmoid(dense("gates", [inputs, state], 2 * units, 1.0)), 2, 1)
        candidate = dense("candidate/input_projection", inputs, units)
        candidate += reset * dense("candidate/hidden_projection", state, units)
        output = keep * state + (1 - keep) * tf.tanh(candidate)
        return output, output
