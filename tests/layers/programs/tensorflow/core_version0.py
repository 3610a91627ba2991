# written_for: 0.12
"""The names and the orders of arguments that 1.0 changed."""

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import array_ops, rnn_cell

random = np.random.RandomState(0)
x, y = (tf.constant(random.rand(2, 4).astype("float32")) for _ in range(2))
labels = tf.constant([[1], [0]], tf.int64)
sparse = tf.SparseTensor([[0, 1]], [2.0], shape=[2, 4])
array = tf.TensorArray(tf.float32, 2).unpack(x)
with tf.variable_scope("linear", initializer=tf.constant_initializer(0.1)):
    linear = rnn_cell._linear([x, y], 2, True, 0.5)
    unrolled = tf.nn.rnn(rnn_cell.GRUCell(2), [x, y], dtype=tf.float32)[1]
    both = tf.nn.bidirectional_rnn(
        rnn_cell.GRUCell(2), rnn_cell.GRUCell(2), [x, y], dtype=tf.float32
    )[0][0]
results = [
    tf.concat(1, [x, y]),
    array_ops.concat(concat_dim=0, values=[x, y]),
    tf.concat_v2([x, y], 1),
    tf.split(1, 2, x)[1],
    tf.split_v(x, [1, 3], 1)[1],
    tf.pack(tf.unpack(x), 1),
    tf.select(x > y, tf.mul(x, y), tf.neg(tf.sub(x, y))),
    tf.batch_matmul(x[None], y[None], adj_y=True),
    tf.reverse(x, [False, True]),
    tf.nn.softmax_cross_entropy_with_logits(x, y),
    tf.nn.sparse_softmax_cross_entropy_with_logits(x, [3, 0]),
    tf.nn.sigmoid_cross_entropy_with_logits(x, targets=y),
    tf.nn.weighted_cross_entropy_with_logits(x, y, 2.0),
    tf.nn.nce_loss(
        y, tf.zeros([2]), x, labels, 1, 2, sampled_values=(labels[0], x[:, :1], x[0, :1])
    ),
    sparse.shape,
    array.pack(),
    tf.zeros_initializer([2]),
    tf.get_variable("zeros", [2], initializer=tf.zeros_initializer),
    linear,
    unrolled,
    both,
]
default = tf.get_variable("default", [3, 3000])
tf.scalar_summary("a tag", x[0, 0])
with tf.Session() as session:
    session.run(tf.initialize_all_variables())
    for value in session.run(results):
        print(value.shape, *("%.4f" % each for each in value.ravel()[:4]))
    print(
        "%.1f" % session.run(default).max(),
        tf.Summary.FromString(session.run(tf.merge_all_summaries())).value[0].tag,
    )
print(sorted(each.name for each in tf.global_variables()), tf.train.SummaryWriter is not None)
