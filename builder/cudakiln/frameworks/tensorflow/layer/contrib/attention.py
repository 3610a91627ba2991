"""seq2seq's attention mechanisms. Papers subclass them, so their private names are kept too."""

import math

from cudakiln.frameworks.tensorflow.layer.contrib.common import (
    size_of,
    tf,
    width_of,
    written_before,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

HAS_STATE = not written_before(1, 6)  # before, a mechanism returned only its alignments


class AttentionMechanism(object):
    """A subclass has `alignments_size` and `state_size`, and is called with a query and a state."""


class _BaseAttentionMechanism(AttentionMechanism):
    def __init__(
        self,
        query_layer,  # type: Any
        memory,  # type: Any
        probability_fn,  # type: Callable[..., Any]
        memory_sequence_length=None,  # type: Any
        memory_layer=None,  # type: Any
        check_inner_dims_defined=True,  # type: bool
        score_mask_value=None,  # type: Any
        custom_key_value_fn=None,  # type: Callable[..., Any] | None
        name=None,  # type: str | None
    ):
        # type: (...) -> None
        self._query_layer, self._memory_layer = query_layer, memory_layer
        memory = tf.convert_to_tensor(memory, name="memory")
        self.dtype = memory.dtype
        within = None
        if memory_sequence_length is not None:
            within = tf.sequence_mask(memory_sequence_length, size_of(memory, 1))
            memory *= tf.cast(within, memory.dtype)[
                (Ellipsis,) + (None,) * (memory.shape.ndims - 2)
            ]
        outside = float("-inf") if score_mask_value is None else score_mask_value

        def probabilities(score, previous):
            # type: (Any, Any) -> Any
            if within is not None:
                positive = tf.assert_positive(
                    memory_sequence_length,
                    message="All values in memory_sequence_length must be greater than zero.",
                )
                with tf.control_dependencies([positive]):
                    score = tf.where(within, score, outside * tf.ones_like(score))
            return probability_fn(score, previous)

        self._probability_fn = probabilities
        self._keys, self._values = memory_layer(memory) if memory_layer else memory, memory
        if custom_key_value_fn is not None:
            self._keys, self._values = custom_key_value_fn(self._keys, self._values)
        self._batch_size, self._alignments_size = size_of(self._keys, 0), size_of(self._keys, 1)

    memory_layer = property(lambda self: self._memory_layer)
    query_layer = property(lambda self: self._query_layer)
    values = property(lambda self: self._values)
    keys = property(lambda self: self._keys)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = property(lambda self: self._alignments_size)
    state_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size, dtype):
        # type: (Any, Any) -> Any
        return tf.zeros([batch_size, self._alignments_size], dtype)

    def initial_state(self, batch_size, dtype):
        # type: (Any, Any) -> Any
        return self.initial_alignments(batch_size, dtype)

    def _answer(self, score, state, previous_alignments):
        # type: (Any, Any, Any) -> Any
        alignments = self._probability_fn(score, previous_alignments if state is None else state)
        return (alignments, alignments) if HAS_STATE else alignments


def _dense(units, name, dtype):
    # type: (int, str, Any) -> Any
    return tf.layers.Dense(units, name=name, use_bias=False, dtype=dtype or tf.float32)


def _of_score_alone(probability_fn):
    # type: (Callable[..., Any] | None) -> Callable[..., Any]
    return lambda score, previous: (probability_fn or tf.nn.softmax)(score)


def _luong_score(query, keys, scale):
    # type: (Any, Any, Any) -> Any
    """`scale` is a factor, or whether to learn one."""
    if width_of(query) != width_of(keys):
        raise ValueError(
            "The query has %d units and the keys have %d. Set num_units to the former."
            % (width_of(query), width_of(keys))
        )
    score = tf.matmul(query[:, None], keys, transpose_b=True)[:, 0]
    if scale is True:
        scale = tf.get_variable("attention_g", (), query.dtype, tf.ones_initializer())
    return score if scale is None or scale is False else scale * score


def _bahdanau_score(processed_query, keys, normalize=False, attention_g=None, attention_b=None):
    # type: (Any, Any, Any, Any, Any) -> Any
    """Later releases passed the variables in, with `attention_v` in place of `normalize`."""
    units, dtype, scorer = width_of(keys), processed_query.dtype, normalize
    if isinstance(normalize, bool):
        scorer = tf.get_variable("attention_v", [units], dtype)
    if normalize is True:
        length = tf.constant_initializer(math.sqrt(1.0 / units))
        attention_g = tf.get_variable("attention_g", (), dtype, length)
        attention_b = tf.get_variable("attention_b", [units], dtype, tf.zeros_initializer())
    hidden = keys + processed_query[:, None]
    if attention_g is not None and attention_b is not None:
        scorer = attention_g * scorer * tf.rsqrt(tf.reduce_sum(tf.square(scorer)))
        hidden += attention_b
    return tf.reduce_sum(scorer * tf.tanh(hidden), 2)


class LuongAttention(_BaseAttentionMechanism):
    """Multiplicative attention (arXiv:1508.04025)."""

    def __init__(
        self,
        num_units,  # type: int
        memory,  # type: Any
        memory_sequence_length=None,  # type: Any
        scale=False,  # type: bool
        probability_fn=None,  # type: Callable[..., Any] | None
        score_mask_value=None,  # type: Any
        dtype=None,  # type: Any
        custom_key_value_fn=None,  # type: Callable[..., Any] | None
        name="LuongAttention",  # type: str
    ):
        # type: (...) -> None
        _BaseAttentionMechanism.__init__(
            self,
            None,
            memory,
            _of_score_alone(probability_fn),
            memory_sequence_length,
            _dense(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
        )
        self._num_units, self._scale, self._name = num_units, bool(scale), name

    def __call__(self, query, state=None, previous_alignments=None):
        # type: (Any, Any, Any) -> Any
        with tf.variable_scope(None, "luong_attention"):
            score = _luong_score(query, self._keys, self._scale)
        return self._answer(score, state, previous_alignments)


class BahdanauAttention(_BaseAttentionMechanism):
    """Additive attention (arXiv:1409.0473)."""

    def __init__(
        self,
        num_units,  # type: int
        memory,  # type: Any
        memory_sequence_length=None,  # type: Any
        normalize=False,  # type: bool
        probability_fn=None,  # type: Callable[..., Any] | None
        score_mask_value=None,  # type: Any
        dtype=None,  # type: Any
        custom_key_value_fn=None,  # type: Callable[..., Any] | None
        name="BahdanauAttention",  # type: str
    ):
        # type: (...) -> None
        _BaseAttentionMechanism.__init__(
            self,
            _dense(num_units, "query_layer", dtype),
            memory,
            _of_score_alone(probability_fn),
            memory_sequence_length,
            _dense(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
        )
        self._num_units, self._normalize, self._name = num_units, bool(normalize), name

    def __call__(self, query, state=None, previous_alignments=None):
        # type: (Any, Any, Any) -> Any
        with tf.variable_scope(None, "bahdanau_attention"):
            score = _bahdanau_score(self.query_layer(query), self._keys, self._normalize)
        return self._answer(score, state, previous_alignments)


def hardmax(logits, name=None):
    # type: (Any, str | None) -> Any
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), size_of(logits, -1), dtype=logits.dtype, name=name)
