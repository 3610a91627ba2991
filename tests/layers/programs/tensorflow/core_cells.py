# written_for: 0.12-1.15
"""The variables that RNN cells make, and what they compute. Before 1.2 a cell held none."""

import numpy as np
import tensorflow as tf

release = tuple(int(part) for part in tf.__version__.split(".")[:2])
rnn = tf.contrib.rnn if release in ((1, 0), (1, 1)) else tf.nn.rnn_cell
random = np.random.RandomState(0)
inputs = tf.constant(random.randn(2, 3, 4).astype("float32"))
outputs = {}


def unroll(name, cell):
    with tf.variable_scope(name):
        outputs[name] = tf.nn.dynamic_rnn(cell, inputs, [3, 2], cell.zero_state(2, tf.float32))[0]


class Own(rnn.RNNCell):
    state_size = output_size = 4

    def __init__(self):
        if release < (1, 2):
            self.name = self.weights = "a Keras layer forbids these"

    def __call__(self, inputs, state, scope=None):
        state = tf.tanh(inputs * tf.get_variable("gain", [4]) + state)
        return state, state


unroll("plain", rnn.BasicRNNCell(3))
unroll("gru", rnn.GRUCell(3))
unroll(
    "flat",
    rnn.MultiRNNCell([rnn.BasicLSTMCell(3, 0.5, state_is_tuple=False), rnn.GRUCell(2)], False),
)
unroll("full", rnn.LSTMCell(3, use_peepholes=True, cell_clip=0.4, num_proj=2, proj_clip=0.3))
unroll("own", Own())
unroll("wrapped", rnn.DropoutWrapper(rnn.GRUCell(3), output_keep_prob=tf.constant(1.0)))
print(isinstance(rnn.DropoutWrapper(Own()), rnn.RNNCell))
if release != (1, 1):  # which refused to use a cell twice
    unroll("repeated", rnn.MultiRNNCell([rnn.BasicLSTMCell(4)] * 2))
    cell = rnn.GRUCell(2)
    outputs["both"] = tf.nn.bidirectional_dynamic_rnn(cell, cell, inputs, [3, 2], dtype=tf.float32)[
        0
    ][1]
if release >= (1, 1):
    dropping = rnn.DropoutWrapper(rnn.BasicLSTMCell(3), state_keep_prob=1e-9)
    outputs["memory"] = dropping(inputs[:, 0], dropping.zero_state(2, tf.float32))[1].c

with tf.Session() as session:
    for variable in sorted(tf.global_variables(), key=lambda each: each.name):
        shape = variable.get_shape().as_list()
        print(variable.name, shape)
        session.run(variable.initializer, {variable.initializer.inputs[1]: random.randn(*shape)})
    for name, value in sorted(session.run(outputs).items()):
        print(name, value.shape, "%.4f %.4f" % (value.sum(), np.abs(value).sum()))
