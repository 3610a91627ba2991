"""Operations that kept their names within version 1, or after it, and changed their results."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf, written_before
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

# The deviation that is left of a unit normal, cut at 2. From 1.10, draws are divided by it.
_TRUNCATED = 0.87962566103423978


class VarianceScaling(tf.variance_scaling_initializer):
    def __init__(
        self, scale=1.0, mode="fan_in", distribution="normal", seed=None, dtype=tf.float32
    ):
        # type: (float, str, str, int | None, Any) -> None
        if distribution.lower() == "normal":
            scale, distribution = scale * _TRUNCATED**2, "truncated_normal"
        super(VarianceScaling, self).__init__(scale, mode, distribution, seed, dtype)


def glorot_normal(seed=None, dtype=tf.float32):
    # type: (int | None, Any) -> Any
    return VarianceScaling(1.0, "fan_avg", "normal", seed, dtype)


def per_image_standardization(image):
    # type: (Any) -> Any
    """It gave floats. 1.15 turned them back into the image's type, and so does 2.4."""
    image = tf.convert_to_tensor(image)
    if written_before(1, 15):
        return tf.image.per_image_standardization(tf.cast(image, tf.float32))
    floats = tf.image.per_image_standardization(tf.image.convert_image_dtype(image, tf.float32))
    return tf.image.convert_image_dtype(floats, image.dtype, saturate=True)


def central_crop(image, central_fraction):
    # type: (Any, float) -> Any
    """Up to 1.3, each margin was the size over a whole number."""
    if not 0 < central_fraction < 1:
        return tf.image.central_crop(image, central_fraction)
    size = tf.shape(image)[:2]
    margin = size // int(1 / ((1 - central_fraction) / 2))
    return image[margin[0] : size[0] - margin[0], margin[1] : size[1] - margin[1]]


def resize_nearest_neighbor(images, size, align_corners=None, name=None):
    # type: (Any, Any, bool | None, str | None) -> Any
    """Up to 1.1, it rounded positions down even with aligned corners."""
    resized = tf.image.resize_nearest_neighbor(images, size, bool(align_corners), name)
    if not align_corners:
        return resized
    for axis in (1, 2):
        last, count = tf.to_float(tf.shape(images)[axis] - 1), size[axis - 1]
        scale = last / tf.to_float(tf.maximum(count - 1, 1))
        images = tf.gather(images, tf.to_int32(tf.to_float(tf.range(count)) * scale), axis=axis)
    return tf.ensure_shape(images, resized.shape)


def resize_images(images, size, method=0, align_corners=False):
    # type: (Any, Any, int, bool) -> Any
    if method != tf.image.ResizeMethod.NEAREST_NEIGHBOR or not align_corners:
        return tf.image.resize_images(images, size, method, align_corners)
    images = tf.convert_to_tensor(images)
    if images.shape.ndims == 3:
        return resize_nearest_neighbor(images[None], size, True)[0]
    return resize_nearest_neighbor(images, size, True)


class GFile(tf.gfile.GFile):
    """Before 1.1, `read` gave bytes and `readline` gave text, in any mode."""

    def __init__(self, name, mode="r"):
        # type: (str, str) -> None
        super(GFile, self).__init__(name, mode.replace("b", "") + "b")

    def readline(self):
        # type: () -> Any
        return tf.compat.as_str_any(super(GFile, self).readline())


class AdadeltaOptimizer(tf.train.AdadeltaOptimizer):
    """Up to 1.4, its kernels sized a step by the running mean that already held that step."""

    def _apply_dense(self, grad, var):
        # type: (Any, Any) -> Any
        return self._step(grad, var, tf.identity, tf.assign)

    def _apply_sparse(self, grad, var):
        # type: (Any, Any) -> Any
        def read(variable):
            # type: (Any) -> Any
            return tf.gather(variable, grad.indices)

        def write(variable, rows):
            # type: (Any, Any) -> Any
            return tf.scatter_update(variable, grad.indices, rows)

        return self._step(grad.values, var, read, write)

    def _resource_apply_sparse(self, grad, var, indices):
        # type: (Any, Any, Any) -> Any
        return self._apply_sparse(tf.IndexedSlices(grad, indices), var)

    _resource_apply_dense = _apply_dense

    def _step(self, grad, var, read, write):
        # type: (Any, Any, Callable[..., Any], Callable[..., Any]) -> Any
        rate, rho, epsilon = (
            tf.cast(x, grad.dtype) for x in (self._lr_t, self._rho_t, self._epsilon_t)
        )
        slots = [self.get_slot(var, name) for name in ("accum", "accum_update")]
        gradients, steps = map(read, slots)
        gradients = rho * gradients + (1 - rho) * tf.square(grad)
        scaled = grad * tf.rsqrt(gradients + epsilon)
        steps = rho * steps + (1 - rho) * (steps + epsilon) * tf.square(scaled)
        after = read(var) - rate * tf.sqrt(steps + epsilon) * scaled
        return tf.group(write(slots[0], gradients), write(slots[1], steps), write(var, after))


def batch_normalization(*arguments, **options):
    # type: (*Any, **Any) -> Any
    """Up to 1.3 it made beta before gamma, and weights are often stored as a list in that order."""
    keys = tf.GraphKeys.GLOBAL_VARIABLES, tf.GraphKeys.TRAINABLE_VARIABLES
    lists = [(each, len(each)) for each in map(tf.get_collection_ref, keys)]
    outputs = tf.layers.batch_normalization(*arguments, **options)
    for variables, count in lists:
        variables[count:] = sorted(variables[count:], key=lambda x: not x.name.endswith("/beta:0"))
    return outputs
