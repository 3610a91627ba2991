"""seq2seq's cell that attends."""

import collections

from cudakiln.frameworks.tensorflow.layer.contrib.attention import HAS_STATE
from cudakiln.frameworks.tensorflow.layer.contrib.cells import RNNCell
from cudakiln.frameworks.tensorflow.layer.contrib.common import as_written, nest, tf, width_of
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Sequence  # noqa: F401

_FIELDS = "cell_state attention time alignments alignment_history" + " attention_state" * HAS_STATE


class AttentionWrapperState(collections.namedtuple("AttentionWrapperState", _FIELDS)):  # type: ignore[misc]
    def clone(self, **changes):
        # type: (**Any) -> Any
        def with_old_shape(old, new):
            # type: (Any, Any) -> Any
            if isinstance(old, tf.Tensor) and isinstance(new, tf.Tensor) and old is not new:
                return tf.ensure_shape(new, old.shape)
            return new

        return nest.map_structure(with_old_shape, self, self._replace(**changes))


def _compute_attention(attention_mechanism, cell_output, attention_state, attention_layer):
    # type: (Any, Any, Any, Any) -> Any
    answer = attention_mechanism(cell_output, attention_state)
    alignments = answer[0] if HAS_STATE else answer
    attention = tf.matmul(alignments[:, None], attention_mechanism.values)[:, 0]
    if attention_layer is not None:
        attention = attention_layer(tf.concat([cell_output, attention], 1))
    return (attention, alignments, answer[1]) if HAS_STATE else (attention, alignments)


def _several(value):
    # type: (Any) -> tuple[Any, ...]
    return tuple(value) if isinstance(value, (list, tuple)) else (value,)


class AttentionWrapper(RNNCell):
    def __init__(
        self,
        cell,  # type: Any
        attention_mechanism,  # type: Any
        attention_layer_size=None,  # type: Any
        alignment_history=False,  # type: bool
        cell_input_fn=None,  # type: Callable[..., Any] | None
        output_attention=True,  # type: bool
        initial_cell_state=None,  # type: Any
        name=None,  # type: str | None
        attention_layer=None,  # type: Any
        attention_fn=None,  # type: Callable[..., Any] | None
        dtype=None,  # type: Any
    ):
        # type: (...) -> None
        RNNCell.__init__(self, name=name, dtype=dtype)  # type: ignore[call-arg]
        self._is_multi = isinstance(attention_mechanism, (list, tuple))
        self._cell, self._attention_mechanisms = cell, _several(attention_mechanism)
        self._cell_input_fn = cell_input_fn or (lambda *both: tf.concat(both, -1))
        self._attention_fn = attention_fn or _compute_attention
        self._output_attention, self._alignment_history = output_attention, alignment_history
        self._initial_cell_state = initial_cell_state
        if attention_layer_size is not None and attention_layer is not None:
            raise ValueError("Only one of attention_layer_size and attention_layer should be set")
        values = [each.values for each in self._attention_mechanisms]
        if attention_layer_size is not None:
            sizes = _several(attention_layer_size)  # type: Sequence[Any]
            self._attention_layers = tuple(
                tf.layers.Dense(size, name="attention_layer", use_bias=False, dtype=values[0].dtype)
                for size in sizes
            )
        elif attention_layer is not None:
            self._attention_layers = _several(attention_layer)
            sizes = [
                layer.compute_output_shape([None, cell.output_size + width_of(each)]).as_list()[-1]
                for layer, each in zip(self._attention_layers, values)
            ]
        else:
            self._attention_layers, sizes = (), [width_of(each) for each in values]
        if len(self._attention_layers) not in (0, len(values)):
            raise ValueError("There must be exactly one attention layer for each mechanism.")
        self._attention_layer_size = sum(sizes)

    def _item_or_tuple(self, values):
        # type: (Iterable[Any]) -> Any
        values = tuple(values)
        return values if self._is_multi else values[0]

    def _state(self, cell_state, attention, time, *for_each_mechanism):
        # type: (Any, Any, Any, *Any) -> AttentionWrapperState
        rest = [self._item_or_tuple(each) for each in for_each_mechanism[: 2 + HAS_STATE]]
        return AttentionWrapperState(cell_state, attention, time, *rest)  # type: ignore[call-arg]

    @property
    def output_size(self):
        # type: () -> Any
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self):
        # type: () -> AttentionWrapperState
        sizes = [each.alignments_size for each in self._attention_mechanisms]
        return self._state(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            sizes,
            [size if self._alignment_history else () for size in sizes],
            (each.state_size for each in self._attention_mechanisms),
        )

    def _batch_size_checks(self, batch_size):
        # type: (Any) -> list[Any]
        message = (
            "The memory's batch size is not the query's. With BeamSearchDecoder, tile the memory "
            "with tile_batch, and pass batch_size * beam_width to zero_state."
        )
        return [
            tf.assert_equal(batch_size, each.batch_size, message=message)
            for each in self._attention_mechanisms
        ]

    def zero_state(self, batch_size, dtype):
        # type: (Any, Any) -> AttentionWrapperState
        def history(first):
            # type: (Any) -> Any
            if not self._alignment_history:
                return ()
            return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=first.shape)

        cell_state = self._initial_cell_state
        if cell_state is None:
            cell_state = self._cell.zero_state(batch_size, dtype)
        with tf.control_dependencies(self._batch_size_checks(batch_size)):
            cell_state = nest.map_structure(tf.identity, cell_state)
        mechanisms = self._attention_mechanisms
        alignments = [each.initial_alignments(batch_size, dtype) for each in mechanisms]
        return self._state(
            cell_state,
            tf.zeros([batch_size, self._attention_layer_size], dtype),
            tf.zeros([], tf.int32),
            alignments,
            map(history, alignments),
            (each.initial_state(batch_size, dtype) for each in mechanisms),
        )

    @as_written
    def call(self, inputs, state):
        # type: (Any, Any) -> tuple[Any, Any]
        if not isinstance(state, AttentionWrapperState):
            raise TypeError("Expected an AttentionWrapperState, and received %s." % type(state))
        output, cell_state = self._cell(
            self._cell_input_fn(inputs, state.attention),  # type: ignore[attr-defined]
            state.cell_state,  # type: ignore[attr-defined]
        )
        with tf.control_dependencies(self._batch_size_checks(tf.shape(output)[0])):
            output = tf.identity(output)
        previous = state.attention_state if HAS_STATE else state.alignments  # type: ignore[attr-defined]
        histories = state.alignment_history  # type: ignore[attr-defined]
        if not self._is_multi:
            previous, histories = [previous], [histories]
        layers = self._attention_layers or [None] * len(previous)
        answers = [
            self._attention_fn(mechanism, output, before, layer)
            for mechanism, before, layer in zip(self._attention_mechanisms, previous, layers)
        ]
        attention = tf.concat([answer[0] for answer in answers], 1)
        alignments = [answer[1] for answer in answers]
        if self._alignment_history:
            histories = [each.write(state.time, row) for each, row in zip(histories, alignments)]  # type: ignore[attr-defined]
        states = [answer[-1] for answer in answers]
        state = self._state(cell_state, attention, state.time + 1, alignments, histories, states)  # type: ignore[attr-defined]
        return attention if self._output_attention else output, state
