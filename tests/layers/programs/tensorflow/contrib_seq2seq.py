# written_for: 1.4-1.15
"""contrib.seq2seq: helpers, attention, beam search and the loss."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn, seq2seq
from tensorflow.python.util import nest


def values(*shape):
    return (
        np.sin(np.arange(np.prod(shape, dtype=int)) * 1.7 + len(shape))
        .reshape(shape)
        .astype("float32")
    )


def show(name, result, feeds=None):
    """Prints the graph's variables, then the result and its gradients, and starts a new graph."""
    tensors = nest.flatten(result)
    variables = sorted(tf.global_variables(), key=lambda each: each.name)
    total = sum(tf.reduce_sum(tf.sin(each)) for each in tensors if each.dtype.is_floating)
    slopes = tf.gradients(total, tf.trainable_variables()) if tf.trainable_variables() else []
    tensors += [tf.convert_to_tensor(each) for each in slopes if each is not None]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for variable, first in zip(variables, session.run(variables)):
            print(
                name,
                variable.name,
                first.shape,
                first.flat[0] if first.size > 1 and first.std() == 0 else "",
            )
            variable.load(0.5 * values(*first.shape) + ("variance" in variable.name), session)
        found = session.run(tensors, feeds)
    count = len(nest.flatten(result))
    for each in found[:count]:
        print(
            name, each.dtype, each.shape, "%.5f" % np.mean(each * np.cos(values(*each.shape) * 3))
        )
    print(name, "gradients %.4f" % sum(np.abs(each).sum() for each in found[count:]))
    tf.reset_default_graph()


release = tuple(map(int, tf.__version__.split(".")[:2]))
WORDS, END = 6, 2


def attending(kind, beams=1, **options):
    memory = tf.placeholder_with_default(values(3, 4, 5), [None, None, 5])
    lengths = seq2seq.tile_batch(tf.constant([4, 2, 3]), beams)
    mechanisms = kind(seq2seq.tile_batch(memory, beams), lengths)
    cell = seq2seq.AttentionWrapper(rnn.BasicLSTMCell(3), mechanisms, **options)
    first = rnn.LSTMStateTuple(*seq2seq.tile_batch([tf.constant(values(3, 3))] * 2, beams))
    return cell, cell.zero_state(3 * beams, tf.float32).clone(cell_state=first)


def luong(memory, lengths):
    return seq2seq.LuongAttention(3, memory, lengths, scale=True)


def bahdanau(memory, lengths):
    return seq2seq.BahdanauAttention(4, memory, lengths, normalize=True)


def both(memory, lengths):
    return [seq2seq.BahdanauAttention(2, memory), seq2seq.LuongAttention(3, memory, lengths)]


def table():
    return tf.get_variable("table", [WORDS, 2])


def decode(name, cell, state, helper, **options):
    decoder = seq2seq.BasicDecoder(cell, helper, state, tf.layers.Dense(WORDS))
    outputs, state, lengths = seq2seq.dynamic_decode(decoder, **options)
    print(outputs.rnn_output.get_shape().as_list())
    state = [
        each.stack() if isinstance(each, tf.TensorArray) else each for each in nest.flatten(state)
    ]
    show(name, [outputs, state, lengths])


def taught(kind=seq2seq.TrainingHelper, *more, **options):
    return kind(tf.constant(values(3, 4, 2)), [4, 1, 3], *more, **options)


decode("luong", *attending(luong, attention_layer_size=4, alignment_history=True), helper=taught())
decode(
    "bahdanau", *attending(bahdanau, output_attention=False), helper=taught(), impute_finished=True
)
decode(
    "both", *attending(both, attention_layer_size=[2, 3]), helper=taught(), output_time_major=True
)
decode(
    "greedy",
    *attending(luong),
    helper=seq2seq.GreedyEmbeddingHelper(table(), [0, 1, 3], END),
    maximum_iterations=5,
)
cold = seq2seq.SampleEmbeddingHelper(table(), [0, 1, 3], END, softmax_temperature=1e-6)
decode("sample", *attending(luong), helper=cold, maximum_iterations=5, scope="sampler")
decode(
    "never drawn",
    *attending(luong),
    helper=taught(seq2seq.ScheduledEmbeddingTrainingHelper, table(), 0.0),
)
always = seq2seq.ScheduledOutputTrainingHelper(
    tf.constant(values(3, 4, WORDS)), [4, 1, 3], 1.0, auxiliary_inputs=tf.constant(values(3, 4, 1))
)
decode("always its own", *attending(luong), helper=always)
own = seq2seq.InferenceHelper(
    tf.tanh, [WORDS], tf.float32, tf.ones([3, WORDS]), lambda x: x[:, 0] > 0.4
)
decode("inference", *attending(luong), helper=own, maximum_iterations=3)

searches = [({}, {}), ({"length_penalty_weight": 2.0}, {})] if release >= (1, 5) else []
if release >= (1, 12):
    searches.append(({"coverage_penalty_weight": 0.4}, {"alignment_history": True}))
for end in (END, 5):
    for options, of_cell in searches:
        cell, state = attending(bahdanau, 3, **of_cell)
        decoder = seq2seq.BeamSearchDecoder(
            cell, table(), [0, 1, 3], end, state, 3, tf.layers.Dense(WORDS), **options
        )
        outputs, state, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=6)
        print(outputs.predicted_ids.get_shape().as_list())
        tf.get_default_graph().clear_collection(tf.GraphKeys.TRAINABLE_VARIABLES)  # no gradients
        show("beam", [outputs, state, lengths])

for over_time in (True, False):
    for over_batch in (True, False):
        labels, weights = tf.constant([[0, 3, 1], [2, 2, 0]]), tf.constant([[1, 0.5, 0], [1, 1, 0]])
        show(
            "loss",
            seq2seq.sequence_loss(
                tf.constant(values(2, 3, 4)), labels, weights, over_time, over_batch
            ),
        )
show("hardmax", seq2seq.hardmax(tf.constant(values(2, 3))))
