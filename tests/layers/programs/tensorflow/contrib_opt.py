# written_for: 1.15-1.15
"""contrib.opt, with dense and sparse gradients, on both kinds of variable."""

import numpy as np
import tensorflow as tf

opt = tf.contrib.opt
for make in (
    lambda: opt.AdamWOptimizer(0.1, 0.05),
    lambda: opt.MomentumWOptimizer(0.1, 0.05, 0.9),
    lambda: opt.extend_with_decoupled_weight_decay(tf.train.AdagradOptimizer)(
        weight_decay=0.1, learning_rate=0.05
    ),
    lambda: opt.LazyAdamOptimizer(0.05),
    lambda: opt.NadamOptimizer(0.05),
):
    for use_resource in (False, True):
        tf.reset_default_graph()
        dense, table = (
            tf.get_variable(name, initializer=[1.0, -2.0, 3.0], use_resource=use_resource)
            for name in ("dense", "table")
        )
        row = tf.placeholder(tf.int32, [1])
        loss = tf.reduce_sum(tf.square(dense)) + tf.reduce_sum(tf.square(tf.gather(table, row)))
        optimizer = make()
        if hasattr(optimizer, "_weight_decay"):  # whose decay raced with the gradients
            pairs = optimizer.compute_gradients(loss)
            with tf.control_dependencies([tf.convert_to_tensor(pair[0]) for pair in pairs]):
                step = optimizer.apply_gradients(
                    pairs, decay_var_list=[table] if use_resource else None
                )
        else:
            step = optimizer.minimize(loss)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for each in (0, 1, 0):
                session.run(step, {row: [each]})
            print(sorted(each.op.name for each in tf.global_variables()))
            print(["%.5f" % x for x in np.concatenate(session.run([dense, table]))])

tf.reset_default_graph()
point, shift, target = tf.Variable([3.0, 4.0]), tf.Variable(1.0), tf.placeholder(tf.float32, [2])
loss = tf.reduce_sum(tf.square(point - target)) + tf.square(shift - 0.5)
for options in (
    {"var_to_bounds": {point: (1.5, [9, 9])}},
    {"equalities": [point[0] - shift], "method": "SLSQP"},
):
    seen = []
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        opt.ScipyOptimizerInterface(loss, **options).minimize(
            session, {target: [1, 2]}, [loss], loss_callback=seen.append
        )
        print(seen[0], ["%.2f" % x for x in np.append(*session.run([point, shift]))])
