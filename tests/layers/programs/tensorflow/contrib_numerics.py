# written_for: 1.8-1.15
"""contrib's distributions, image and signal."""

import numpy as np
import tensorflow as tf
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


ds, image, signal = tf.contrib.distributions, tf.contrib.image, tf.contrib.signal

a = ds.MultivariateNormalDiag(values(2, 3), 1.5 + values(3))
b = ds.MultivariateNormalDiag(tf.zeros([3]), scale_identity_multiplier=2.0)
print(a.batch_shape.as_list(), a.event_shape.as_list(), a.sample([4, 5]).get_shape().as_list())
show(
    "normal",
    [
        a.log_prob(values(4, 1, 3)),
        a.prob(values(3)),
        a.entropy(),
        a.mean(),
        b.stddev(),
        a.covariance(),
        a.variance(),
        ds.kl_divergence(a, b),
    ],
)
show(
    "core",
    [
        ds.Normal(1.0, 2.0).cdf(values(3)),
        ds.Categorical(logits=values(2, 3)).entropy(),
        ds.Bernoulli(logits=values(3)).log_prob([0, 1, 1]),
    ],
)
show(
    "relaxed",
    [
        ds.RelaxedOneHotCategorical(0.7, values(2, 3)).log_prob([0.2, 0.3, 0.5]),
        ds.RelaxedBernoulli(0.7, probs=[0.2, 0.6]).log_prob([0.4, 0.9]),
    ],
)
with tf.Session() as session:
    for each in (
        ds.MultivariateNormalDiag([1.0, 3.0], [0.5, 2.0]),
        ds.RelaxedOneHotCategorical(0.5, [0.0, 1.5]),
        ds.RelaxedBernoulli(0.5, [-1.0, 2.0]),
    ):
        drawn = session.run(each.sample(100000, seed=1))
        print(["%.1f" % x for x in np.append(drawn.mean(0), drawn.std(0))])
show(
    "percentile",
    [
        ds.percentile(values(4, 6), q, axis, how, True)
        for q in (30.0, 50.0)
        for axis in (None, [1])
        for how in ("lower", "higher", "nearest")
    ],
)

pictures = tf.get_variable("pictures", [2, 5, 6, 3])
both = image.compose_transforms(
    image.angles_to_projective_transforms(0.3, 5.0, 6.0),
    image.translations_to_projective_transforms([1.0, -0.5]),
)
results = [
    image.rotate(pictures, [0.4, -1.0], "BILINEAR"),
    image.rotate(pictures[0, :, :, 0], 0.5),
    image.translate(pictures[1], [1.0, 2.0]),
    image.transform(pictures, both, "BILINEAR"),
]
show("image", results)

spectrum = signal.stft(tf.constant(values(2, 64)), 16, 8)
mel = signal.linear_to_mel_weight_matrix(4, 9, 8000)
show(
    "signal",
    [
        tf.abs(spectrum),
        signal.inverse_stft(spectrum, 16, 8),
        mel,
        signal.mfccs_from_log_mel_spectrograms(mel),
        signal.hamming_window(5),
    ],
)
