# written_for: 1.0-1.15
"""A part of tf.contrib that the layer lacks."""

import tensorflow as tf
from tensorflow.contrib import graph_editor

print(graph_editor.get_backward_walk_ops([tf.constant(1).op]))
