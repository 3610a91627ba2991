"""seq2seq's decoder, its loop and its loss."""

import collections

from cudakiln.frameworks.tensorflow.layer.contrib.common import (
    nest,
    reordered,
    tf,
    transpose_batch_time,
    written_before,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

BasicDecoderOutput = collections.namedtuple("BasicDecoderOutput", "rnn_output sample_id")


class Decoder(object):
    """A subclass has `batch_size`, `output_size`, `output_dtype`, `initialize` and `step`."""

    @property
    def tracks_own_finished(self):
        # type: () -> bool
        return False

    def finalize(self, outputs, final_state, sequence_lengths):
        # type: (Any, Any, Any) -> Any
        raise NotImplementedError


def projected_size(cell, output_layer):
    # type: (Any, Any) -> Any
    """The size of a cell's output, after the layer if there is one."""
    if output_layer is None:
        return cell.output_size
    batched = nest.map_structure(
        lambda size: tf.TensorShape([None]).concatenate(size), cell.output_size
    )
    return nest.map_structure(lambda shape: shape[1:], output_layer.compute_output_shape(batched))


class BasicDecoder(Decoder):
    def __init__(self, cell, helper, initial_state, output_layer=None):
        # type: (Any, Any, Any, Any) -> None
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    @property
    def batch_size(self):
        # type: () -> Any
        return self._helper.batch_size

    def _rnn_output_size(self):
        # type: () -> Any
        return projected_size(self._cell, self._output_layer)

    @property
    def output_size(self):
        # type: () -> BasicDecoderOutput
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self):
        # type: () -> BasicDecoderOutput
        dtype = nest.flatten(self._initial_state)[0].dtype
        dtypes = nest.map_structure(lambda _: dtype, self._rnn_output_size())
        return BasicDecoderOutput(dtypes, self._helper.sample_ids_dtype)

    def initialize(self, name=None):
        # type: (str | None) -> tuple[Any, Any, Any]
        finished, inputs = self._helper.initialize()
        return finished, inputs, self._initial_state

    def step(self, time, inputs, state, name=None):
        # type: (Any, Any, Any, str | None) -> tuple[Any, Any, Any, Any]
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(
            time=time, outputs=outputs, state=state, sample_ids=ids
        )
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def _arrays_for(decoder):
    # type: (Any) -> Any
    batch = tf.get_static_value(tf.convert_to_tensor(decoder.batch_size))

    def array(size, dtype):
        # type: (Any, Any) -> Any
        shape = None if tf.is_tensor(size) else tf.TensorShape([batch]).concatenate(size)
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    return nest.map_structure(array, decoder.output_size, decoder.output_dtype)


def _held(finished, before, after):
    # type: (Any, Any, Any) -> Any
    """The state, unchanged for sequences that have ended. Counters and histories go on."""
    if isinstance(before, tf.TensorArray):
        return after
    after.set_shape(before.shape)
    return after if after.shape.ndims == 0 else tf.where(finished, before, after)


def dynamic_decode(
    decoder,  # type: Any
    output_time_major=False,  # type: bool
    impute_finished=False,  # type: bool
    maximum_iterations=None,  # type: Any
    parallel_iterations=32,  # type: int
    swap_memory=False,  # type: bool
    scope=None,  # type: Any
):
    # type: (...) -> Any
    def step(time, arrays, state, inputs, finished, lengths):
        # type: (Any, Any, Any, Any, Any, Any) -> Any
        outputs, next_state, inputs, ended = decoder.step(time, inputs, state)
        if not decoder.tracks_own_finished:
            ended = tf.logical_or(ended, finished)
        if impute_finished:
            outputs = nest.map_structure(lambda x: tf.where(finished, tf.zeros_like(x), x), outputs)
            next_state = nest.map_structure(lambda *both: _held(finished, *both), state, next_state)
        arrays = nest.map_structure(lambda array, x: array.write(time, x), arrays, outputs)
        lengths = tf.where(finished, lengths, tf.zeros_like(lengths) + time + 1)
        return time + 1, arrays, next_state, inputs, ended, lengths

    with tf.variable_scope(scope, "decoder") as variables:
        is_in_loop = tf.get_default_graph()._get_control_flow_context() is not None
        if variables.caching_device is None and not is_in_loop and not tf.executing_eagerly():
            variables.set_caching_device(lambda op: op.device)  # one read for all the steps
        finished, inputs, state = decoder.initialize()
        if maximum_iterations is not None:
            maximum_iterations = tf.convert_to_tensor(maximum_iterations, tf.int32)
        _, arrays, state, _, _, lengths = tf.while_loop(
            lambda time, arrays, state, inputs, finished, lengths: ~tf.reduce_all(finished),
            step,
            (0, _arrays_for(decoder), state, inputs, finished, tf.zeros_like(finished, tf.int32)),
            parallel_iterations=parallel_iterations,
            maximum_iterations=maximum_iterations,
            swap_memory=swap_memory,
        )
        outputs = nest.map_structure(lambda array: array.stack(), arrays)
        try:
            outputs, state = decoder.finalize(outputs, state, lengths)
        except NotImplementedError:
            pass
        if not output_time_major:
            outputs = nest.map_structure(transpose_batch_time, outputs)
    return (outputs, state) if written_before(1, 2) else (outputs, state, lengths)


def _cross_entropy(function, labels, logits):
    # type: (Callable[..., Any] | None, Any, Any) -> Any
    if function is None or not written_before(1, 2):
        function = function or tf.nn.sparse_softmax_cross_entropy_with_logits
        return function(labels=labels, logits=logits)
    return function(logits, labels) if written_before(1, 1) else function(labels, logits)


@reordered((1, 14), 5)
def sequence_loss(
    logits,  # type: Any
    targets,  # type: Any
    weights,  # type: Any
    average_across_timesteps=True,  # type: bool
    average_across_batch=True,  # type: bool
    sum_over_timesteps=False,  # type: bool
    sum_over_batch=False,  # type: bool
    softmax_loss_function=None,  # type: Callable[..., Any] | None
    name=None,  # type: str | None
):
    # type: (...) -> Any
    logits, targets, weights = map(tf.convert_to_tensor, (logits, targets, weights))
    if [each.shape.ndims for each in (logits, targets, weights)] != [3, 2, 2]:
        raise ValueError(
            "logits must be [batch, time, classes], and targets and weights [batch, time]"
        )
    averaged = [
        axis for axis, on in enumerate((average_across_batch, average_across_timesteps)) if on
    ]
    summed = [axis for axis, on in enumerate((sum_over_batch, sum_over_timesteps)) if on]
    if averaged and summed:
        raise ValueError("average_across_* and sum_over_* cannot be set to True at the same time.")
    with tf.name_scope(name, "sequence_loss"):
        rows, labels = tf.reshape(logits, [-1, tf.shape(logits)[2]]), tf.reshape(targets, [-1])
        losses = _cross_entropy(softmax_loss_function, labels, rows) * tf.reshape(weights, [-1])
        losses = tf.reshape(losses, tf.shape(logits)[:2])
        losses.set_shape(logits.shape[:2])
        if averaged:
            return tf.div_no_nan(tf.reduce_sum(losses, averaged), tf.reduce_sum(weights, averaged))
        if summed:
            count = tf.count_nonzero(weights, summed, dtype=losses.dtype)
            return tf.div_no_nan(tf.reduce_sum(losses, summed), count)
        return losses
