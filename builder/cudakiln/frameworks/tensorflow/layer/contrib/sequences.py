"""What runs cells over whole sequences: the fused adaptors, and the bidirectional stacks."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import reordered, tf
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


class FusedRNNCell(object):
    """Is called with a whole sequence, with time first."""


class FusedRNNCellAdaptor(FusedRNNCell):
    def __init__(self, cell, use_dynamic_rnn=False):
        # type: (Any, bool) -> None
        self._cell, self._use_dynamic_rnn = cell, use_dynamic_rnn

    def __call__(self, inputs, initial_state=None, dtype=None, sequence_length=None, scope=None):
        # type: (Any, Any, Any, Any, Any) -> tuple[Any, Any]
        is_list = isinstance(inputs, list)
        if self._use_dynamic_rnn:
            outputs, state = tf.nn.dynamic_rnn(
                self._cell,
                tf.stack(inputs) if is_list else inputs,
                sequence_length,
                initial_state,
                dtype,
                time_major=True,
                scope=scope,
            )
            return tf.unstack(outputs) if is_list else outputs, state
        steps = inputs if is_list else tf.unstack(inputs)
        outputs, state = tf.nn.static_rnn(
            self._cell, steps, initial_state, dtype, sequence_length, scope
        )
        return outputs if is_list else tf.stack(outputs), state


class TimeReversedFusedRNN(FusedRNNCell):
    def __init__(self, cell):
        # type: (Any) -> None
        self._cell = cell

    def __call__(self, inputs, initial_state=None, dtype=None, sequence_length=None, scope=None):
        # type: (Any, Any, Any, Any, Any) -> tuple[Any, Any]
        def reverse(steps):
            # type: (Any) -> Any
            if isinstance(steps, list):
                return steps[::-1]
            if sequence_length is None:
                return tf.reverse(steps, [0])
            return tf.reverse_sequence(steps, sequence_length, seq_axis=0, batch_axis=1)

        outputs, state = self._cell(
            reverse(inputs),
            initial_state=initial_state,
            dtype=dtype,
            sequence_length=sequence_length,
            scope=scope,
        )
        return reverse(outputs), state


def _stack(
    run_layer,  # type: Callable[..., Any]
    cells_fw,  # type: list[Any]
    cells_bw,  # type: list[Any]
    inputs,  # type: Any
    states_fw,  # type: list[Any] | None
    states_bw,  # type: list[Any] | None
    scope,  # type: Any
):
    # type: (...) -> tuple[Any, Any, Any]
    if not cells_fw or len(cells_fw) != len(cells_bw):
        raise ValueError("There must be as many forward cells as backward ones, and at least one.")
    for states in (states_fw, states_bw):
        if states is not None and len(states) != len(cells_fw):
            raise ValueError("The initial states must be a list with one for each layer.")
    unset = [None] * len(cells_fw)
    finals = []
    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        for depth, layer in enumerate(
            zip(cells_fw, cells_bw, states_fw or unset, states_bw or unset)
        ):
            with tf.variable_scope("cell_%d" % depth):
                inputs, final = run_layer(inputs, *layer)
            finals.append(final)
    forward, backward = zip(*finals)
    return inputs, forward, backward


def stack_bidirectional_rnn(
    cells_fw,  # type: list[Any]
    cells_bw,  # type: list[Any]
    inputs,  # type: Any
    initial_states_fw=None,  # type: list[Any] | None
    initial_states_bw=None,  # type: list[Any] | None
    dtype=None,  # type: Any
    sequence_length=None,  # type: Any
    scope=None,  # type: Any
):
    # type: (...) -> Any
    def run_layer(steps, forward, backward, state_fw, state_bw):
        # type: (Any, Any, Any, Any, Any) -> tuple[Any, Any]
        result = tf.nn.static_bidirectional_rnn(
            forward,
            backward,
            steps,
            state_fw,
            state_bw,
            dtype,
            sequence_length,
            tf.get_variable_scope(),
        )
        return result[0], result[1:]

    return _stack(
        run_layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope
    )


@reordered((1, 4), 7)
def stack_bidirectional_dynamic_rnn(
    cells_fw,  # type: list[Any]
    cells_bw,  # type: list[Any]
    inputs,  # type: Any
    initial_states_fw=None,  # type: list[Any] | None
    initial_states_bw=None,  # type: list[Any] | None
    dtype=None,  # type: Any
    sequence_length=None,  # type: Any
    parallel_iterations=None,  # type: int | None
    time_major=False,  # type: bool
    scope=None,  # type: Any
    swap_memory=False,  # type: bool
):
    # type: (...) -> Any
    def run_layer(steps, forward, backward, state_fw, state_bw):
        # type: (Any, Any, Any, Any, Any) -> tuple[Any, Any]
        options = (dtype, parallel_iterations, swap_memory, time_major)
        outputs, final = tf.nn.bidirectional_dynamic_rnn(
            forward, backward, steps, sequence_length, state_fw, state_bw, *options
        )
        return tf.concat(outputs, 2), final

    return _stack(
        run_layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope
    )
