# written_for: 0.12-1.15
"""Operations that every release has, on awkward inputs: their results must not have drifted."""

import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
x = tf.constant(random.randn(3, 4).astype("float32"))
images = tf.constant(random.rand(2, 5, 6, 3).astype("float32"))
photo = tf.constant(random.randint(0, 255, (5, 6, 3)).astype("uint8"))
kernel = tf.constant(random.randn(2, 2, 3, 3).astype("float32"))
whole, halves = tf.constant([-7, -1, 0, 7]), tf.constant([-2.5, -0.5, 0.0, 0.5, 1.5, 2.5])
boxes = tf.constant([[0, 0, 1, 1], [0, 0.1, 1, 1], [0.5, 0.5, 0.9, 0.8]])
ones = [1, 1, 1, 1]


def slope(function, at=halves):
    return tf.gradients(function(at), at)[0]


results = {
    "div": tf.div(whole, 2),
    "floordiv": whole // 2,
    "truediv": whole / 2,
    "mod": whole % 3,
    "reflected mod": -7 % (whole + 2),
    "tf.mod": tf.mod(whole, 3),
    "float mod": halves % 2.0,
    "float floordiv": halves // 2.0,
    "round": tf.round(halves) + 0.0,
    "to_int32": tf.to_int32(halves),
    "integer mean": tf.reduce_mean(whole),
    "sum": tf.reduce_sum(x, reduction_indices=1, keep_dims=True),
    "logsumexp": tf.reduce_logsumexp(x, 0),
    "argmax": tf.argmax(x, dimension=1),
    "top_k": tf.nn.top_k(x, 2, True, "top")[1],
    "l2_normalize": tf.nn.l2_normalize(x, dim=1),
    "softmax": tf.nn.softmax(x, dim=0),
    "moments": tf.nn.moments(images, [0, 1, 2])[1],
    "lrn": tf.nn.lrn(images),
    "conv2d": tf.nn.conv2d(images, kernel, [1, 2, 2, 1], "SAME"),
    "atrous": tf.nn.atrous_conv2d(images, kernel, 2, "SAME"),
    "transposed": tf.nn.conv2d_transpose(images, kernel, [2, 10, 12, 3], [1, 2, 2, 1]),
    "depthwise": tf.nn.depthwise_conv2d(images, kernel, ones, "VALID"),
    "avg_pool": tf.nn.avg_pool(images, [1, 3, 3, 1], [1, 2, 2, 1], "SAME"),
    "max_pool": tf.nn.max_pool(images, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
    "bilinear": tf.image.resize_images(images, [8, 7]),
    "nearest": tf.image.resize_nearest_neighbor(images, [8, 7]),
    "nearest, aligned": tf.image.resize_nearest_neighbor(images, [8, 7], align_corners=True),
    "nearest, by method": tf.image.resize_images(photo, [8, 7], 1, True),
    "bicubic": tf.image.resize_bicubic(images, [8, 7]),
    "area": tf.image.resize_area(images, [3, 4]),
    "crop_or_pad": tf.image.resize_image_with_crop_or_pad(photo, 4, 9),
    "central_crop": tf.image.central_crop(photo, 0.7),
    "crop_and_resize": tf.image.crop_and_resize(images, boxes, [0, 1, 1], [3, 3]),
    "glimpse": tf.image.extract_glimpse(images, [2, 2], [[0.1, 0.2], [-0.3, 0.0]]),
    "standardised bytes": tf.image.per_image_standardization(photo),
    "standardised floats": tf.image.per_image_standardization(images[0]),
    "to bytes": tf.image.convert_image_dtype(images, tf.uint8),
    "grey": tf.image.rgb_to_grayscale(images),
    "brightness": tf.image.adjust_brightness(images[0], 0.3),
    "brightness of bytes": tf.image.adjust_brightness(photo, 0.3),
    "contrast": tf.image.adjust_contrast(images, 1.7),
    "hue": tf.image.adjust_hue(images[0], 0.2),
    "saturation": tf.image.adjust_saturation(images[0], 1.5),
    "gamma": tf.image.adjust_gamma(images[0], 0.5),
    "suppression": tf.image.non_max_suppression(boxes, [0.9, 0.8, -0.7], 3),
    "clip_by_norm": tf.clip_by_norm(x, 1.0),
    "global norm": tf.clip_by_global_norm([x, halves], 1.0)[0][1],
    "sequence_mask": tf.sequence_mask([1, 3], 4),
    "one_hot": tf.one_hot(whole, 8),
    "where": tf.where(x > 0),
    "linspace": tf.linspace(0.0, 1.0, 4),
    "segments": tf.unsorted_segment_sum(x, [2, 0, 2], 4),
    "split text": tf.string_split(["a  b c"]).indices,
    "hash": tf.string_to_hash_bucket_fast(["a", "b"], 1000),
    "decay": tf.train.exponential_decay(0.1, 7, 2, 0.5, staircase=True),
    "polynomial": tf.train.polynomial_decay(0.1, 7, 5, cycle=True),
    "piecewise": tf.train.piecewise_constant(tf.constant(5), [5, 9], [1.0, 0.5, 0.1]),
    "natural decay": tf.train.natural_exp_decay(0.1, tf.constant(7), 2, 0.5),
    "slope of relu6": slope(lambda v: tf.nn.relu6(v * 4)),
    "slope of abs": slope(tf.abs),
    "slope of maximum": slope(lambda v: tf.maximum(v, 0.5)),
    "slope of clip": slope(lambda v: tf.clip_by_value(v, -0.5, 1.5)),
    "slope of reduce_max": slope(lambda v: tf.reduce_max(tf.abs(v))),
    "slope of prod": slope(tf.reduce_prod),
    "slope of elu": slope(tf.nn.elu),
    "slope of pow": slope(lambda v: tf.pow(2.0, v) + v**2),
    "seeded normal": tf.random_normal([4], seed=3),
    "seeded uniform": tf.random_uniform([4], seed=3),
    "seeded truncated": tf.truncated_normal([4], seed=3),
    "seeded dropout": tf.nn.dropout(x, 0.6, seed=3),
    "cond": tf.cond(x[0, 0] > 0, lambda: x, lambda: -x),
    "scan": tf.scan(lambda total, row: total + row, x),
}

with tf.Session() as session:
    for name, value in sorted(session.run(results).items()):
        flat = np.ravel(value).astype("float64")
        mix = np.dot(flat, np.cos(np.arange(flat.size)))
        print(name, np.shape(value), np.asarray(value).dtype, "%.4f %.4f" % (flat.sum(), mix))
