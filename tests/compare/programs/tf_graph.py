import numpy as np
import tensorflow as tf

if tf.__version__.startswith("2."):  # so that it runs without the layer too
    tf = tf.compat.v1
    tf.disable_v2_behavior()

pairs = np.random.rand(32, 6).astype("f"), np.random.rand(32, 1).astype("f")
data = tf.data.Dataset.from_tensor_slices(pairs).shuffle(10).repeat().batch(8)
x, y = data.make_one_shot_iterator().get_next()
for keep in (0.7, 0.8):
    x = tf.nn.dropout(tf.layers.dense(x, 6, tf.nn.relu), keep) + tf.random_normal([8, 6], 0, 0.1)
for units in (3, 6, 3, 6):  # weights of one size, in two shapes
    x = tf.layers.dense(x, units)
cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.BasicLSTMCell(6), output_keep_prob=0.8)
x = tf.reshape(tf.nn.dynamic_rnn(cell, tf.reshape(x, [2, 4, 6]), dtype=tf.float32)[0], [8, 6])
loss = tf.reduce_mean(tf.square(tf.matmul(x, tf.Variable(tf.truncated_normal([6, 1]))) - y))
step = tf.train.AdamOptimizer(0.01).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for number in range(10):
        print("step %d loss %f" % (number, session.run([loss, step])[0]))
    print(session.run([tf.random_shuffle(tf.range(5) * 2), tf.multinomial([[1.0, 2.0, 3.0]], 4)]))
    tf.train.Saver().save(session, "./model.ckpt")
