# written_for: 1.8-1.15
"""contrib.eager."""

import tensorflow as tf

tfe = tf.contrib.eager
tf.enable_eager_execution()
weight = tfe.Variable(2.0)
optimizer = tf.train.GradientDescentOptimizer(0.1)
for row in tfe.Iterator(tf.data.Dataset.from_tensor_slices([1.0, 2.0])):
    loss, pairs = tfe.implicit_value_and_gradients(lambda x: tf.square(weight * x - 1))(row)
    optimizer.apply_gradients(pairs)
    print("%.5f %.5f" % (loss.numpy(), weight.numpy()))
print("%.5f" % tfe.gradients_function(lambda x: x * x * x)(2.0)[0].numpy())
print("%.5f" % tfe.defun(lambda x: x + weight)(tf.constant(1.0)).numpy())
