"""tf.contrib.crf: a linear-chain conditional random field. Scores are [batch, time, tag]."""

import importlib

from cudakiln.frameworks.tensorflow.layer.contrib.common import size_of, tf, width_of
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

numpy = importlib.import_module("numpy")


def _within(lengths, steps, dtype=tf.bool):
    # type: (Any, Any, Any) -> Any
    return tf.sequence_mask(lengths, size_of(steps, 1), dtype)


def _time_first(scores, lengths):
    # type: (Any, Any) -> tuple[Any, Any]
    """The scores, and for each step which sequences reach it, as a column."""
    return tf.transpose(scores, [1, 0, 2]), tf.transpose(_within(lengths, scores))[:, :, None]


def crf_unary_score(tag_indices, sequence_lengths, inputs):
    # type: (Any, Any, Any) -> Any
    tags, inputs = tf.convert_to_tensor(tag_indices), tf.convert_to_tensor(inputs)
    inputs = inputs[:, : size_of(tags, 1)]
    chosen = tf.reduce_sum(inputs * tf.one_hot(tags, size_of(inputs, 2), dtype=inputs.dtype), 2)
    return tf.reduce_sum(chosen * _within(sequence_lengths, tags, chosen.dtype), 1)


def crf_binary_score(tag_indices, sequence_lengths, transition_params):
    # type: (Any, Any, Any) -> Any
    tags, transitions = tf.convert_to_tensor(tag_indices), tf.convert_to_tensor(transition_params)
    count = tf.cast(size_of(transitions, 0), tags.dtype)
    moves = tf.gather(tf.reshape(transitions, [-1]), tags[:, :-1] * count + tags[:, 1:])
    return tf.reduce_sum(moves * _within(sequence_lengths, tags, moves.dtype)[:, 1:], 1)


def crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params):
    # type: (Any, Any, Any, Any) -> Any
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def crf_log_norm(inputs, sequence_lengths, transition_params):
    # type: (Any, Any, Any) -> Any
    steps, within = _time_first(tf.convert_to_tensor(inputs), sequence_lengths)
    transitions = tf.convert_to_tensor(transition_params)

    def forward(time, totals):
        # type: (Any, Any) -> tuple[Any, Any]
        later = steps.read(time) + tf.reduce_logsumexp(totals[:, :, None] + transitions, 1)
        return time + 1, tf.ensure_shape(tf.where_v2(within[time], later, totals), totals.shape)

    first, count = steps[0], size_of(steps, 0)
    steps = tf.TensorArray(steps.dtype, count, element_shape=first.shape).unstack(steps)
    _, totals = tf.while_loop(lambda time, _: time < count, forward, (1, first))
    return tf.where_v2(within[0, :, 0], tf.reduce_logsumexp(totals, 1), 0)


def crf_log_likelihood(inputs, tag_indices, sequence_lengths, transition_params=None):
    # type: (Any, Any, Any, Any) -> tuple[Any, Any]
    inputs = tf.convert_to_tensor(inputs)
    if transition_params is None:
        transition_params = tf.get_variable("transitions", [width_of(inputs)] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def viterbi_decode(score, transition_params):
    # type: (Any, Any) -> tuple[Any, Any]
    """The best tags of one sequence, and their score, in NumPy."""
    best, origins = score[0], []
    for row in score[1:]:
        paths = best[:, None] + transition_params
        origins.append(paths.argmax(0).astype(numpy.int32))
        best = (row + paths.max(0)).astype(score.dtype)
    tags = [best.argmax()]
    for origin in reversed(origins):
        tags.append(origin[tags[-1]])
    return tags[::-1], best.max()


def crf_decode(potentials, transition_params, sequence_length):
    # type: (Any, Any, Any) -> tuple[Any, Any]
    """The best tags, which are 0 past each sequence's end, and their scores."""
    potentials = tf.convert_to_tensor(potentials)
    steps, within = _time_first(potentials, tf.maximum(sequence_length, 1))
    is_later = tf.logical_and(within, tf.range(size_of(steps, 0))[:, None, None] > 0)
    unmoved = tf.zeros_like(steps[0], tf.int32) + tf.range(size_of(steps, 2))

    def forward(before, step):
        # type: (Any, Any) -> tuple[Any, Any]
        (best, _), (row, moves) = before, step
        paths = best[:, :, None] + transition_params
        origins = tf.where_v2(moves, tf.argmax(paths, 1, output_type=tf.int32), unmoved)
        best = tf.where_v2(moves, row + tf.reduce_max(paths, 1), best)
        return tf.ensure_shape(best, before[0].shape), tf.ensure_shape(origins, unmoved.shape)

    def back(tags, origins):
        # type: (Any, Any) -> Any
        return tf.ensure_shape(tf.gather(origins, tags, batch_dims=1), tags.shape)

    best, origins = tf.scan(forward, (steps, is_later), (steps[0], unmoved))
    last = tf.argmax(best[-1], 1, output_type=tf.int32)
    earlier = tf.scan(back, origins, last, reverse=True)
    tags = tf.where_v2(within[:, :, 0], tf.concat([earlier[1:], last[None]], 0), 0)
    return tf.transpose(tags), tf.reduce_max(best[-1], 1)
