"""tf.contrib.image's projective transforms, on the kernel that TensorFlow 2 kept."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

# For an image of each rank: how to make a batch of it, and how to get it back.
_AS_BATCH = {2: (None, Ellipsis, None), 3: (None, Ellipsis), 4: (Ellipsis,)}
_FROM_BATCH = {2: (0, Ellipsis, 0), 3: (0, Ellipsis), 4: (Ellipsis,)}


def _batch_of(images):
    # type: (Any) -> tuple[Any, Any]
    images = tf.convert_to_tensor(images)
    if images.shape.ndims not in _AS_BATCH:
        raise TypeError("Images should have a known rank between 2 and 4.")
    return images[_AS_BATCH[images.shape.ndims]], _FROM_BATCH[images.shape.ndims]


def _rows(values, width):
    # type: (Any, int) -> Any
    return tf.reshape(tf.cast(values, tf.float32), [-1, width])


def transform(images, transforms, interpolation="NEAREST", output_shape=None, name=None):
    # type: (Any, Any, str, Any, str | None) -> Any
    """Each transform has 8 numbers, and maps a point of the output to one of the input."""
    batch, back = _batch_of(images)
    result = tf.raw_ops.ImageProjectiveTransformV2(
        images=batch,
        transforms=_rows(transforms, 8),
        output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
        interpolation=interpolation.upper(),
        name=name,
    )
    if output_shape is None:
        result.set_shape(batch.shape)
    return result[back]


def angles_to_projective_transforms(angles, image_height, image_width, name=None):
    # type: (Any, Any, Any, str | None) -> Any
    """Rotations about the image's centre, anticlockwise and in radians."""
    angles = _rows(angles, 1)
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    x, y = image_width - 1, image_height - 1
    right, down = (x - (cos * x - sin * y)) / 2.0, (y - (sin * x + cos * y)) / 2.0
    return tf.concat([cos, -sin, right, sin, cos, down, zero, zero], 1)


def translations_to_projective_transforms(translations, name=None):
    # type: (Any, str | None) -> Any
    right, down = tf.split(_rows(translations, 2), 2, 1)
    zero, one = tf.zeros_like(right), tf.ones_like(right)
    return tf.concat([one, zero, -right, zero, one, -down, zero, zero], 1)


def rotate(images, angles, interpolation="NEAREST", name=None):
    # type: (Any, Any, str, str | None) -> Any
    size = tf.cast(tf.shape(_batch_of(images)[0]), tf.float32)
    return transform(
        images, angles_to_projective_transforms(angles, size[1], size[2]), interpolation
    )


def translate(images, translations, interpolation="NEAREST", name=None):
    # type: (Any, Any, str, str | None) -> Any
    return transform(images, translations_to_projective_transforms(translations), interpolation)


def flat_transforms_to_matrices(transforms):
    # type: (Any) -> Any
    return tf.reshape(tf.pad(_rows(transforms, 8), [[0, 0], [0, 1]], constant_values=1), [-1, 3, 3])


def matrices_to_flat_transforms(transform_matrices):
    # type: (Any) -> Any
    rows = _rows(transform_matrices, 9)
    return rows[:, :8] / rows[:, 8:]


def compose_transforms(*transforms):
    # type: (*Any) -> Any
    product = flat_transforms_to_matrices(transforms[0])
    for each in transforms[1:]:
        product = tf.matmul(product, flat_transforms_to_matrices(each))
    return matrices_to_flat_transforms(product)
