# written_for: 1.4-1.15
"""What repositories import from tensorflow.python, and the forms of import that they use."""

import contextlib
import importlib
import io

import tensorflow as tf
from tensorflow.core.framework import summary_pb2
from tensorflow.python.client import device_lib
from tensorflow.python.framework import graph_util, ops, tensor_shape
from tensorflow.python.layers import base, core
from tensorflow.python.ops import (
    array_ops,
    control_flow_ops,
    functional_ops,
    gen_nn_ops,
    rnn_cell_impl,
    variables,
)
from tensorflow.python.training import moving_averages, optimizer, training_ops
from tensorflow.python.util import nest


class Descent(optimizer.Optimizer):
    def _apply_dense(self, grad, var):
        return training_ops.apply_gradient_descent(var, 0.25, grad).op


@ops.RegisterGradient("Guided")
def guided(op, gradient):
    plain = getattr(gen_nn_ops, "_relu_grad", None) or gen_nn_ops.relu_grad
    return tf.nn.relu(plain(gradient, op.outputs[0]))


weights = tf.Variable([1.0, -2.0, 3.0])
with tf.get_default_graph().gradient_override_map({"Relu": "Guided"}):
    slope = tf.gradients(tf.nn.relu(weights) * [2.0, 2.0, -2.0], weights)[0]
step = Descent(False, "descent").minimize(tf.reduce_sum(weights**2))
average = moving_averages.assign_moving_average(tf.Variable(0.0), 4.0, 0.5, zero_debias=False)
chosen = control_flow_ops.cond(
    weights[0] > 0, lambda: array_ops.stack([1, 2]), lambda: tf.constant([0, 0])
)
doubled = tf.identity(
    getattr(functional_ops, "map_fn", tf.map_fn)(lambda each: 2 * each, weights), "doubled"
)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(step)
    print([each.tolist() for each in session.run([slope, average, chosen, doubled])])
    with contextlib.redirect_stdout(io.StringIO()):  # early releases print their progress
        frozen = graph_util.convert_variables_to_constants(session, session.graph_def, ["doubled"])
print(any(node.op.startswith("Variable") for node in frozen.node))
print(
    isinstance(chosen, ops.Tensor), isinstance(weights, variables.Variable), nest.is_sequence([1])
)
print(isinstance(tf.gradients(tf.gather(weights, [0]), weights)[0], ops.IndexedSlices))
print(
    isinstance(core.Dense(2), base.Layer),
    isinstance(tf.nn.rnn_cell.GRUCell(2), rnn_cell_impl.RNNCell),
)
print(
    tensor_shape.matrix(2, 3).as_list(), weights.shape[0].value, summary_pb2.Summary is tf.Summary
)
print(device_lib.list_local_devices()[0].device_type, importlib.import_module("tensorflow") is tf)
if tuple(int(part) for part in tf.__version__.split(".")[:2]) < (1, 9):
    from tensorflow.python.keras._impl.keras.layers.core import Dense

    print(Dense is tf.keras.layers.Dense)
