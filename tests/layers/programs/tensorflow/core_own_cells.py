# written_for: 1.2-1.9
"""The inner helpers on which papers built their own RNN cells."""

import tensorflow as tf
from tensorflow.python.ops import rnn_cell_impl

release = tuple(int(part) for part in tf.__version__.split(".")[:2])
if release < (1, 5):

    class Cell(rnn_cell_impl.RNNCell):
        state_size = output_size = 2

        def call(self, inputs, state):
            state = tf.tanh(rnn_cell_impl._linear([inputs, state], 2, True))
            return state, state

else:

    class Cell(getattr(rnn_cell_impl, "_LayerRNNCell", None) or rnn_cell_impl.LayerRNNCell):
        state_size = output_size = 2

        def build(self, shape):
            self.kernel = self.add_variable("kernel", [shape[1].value, 2])
            self.built = True

        def call(self, inputs, state):
            state = tf.tanh(tf.matmul(inputs, self.kernel) + state)
            return state, state


with tf.variable_scope("model", initializer=tf.constant_initializer(0.1)):
    cell = tf.nn.rnn_cell.DropoutWrapper(Cell())
    outputs, _ = tf.nn.dynamic_rnn(cell, tf.ones([1, 3, 4]), dtype=tf.float32)
print(rnn_cell_impl._like_rnncell(cell), rnn_cell_impl._like_rnncell(tf.tanh))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    print([each.name for each in tf.global_variables()], "%.5f" % session.run(outputs).sum())
