"""tf.contrib.legacy_seq2seq: models that are unrolled over lists of tensors."""

import copy

from cudakiln.frameworks.tensorflow.layer.contrib.cell_wrappers import (
    EmbeddingWrapper,
    OutputProjectionWrapper,
)
from cudakiln.frameworks.tensorflow.layer.contrib.cells import linear
from cudakiln.frameworks.tensorflow.layer.contrib.common import tf, width_of
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def _extract_argmax_and_embed(embedding, output_projection=None, update_embedding=True):
    # type: (Any, Any, bool) -> Callable[..., Any]
    def loop_function(previous, _):
        # type: (Any, Any) -> Any
        if output_projection is not None:
            previous = tf.nn.xw_plus_b(previous, *output_projection)
        embedded = tf.nn.embedding_lookup(embedding, tf.argmax(previous, 1))
        return embedded if update_embedding else tf.stop_gradient(embedded)

    return loop_function


def _unroll(step, decoder_inputs, state, loop_function):
    # type: (Callable[..., Any], list[Any], Any, Callable[..., Any] | None) -> tuple[list[Any], Any]
    outputs = []  # type: list[Any]
    for time, inputs in enumerate(decoder_inputs):
        if time:
            tf.get_variable_scope().reuse_variables()
        if time and loop_function is not None:
            with tf.variable_scope("loop_function", reuse=True):
                inputs = loop_function(outputs[-1], time)
        output, state = step(inputs, state)
        outputs.append(output)
    return outputs, state


def rnn_decoder(decoder_inputs, initial_state, cell, loop_function=None, scope=None):
    # type: (list[Any], Any, Any, Callable[..., Any] | None, Any) -> tuple[list[Any], Any]
    with tf.variable_scope(scope or "rnn_decoder"):
        return _unroll(cell, decoder_inputs, initial_state, loop_function)


def basic_rnn_seq2seq(encoder_inputs, decoder_inputs, cell, dtype=tf.float32, scope=None):
    # type: (list[Any], list[Any], Any, Any, Any) -> tuple[list[Any], Any]
    with tf.variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = tf.nn.static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs,  # type: list[Any]
    decoder_inputs,  # type: list[Any]
    cell,  # type: Any
    loop_function=None,  # type: Callable[..., Any] | None
    dtype=tf.float32,  # type: Any
    scope=None,  # type: Any
):
    # type: (...) -> tuple[list[Any], Any]
    with tf.variable_scope("combined_tied_rnn_seq2seq") as outer:
        scope = scope or "tied_rnn_seq2seq"
        _, state = tf.nn.static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        outer.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def _embedded(symbols, shape, output_projection, feed_previous, update_embedding):
    # type: (list[Any], list[int], Any, Any, bool) -> tuple[list[Any], Callable[..., Any] | None]
    """The decoder's inputs, and its loop function."""
    table = tf.get_variable("embedding", shape)
    loop = _extract_argmax_and_embed(table, output_projection, update_embedding)
    return [tf.nn.embedding_lookup(table, ids) for ids in symbols], loop if feed_previous else None


def embedding_rnn_decoder(
    decoder_inputs,  # type: list[Any]
    initial_state,  # type: Any
    cell,  # type: Any
    num_symbols,  # type: int
    embedding_size,  # type: int
    output_projection=None,  # type: Any
    feed_previous=False,  # type: Any
    update_embedding_for_previous=True,  # type: bool
    scope=None,  # type: Any
):
    # type: (...) -> tuple[list[Any], Any]
    with tf.variable_scope(scope or "embedding_rnn_decoder"):
        feeding = (output_projection, feed_previous, update_embedding_for_previous)
        inputs, loop = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return rnn_decoder(inputs, initial_state, cell, loop)


def _either_way(decode, feed_previous):
    # type: (Callable[..., Any], Any) -> Any
    """Calls `decode(feed_previous, update_embedding)`, on both branches if that is a tensor."""
    if isinstance(feed_previous, bool):
        return decode(feed_previous, True)

    def branch(feeds):
        # type: (bool) -> Any
        with tf.variable_scope(tf.get_variable_scope(), reuse=None if feeds else True):
            return decode(feeds, False)

    return tf.cond(feed_previous, lambda: branch(True), lambda: branch(False), strict=True)


def _encode(symbols, cell, count, embedding_size, dtype):
    # type: (list[Any], Any, int, int, Any) -> Any
    encoder = EmbeddingWrapper(copy.deepcopy(cell), count, embedding_size)
    return tf.nn.static_rnn(encoder, symbols, dtype=dtype)


def embedding_rnn_seq2seq(
    encoder_inputs,  # type: list[Any]
    decoder_inputs,  # type: list[Any]
    cell,  # type: Any
    num_encoder_symbols,  # type: int
    num_decoder_symbols,  # type: int
    embedding_size,  # type: int
    output_projection=None,  # type: Any
    feed_previous=False,  # type: Any
    dtype=None,  # type: Any
    scope=None,  # type: Any
):
    # type: (...) -> Any
    with tf.variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype) as scope:
        _, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size, scope.dtype)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        same = (decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection)  # type: Any
        return _either_way(lambda *how: embedding_rnn_decoder(*same + how), feed_previous)


def attention_decoder(
    decoder_inputs,  # type: list[Any]
    initial_state,  # type: Any
    attention_states,  # type: Any
    cell,  # type: Any
    output_size=None,  # type: int | None
    num_heads=1,  # type: int
    loop_function=None,  # type: Callable[..., Any] | None
    dtype=None,  # type: Any
    scope=None,  # type: Any
    initial_state_attention=False,  # type: bool
):
    # type: (...) -> tuple[list[Any], Any]
    """The decoder of arXiv:1412.7449."""
    if not decoder_inputs or num_heads < 1:
        raise ValueError("The attention decoder needs at least one input and one head.")
    size = width_of(attention_states)

    def read(state):
        # type: (Any) -> list[Any]
        reads = []
        for head, (keys, scorer) in enumerate(heads):
            with tf.variable_scope("Attention_%d" % head):
                query = linear(state, size, True)[:, None]
            weights = tf.nn.softmax(tf.reduce_sum(scorer * tf.tanh(keys + query), 2))
            reads.append(tf.reduce_sum(weights[:, :, None] * attention_states, 1))
        return reads

    def step(inputs, carried):
        # type: (Any, Any) -> tuple[Any, Any]
        state, reads = carried
        output, state = cell(linear([inputs, reads], width_of(inputs), True), state)
        with tf.variable_scope(tf.get_variable_scope(), reuse=initial_state_attention or None):
            reads = read(state)
        with tf.variable_scope("AttnOutputProjection"):
            return linear([output, reads], output_size or cell.output_size, True), (state, reads)

    with tf.variable_scope(scope or "attention_decoder", dtype=dtype) as scope:
        heads = []
        for head in range(num_heads):
            kernel = tf.get_variable("AttnW_%d" % head, [1, 1, size, size])[0, 0]
            scorer = tf.get_variable("AttnV_%d" % head, [size])
            heads.append((tf.tensordot(attention_states, kernel, 1), scorer))
        if initial_state_attention:
            first = read(initial_state)
        else:
            first = [tf.zeros([tf.shape(decoder_inputs[0])[0], size], scope.dtype)] * num_heads
        outputs, (state, _) = _unroll(step, decoder_inputs, (initial_state, first), loop_function)
    return outputs, state


def embedding_attention_decoder(
    decoder_inputs,  # type: list[Any]
    initial_state,  # type: Any
    attention_states,  # type: Any
    cell,  # type: Any
    num_symbols,  # type: int
    embedding_size,  # type: int
    num_heads=1,  # type: int
    output_size=None,  # type: int | None
    output_projection=None,  # type: Any
    feed_previous=False,  # type: Any
    update_embedding_for_previous=True,  # type: bool
    dtype=None,  # type: Any
    scope=None,  # type: Any
    initial_state_attention=False,  # type: bool
):
    # type: (...) -> tuple[list[Any], Any]
    with tf.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        feeding = (output_projection, feed_previous, update_embedding_for_previous)
        inputs, loop = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        model = (initial_state, attention_states, cell, output_size, num_heads, loop)
        return attention_decoder(inputs, *model, initial_state_attention=initial_state_attention)


def embedding_attention_seq2seq(
    encoder_inputs,  # type: list[Any]
    decoder_inputs,  # type: list[Any]
    cell,  # type: Any
    num_encoder_symbols,  # type: int
    num_decoder_symbols,  # type: int
    embedding_size,  # type: int
    num_heads=1,  # type: int
    output_projection=None,  # type: Any
    feed_previous=False,  # type: Any
    dtype=None,  # type: Any
    scope=None,  # type: Any
    initial_state_attention=False,  # type: bool
):
    # type: (...) -> Any
    with tf.variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype) as scope:
        memory, state = _encode(
            encoder_inputs, cell, num_encoder_symbols, embedding_size, scope.dtype
        )
        output_size = None
        if output_projection is None:
            cell, output_size = (
                OutputProjectionWrapper(cell, num_decoder_symbols),
                num_decoder_symbols,
            )
        same = (decoder_inputs, state, tf.stack(memory, 1), cell, num_decoder_symbols)  # type: Any
        same += (embedding_size, num_heads, output_size, output_projection)
        options = {"initial_state_attention": initial_state_attention}  # type: dict[str, Any]
        return _either_way(
            lambda *how: embedding_attention_decoder(*same + how, **options), feed_previous
        )
