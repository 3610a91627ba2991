# written_for: 1.4-1.15
"""contrib.rnn's own cells, wrappers and stacks."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn
from tensorflow.contrib.rnn.python.ops import core_rnn_cell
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


LENGTHS = [4, 2, 3]
CELLS = {
    "layer norm": lambda: rnn.LayerNormBasicLSTMCell(3, norm_gain=0.7, norm_shift=0.1),
    "no layer norm": lambda: rnn.LayerNormBasicLSTMCell(3, layer_norm=False),
    "block": lambda: rnn.LSTMBlockCell(3),
    "peephole": lambda: rnn.LSTMBlockCell(3, 0.5, cell_clip=0.1, use_peephole=True),
    "gru block": lambda: rnn.GRUBlockCell(3),
    "gru block 2": lambda: rnn.GRUBlockCellV2(3),
    "cudnn lstm": lambda: tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(3),
    "cudnn gru": lambda: tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell(3),
    "multi": lambda: rnn.MultiRNNCell([rnn.LSTMBlockCell(3), rnn.LayerNormBasicLSTMCell(2)]),
    "projections": lambda: rnn.OutputProjectionWrapper(
        rnn.InputProjectionWrapper(rnn.GRUCell(3), 4), 5, tf.tanh
    ),
    "highway": lambda: rnn.HighwayWrapper(rnn.BasicLSTMCell(2)),
    "two gates": lambda: rnn.HighwayWrapper(rnn.GRUCell(2), False),
    "attention": lambda: rnn.AttentionCellWrapper(rnn.BasicLSTMCell(3), 2, attn_vec_size=4),
    "flat attention": lambda: rnn.AttentionCellWrapper(rnn.GRUCell(3), 2, state_is_tuple=False),
}
for name in sorted(CELLS):
    inputs = tf.placeholder(tf.float32, [None, None, 2])
    result = tf.nn.dynamic_rnn(CELLS[name](), inputs, LENGTHS, dtype=tf.float32)
    print(result[0].get_shape().as_list())
    show(name, result, {inputs: values(3, 4, 2)})

cell = rnn.Conv2DLSTMCell(input_shape=[4, 4, 2], output_channels=3, kernel_shape=[3, 3])
show("conv", tf.nn.dynamic_rnn(cell, tf.constant(values(2, 3, 4, 4, 2)), dtype=tf.float32))

cell = rnn.EmbeddingWrapper(rnn.LSTMBlockCell(3), 5, 2)
show(
    "embedding", rnn.static_rnn(cell, [tf.constant([1, 4]), tf.constant([0, 2])], dtype=tf.float32)
)

for name, make in (
    ("fused", lambda: rnn.LSTMBlockFusedCell(3)),
    ("reversed", lambda: rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(3, use_peephole=True))),
    ("adaptor", lambda: rnn.FusedRNNCellAdaptor(rnn.GRUCell(3), use_dynamic_rnn=True)),
):
    show(
        name,
        make()(
            tf.constant(values(4, 3, 2)), dtype=tf.float32, sequence_length=tf.constant(LENGTHS)
        ),
    )

for stack, inputs in (
    (rnn.stack_bidirectional_dynamic_rnn, lambda: tf.constant(values(3, 4, 2))),
    (rnn.stack_bidirectional_rnn, lambda: tf.unstack(values(4, 3, 2))),
):
    forward, backward = ([rnn.GRUCell(3), rnn.LSTMCell(2)] for _ in range(2))
    show("stack", stack(forward, backward, inputs(), dtype=tf.float32, sequence_length=LENGTHS))

if not tf.__version__.startswith("1.4."):
    show("linear", core_rnn_cell._linear([tf.constant(values(2, 3))] * 2, 4, True))
