"""The optimisers of tf.contrib.opt that papers use."""

import importlib

from cudakiln.frameworks.tensorflow.layer.contrib.common import tf
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any, Callable, Iterable  # noqa: F401

numpy = importlib.import_module("numpy")


class DecoupledWeightDecayExtension(object):
    """Shrinks each variable before its step (arXiv:1711.05101). It is mixed into an optimiser."""

    def __init__(self, weight_decay, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        self._weight_decay, self._decay_var_list = weight_decay, None
        super(DecoupledWeightDecayExtension, self).__init__(*arguments, **options)

    def minimize(self, loss, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        options.pop("decay_var_list", None)  # 1.15 lost it on the way, and decayed every variable
        return self._plain().minimize(loss, *arguments, **options)

    def apply_gradients(self, grads_and_vars, global_step=None, name=None, decay_var_list=None):
        # type: (Any, Iterable[Any], Any, str | None, list[Any] | None) -> Any
        self._decay_var_list = decay_var_list
        return self._plain().apply_gradients(grads_and_vars, global_step, name)

    def _plain(self):
        # type: (Any) -> Any
        return super(DecoupledWeightDecayExtension, self)

    def _after_decay(self, grad, var, rows=None):
        # type: (Any, Any, Any, Any) -> Any
        if self._decay_var_list and not any(var is each for each in self._decay_var_list):
            return tf.control_dependencies([])
        rate = self._weight_decay() if callable(self._weight_decay) else self._weight_decay
        with tf.control_dependencies([grad]):  # which must see the variable as it was
            if rows is None:
                decay = tf.assign_sub(var, rate * var)
            else:
                decay = tf.scatter_sub(var, rows, rate * tf.gather(var, rows))
        return tf.control_dependencies([decay])

    def _apply_dense(self, grad, var):
        # type: (Any, Any, Any) -> Any
        with self._after_decay(grad, var):
            return self._plain()._apply_dense(grad, var)

    def _resource_apply_dense(self, grad, var):
        # type: (Any, Any, Any) -> Any
        with self._after_decay(grad, var):
            return self._plain()._resource_apply_dense(grad, var)

    def _apply_sparse(self, grad, var):
        # type: (Any, Any, Any) -> Any
        with self._after_decay(grad.values, var, grad.indices):
            return self._plain()._apply_sparse(grad, var)

    def _resource_apply_sparse(self, grad, var, indices):
        # type: (Any, Any, Any, Any) -> Any
        with self._after_decay(grad, var, indices):
            return self._plain()._resource_apply_sparse(grad, var, indices)


def extend_with_decoupled_weight_decay(base_optimizer):
    # type: (type) -> type
    bases = (DecoupledWeightDecayExtension, base_optimizer)
    return type("OptimizerWithDecoupledWeightDecay", bases, {})


class AdamWOptimizer(DecoupledWeightDecayExtension, tf.train.AdamOptimizer):
    def __init__(
        self,
        weight_decay,  # type: Any
        learning_rate=0.001,  # type: Any
        beta1=0.9,  # type: Any
        beta2=0.999,  # type: Any
        epsilon=1e-8,  # type: Any
        use_locking=False,  # type: bool
        name="AdamW",  # type: str
    ):
        # type: (...) -> None
        settings = (learning_rate, beta1, beta2, epsilon, use_locking, name)
        DecoupledWeightDecayExtension.__init__(self, weight_decay, *settings)


class MomentumWOptimizer(DecoupledWeightDecayExtension, tf.train.MomentumOptimizer):
    def __init__(
        self,
        weight_decay,  # type: Any
        learning_rate,  # type: Any
        momentum,  # type: Any
        use_locking=False,  # type: bool
        name="MomentumW",  # type: str
        use_nesterov=False,  # type: bool
    ):
        # type: (...) -> None
        settings = (learning_rate, momentum, use_locking, name, use_nesterov)
        DecoupledWeightDecayExtension.__init__(self, weight_decay, *settings)


class _AdamByRows(tf.train.AdamOptimizer):
    """A subclass has `_apply_rows`, for sparse gradients."""

    def _settings(self, var):
        # type: (Any) -> list[Any]
        """Both powers of beta, the rate, both betas, and epsilon."""
        settings = (self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t)
        powers = self._get_beta_accumulators()
        return [tf.cast(each, var.dtype.base_dtype) for each in powers + settings]

    def _apply_sparse(self, grad, var):
        # type: (Any, Any) -> Any
        return self._resource_apply_sparse(grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad, var, indices):
        # type: (Any, Any, Any) -> Any
        power1, power2, rate, beta1, beta2, epsilon = self._settings(var)
        moments = self.get_slot(var, "m"), self.get_slot(var, "v")
        top, second, updates = self._apply_rows(grad, indices, beta1, beta2, *moments)
        step = rate * tf.sqrt(1 - power2) / (1 - power1) * top / (tf.sqrt(second) + epsilon)
        return tf.group(tf.scatter_sub(var, indices, step), *updates)


class LazyAdamOptimizer(_AdamByRows):
    """Leaves the moments of rows without a gradient as they are."""

    def _apply_rows(self, grad, rows, beta1, beta2, m, v):
        # type: (Any, Any, Any, Any, Any, Any) -> tuple[Any, Any, Any]
        first = beta1 * tf.gather(m, rows) + (1 - beta1) * grad
        second = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(grad)
        return (
            first,
            second,
            [tf.scatter_update(m, rows, first), tf.scatter_update(v, rows, second)],
        )


class NadamOptimizer(_AdamByRows):
    def _step(self, kernel, grad, var, handle):
        # type: (Callable[..., Any], Any, Any, Callable[..., Any]) -> Any
        held = [handle(each) for each in (var, self.get_slot(var, "m"), self.get_slot(var, "v"))]
        names = ("var", "m", "v", "beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon")
        given = dict(zip(names, held + self._settings(var)))
        return kernel(grad=grad, use_locking=self._use_locking, use_nesterov=True, **given)

    def _apply_dense(self, grad, var):
        # type: (Any, Any) -> Any
        return self._step(tf.raw_ops.ApplyAdam, grad, var, lambda each: each).op

    def _resource_apply_dense(self, grad, var):
        # type: (Any, Any) -> Any
        return self._step(tf.raw_ops.ResourceApplyAdam, grad, var, lambda each: each.handle)

    def _apply_rows(self, grad, rows, beta1, beta2, m, v):
        # type: (Any, Any, Any, Any, Any, Any) -> tuple[Any, Any, Any]
        with tf.control_dependencies([tf.assign(m, beta1 * m), tf.assign(v, beta2 * v)]):
            m = tf.identity(tf.scatter_add(m, rows, (1 - beta1) * grad))
            v = tf.identity(tf.scatter_add(v, rows, (1 - beta2) * tf.square(grad)))
        return beta1 * tf.gather(m, rows) + (1 - beta1) * grad, tf.gather(v, rows), []


class ScipyOptimizerInterface(object):
    """Minimises with scipy.optimize.minimize, over all the variables as one vector."""

    def __init__(
        self,
        loss,  # type: Any
        var_list=None,  # type: Iterable[Any] | None
        equalities=None,  # type: Iterable[Any] | None
        inequalities=None,  # type: Iterable[Any] | None
        var_to_bounds=None,  # type: dict[Any, Any] | None
        **optimizer_kwargs,  # type: Any
    ):
        # type: (...) -> None
        self._loss, self.optimizer_kwargs = loss, optimizer_kwargs
        self._vars = tf.trainable_variables() if var_list is None else list(var_list)
        self._shapes = [var.shape.as_list() for var in self._vars]
        self._feeds = [tf.placeholder(var.dtype.base_dtype, var.shape) for var in self._vars]
        self._updates = [var.assign(feed) for var, feed in zip(self._vars, self._feeds)]
        self._packed_var, self._gradient = _packed(self._vars), self._gradient_of(loss)
        self._constraints = [
            (kind, each, self._gradient_of(each))
            for kind, group in (("eq", equalities), ("ineq", inequalities))
            for each in group or ()
        ]
        self._bounds = None
        if var_to_bounds is not None:
            self._bounds = [
                pair
                for var, shape in zip(self._vars, self._shapes)
                for pair in zip(
                    *(
                        numpy.broadcast_to(end, shape).flat
                        for end in var_to_bounds.get(var, (-numpy.inf, numpy.inf))
                    )
                )
            ]

    def _gradient_of(self, value):
        # type: (Any) -> Any
        pairs = zip(self._vars, tf.gradients(value, self._vars))
        return _packed([tf.zeros_like(var) if grad is None else grad for var, grad in pairs])

    def _unpacked(self, vector):
        # type: (Any) -> list[Any]
        ends = numpy.cumsum([int(numpy.prod(shape)) for shape in self._shapes])
        return [part.reshape(shape) for part, shape in zip(numpy.split(vector, ends), self._shapes)]

    def minimize(
        self,
        session=None,  # type: Any
        feed_dict=None,  # type: dict[Any, Any] | None
        fetches=None,  # type: Iterable[Any] | None
        step_callback=None,  # type: Callable[..., Any] | None
        loss_callback=None,  # type: Callable[..., Any] | None
        **run_kwargs,  # type: Any
    ):
        # type: (...) -> None
        try:
            scipy_minimize = importlib.import_module("scipy.optimize").minimize
        except ImportError:
            raise NotRestored("ScipyOptimizerInterface needs SciPy", "Add scipy to `pip`.")
        session = session or tf.get_default_session()

        def at(vector, wanted):
            # type: (Any, Any) -> Any
            feeds = dict(zip(self._vars, self._unpacked(vector)))
            feeds.update(feed_dict or {})
            return session.run(wanted, feeds)

        def loss_and_gradient(vector):
            # type: (Any) -> tuple[Any, Any]
            loss, gradient, others = at(vector, (self._loss, self._gradient, list(fetches or ())))
            if loss_callback is not None:
                loss_callback(*others)
            return loss, gradient.astype("float64")

        constraints = [
            {
                "type": kind,
                "fun": lambda x, of=value: at(x, of),
                "jac": lambda x, of=slope: at(x, of),
            }
            for kind, value, slope in self._constraints
        ]
        options = dict({"method": "L-BFGS-B"}, **self.optimizer_kwargs)
        start = session.run(self._packed_var).astype("float64")
        result = scipy_minimize(
            loss_and_gradient,
            start,
            jac=True,
            callback=step_callback,
            constraints=constraints,
            bounds=self._bounds,
            **options,
        )
        session.run(self._updates, dict(zip(self._feeds, self._unpacked(result.x))), **run_kwargs)


def _packed(tensors):
    # type: (list[Any]) -> Any
    return tf.concat([tf.reshape(each, [-1]) for each in tensors], 0)
