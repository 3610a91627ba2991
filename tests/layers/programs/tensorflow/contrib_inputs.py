# written_for: 1.8-1.15
"""contrib's data, lookup and keras, and imports of what is never used."""

import tensorflow as tf
import tensorflow.contrib as contrib
from tensorflow.contrib import graph_editor  # noqa: F401
from tensorflow.contrib.framework.python.ops import add_arg_scope, arg_scope
from tensorflow.contrib.layers.python.layers import initializers, utils
from tensorflow.contrib.tensorboard.plugins import projector

data, lookup = contrib.data, contrib.lookup
print(
    hasattr(contrib, "__wrapped__"),
    utils.two_element_tuple(3),
    callable(initializers.xavier_initializer),
)
print(projector.ProjectorConfig().embeddings.add(tensor_name="words").tensor_name)
add = add_arg_scope(lambda x, y=0: x + y)
with arg_scope([add], y=2):
    print(add(1))

with tf.Session() as session:
    for change in (
        data.batch_and_drop_remainder(2),
        data.padded_batch_and_drop_remainder(3, []),
        data.map_and_batch(lambda x: x * 2, 4),
        data.group_by_window(lambda x: x % 2, lambda _, window: window.batch(2), 2),
        data.parallel_interleave(lambda x: tf.data.Dataset.range(x).batch(9), 2),
    ):
        batch = tf.data.Dataset.range(5).apply(change).make_one_shot_iterator().get_next()
        batches = []
        try:
            while True:
                batches.append(session.run(batch).tolist())
        except tf.errors.OutOfRangeError:
            print(batch.get_shape().as_list(), batches)

    words, asked = tf.constant(["a", "b"]), tf.constant(["b", "z"])
    mutable = lookup.MutableHashTable(tf.string, tf.int64, -1)
    found = [
        lookup.index_table_from_tensor(mapping=words, num_oov_buckets=3).lookup(asked),
        lookup.string_to_index(asked, words),
        lookup.index_to_string(tf.constant([1, 7], tf.int64), words),
        lookup.HashTable(lookup.KeyValueTensorInitializer(words, [5, 6]), 0).lookup(asked),
        mutable.lookup(asked),
    ]
    session.run([tf.tables_initializer(), mutable.insert(words, tf.constant([3, 4], tf.int64))])
    print([each.tolist() for each in session.run(found)])

print(contrib.keras.preprocessing.sequence.pad_sequences([[1], [2, 3]]).tolist())
print(contrib.keras.layers.Dense(2)(tf.ones([1, 3])).get_shape().as_list())
