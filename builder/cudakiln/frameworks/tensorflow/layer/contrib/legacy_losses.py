"""The losses of tf.contrib.legacy_seq2seq, and its model for each bucket of lengths."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf, written_before
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable, Sequence  # noqa: F401


def sequence_loss_by_example(
    logits, targets, weights, average_across_timesteps=True, softmax_loss_function=None, name=None
):
    # type: (list[Any], list[Any], list[Any], bool, Callable[..., Any] | None, str | None) -> Any
    def loss_of(labels, scores):
        # type: (Any, Any) -> Any
        if softmax_loss_function is None:
            labels = tf.reshape(labels, [-1])
            return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=scores)
        if written_before(1):
            return softmax_loss_function(scores, labels)
        if written_before(1, 2):
            return softmax_loss_function(labels, scores)
        return softmax_loss_function(labels=labels, logits=scores)

    if not len(logits) == len(targets) == len(weights):
        raise ValueError("Lengths of logits, weights, and targets must be the same.")
    with tf.name_scope(name, "sequence_loss_by_example"):
        total = tf.add_n([loss_of(*step[:2]) * step[2] for step in zip(targets, logits, weights)])
        return total / (tf.add_n(weights) + 1e-12) if average_across_timesteps else total


def sequence_loss(
    logits,  # type: list[Any]
    targets,  # type: list[Any]
    weights,  # type: list[Any]
    average_across_timesteps=True,  # type: bool
    average_across_batch=True,  # type: bool
    softmax_loss_function=None,  # type: Callable[..., Any] | None
    name=None,  # type: str | None
):
    # type: (...) -> Any
    with tf.name_scope(name, "sequence_loss"):
        total = tf.reduce_sum(
            sequence_loss_by_example(
                logits, targets, weights, average_across_timesteps, softmax_loss_function
            )
        )
        return (
            total / tf.cast(tf.shape(targets[0])[0], total.dtype) if average_across_batch else total
        )


def model_with_buckets(
    encoder_inputs,  # type: list[Any]
    decoder_inputs,  # type: list[Any]
    targets,  # type: list[Any]
    weights,  # type: list[Any]
    buckets,  # type: Sequence[tuple[int, int]]
    seq2seq,  # type: Callable[..., Any]
    softmax_loss_function=None,  # type: Callable[..., Any] | None
    per_example_loss=False,  # type: bool
    name=None,  # type: str | None
):
    # type: (...) -> tuple[list[Any], list[Any]]
    longest_in, longest_out = buckets[-1]
    if len(encoder_inputs) < longest_in or min(len(targets), len(weights)) < longest_out:
        raise ValueError("The inputs, targets and weights must be as long as the last bucket.")
    loss_of = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs, losses = [], []  # type: (list[Any], list[Any])
    with tf.name_scope(name, "model_with_buckets"):
        for length_in, length_out in buckets:
            with tf.variable_scope(tf.get_variable_scope(), reuse=True if outputs else None):
                logits, _ = seq2seq(encoder_inputs[:length_in], decoder_inputs[:length_out])
                outputs.append(logits)
                losses.append(
                    loss_of(
                        logits,
                        targets[:length_out],
                        weights[:length_out],
                        softmax_loss_function=softmax_loss_function,
                    )
                )
    return outputs, losses
