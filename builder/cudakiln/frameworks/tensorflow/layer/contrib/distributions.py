"""The distributions that papers use, of those that `tf.distributions` lacks."""

from cudakiln.frameworks.tensorflow.layer.contrib.common import size_of, tf
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

Distribution, Normal = tf.distributions.Distribution, tf.distributions.Normal


class _Reparameterized(tf.distributions.Distribution):
    """Its shapes are those of `like`, whose last `event_rank` dimensions are one event."""

    def __init__(self, like, event_rank, validate_args, allow_nan_stats, name):
        # type: (Any, int, bool, bool, str) -> None
        self._like, self._event_rank = like, event_rank
        kind = tf.distributions.FULLY_REPARAMETERIZED
        Distribution.__init__(self, like.dtype, kind, validate_args, allow_nan_stats, name=name)

    def _batch_shape(self):
        # type: () -> Any
        return self._like.shape[:-1] if self._event_rank else self._like.shape

    def _batch_shape_tensor(self):
        # type: () -> Any
        return tf.shape(self._like)[: -self._event_rank or None]

    def _event_shape(self):
        # type: () -> Any
        return self._like.shape[-1:] if self._event_rank else tf.TensorShape([])

    def _event_shape_tensor(self):
        # type: () -> Any
        return tf.shape(self._like)[-1:] if self._event_rank else tf.constant([], tf.int32)

    def _uniform(self, n, seed):
        # type: (Any, int | None) -> Any
        shape = tf.concat([[n], tf.shape(self._like)], 0)
        return tf.random_uniform(shape, 1e-37, 1.0, self.dtype, seed)  # never 0, for its logarithm


class MultivariateNormalDiag(_Reparameterized):
    def __init__(
        self,
        loc=None,  # type: Any
        scale_diag=None,  # type: Any
        scale_identity_multiplier=None,  # type: Any
        validate_args=False,  # type: bool
        allow_nan_stats=True,  # type: bool
        name="MultivariateNormalDiag",  # type: str
    ):
        # type: (...) -> None
        if loc is None and scale_diag is None:
            raise ValueError(
                "Cannot infer `event_shape` unless `loc` or `scale_diag` is specified."
            )
        dtype = tf.convert_to_tensor(scale_diag if loc is None else loc).dtype
        self.loc = None if loc is None else tf.convert_to_tensor(loc)
        parts = [] if scale_diag is None else [tf.convert_to_tensor(scale_diag, dtype)]
        if scale_identity_multiplier is not None:
            parts.append(tf.convert_to_tensor(scale_identity_multiplier, dtype)[..., None])
        center = tf.zeros([], dtype) if loc is None else self.loc
        scale = sum(parts) if parts else tf.ones([], dtype)
        self._center = center + tf.zeros_like(scale)
        self._scale = scale + tf.zeros([size_of(self._center, -1)], dtype)
        self._each = Normal(self._center, tf.abs(self._scale), validate_args)
        _Reparameterized.__init__(self, self._center, 1, validate_args, allow_nan_stats, name)

    @property
    def scale(self):
        # type: () -> Any
        return tf.linalg.LinearOperatorDiag(self._scale)

    def _sample_n(self, n, seed=None):
        # type: (Any, int | None) -> Any
        return self._each.sample(n, seed)

    def _log_prob(self, value):
        # type: (Any) -> Any
        return tf.reduce_sum(self._each.log_prob(value), -1)

    def _entropy(self):
        # type: () -> Any
        return tf.reduce_sum(self._each.entropy(), -1)

    def _mean(self):
        # type: () -> Any
        return self._center

    _mode = _mean

    def _stddev(self):
        # type: () -> Any
        return tf.abs(self._scale)

    def _covariance(self):
        # type: () -> Any
        return tf.matrix_diag(tf.square(self._scale))


@tf.distributions.RegisterKL(MultivariateNormalDiag, MultivariateNormalDiag)
def _between_normals(a, b, name=None):
    # type: (Any, Any, str | None) -> Any
    return tf.reduce_sum(tf.distributions.kl_divergence(a._each, b._each), -1, name=name)


def _only_one(logits, probs):
    # type: (Any, Any) -> None
    if (logits is None) == (probs is None):
        raise ValueError("Must pass probs or logits, but not both.")


class RelaxedOneHotCategorical(_Reparameterized):
    """The Gumbel-softmax, or concrete, distribution (arXiv:1611.00712)."""

    def __init__(
        self,
        temperature,  # type: Any
        logits=None,  # type: Any
        probs=None,  # type: Any
        dtype=None,  # type: Any
        validate_args=False,  # type: bool
        allow_nan_stats=True,  # type: bool
        name="RelaxedOneHotCategorical",  # type: str
    ):
        # type: (...) -> None
        _only_one(logits, probs)
        self.logits = tf.convert_to_tensor(tf.log(probs) if logits is None else logits, dtype)
        self.temperature = tf.convert_to_tensor(temperature, self.logits.dtype)
        _Reparameterized.__init__(self, self.logits, 1, validate_args, allow_nan_stats, name)

    def _sample_n(self, n, seed=None):
        # type: (Any, int | None) -> Any
        gumbel = -tf.log(-tf.log(self._uniform(n, seed)))
        return tf.nn.softmax((self.logits + gumbel) / self.temperature[..., None])

    def _log_prob(self, value):
        # type: (Any) -> Any
        count, logs = tf.cast(size_of(self.logits, -1), self.dtype), tf.log(value)
        terms = tf.nn.log_softmax(self.logits - self.temperature[..., None] * logs) - logs
        return tf.lgamma(count) + (count - 1) * tf.log(self.temperature) + tf.reduce_sum(terms, -1)


class RelaxedBernoulli(_Reparameterized):
    def __init__(
        self,
        temperature,  # type: Any
        logits=None,  # type: Any
        probs=None,  # type: Any
        validate_args=False,  # type: bool
        allow_nan_stats=True,  # type: bool
        name="RelaxedBernoulli",  # type: str
    ):
        # type: (...) -> None
        _only_one(logits, probs)
        self.logits = _logit(probs) if logits is None else tf.convert_to_tensor(logits)
        self.probs = tf.sigmoid(self.logits)
        self.temperature = tf.convert_to_tensor(temperature, self.logits.dtype)
        like = self.logits / self.temperature
        _Reparameterized.__init__(self, like, 0, validate_args, allow_nan_stats, name)

    def _sample_n(self, n, seed=None):
        # type: (Any, int | None) -> Any
        return tf.sigmoid((self.logits + _logit(self._uniform(n, seed))) / self.temperature)

    def _log_prob(self, value):
        # type: (Any) -> Any
        noise = self.temperature * _logit(value) - self.logits
        density = tf.log(self.temperature) + tf.log_sigmoid(noise) + tf.log_sigmoid(-noise)
        return density - tf.log(value) - tf.log1p(-value)


def _logit(probability):
    # type: (Any) -> Any
    probability = tf.convert_to_tensor(probability)
    return tf.log(probability) - tf.log1p(-probability)


def percentile(
    x, q, axis=None, interpolation=None, keep_dims=False, validate_args=False, name=None
):
    # type: (Any, Any, Any, str | None, bool, bool, str | None) -> Any
    """One of the values, never a blend of two."""
    # The values are counted from the top, which decides how `nearest` breaks a tie.
    roundings = {"lower": tf.ceil, "higher": tf.floor, "nearest": tf.round, None: tf.round}
    if interpolation not in roundings:
        raise ValueError("interpolation must be lower, higher or nearest: %s" % interpolation)
    x = tf.convert_to_tensor(x)
    if axis is None and not keep_dims:
        x = tf.reshape(x, [-1])
    every = list(range(x.shape.ndims))
    axes = every if axis is None else sorted(every[each] for each in tf.nest.flatten(axis))
    kept = [each for each in every if each not in axes]
    rows = tf.reshape(tf.transpose(x, kept + axes), [size_of(x, each) for each in kept] + [-1])
    count = tf.shape(rows)[-1]
    place = tf.cast(count - 1, tf.float64) * (1 - tf.cast(q, tf.float64) / 100)
    found = tf.nn.top_k(rows, count).values[..., tf.cast(roundings[interpolation](place), tf.int32)]
    for each in axes if keep_dims else ():
        found = tf.expand_dims(found, each)
    return found
