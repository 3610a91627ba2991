"""The old optimisers: their defaults, `lr` and `decay`, and `get_updates` for subclasses."""

from typing import Any

from cudakiln.frameworks.keras.layer import backend, under
from cudakiln.frameworks.keras.layer.backend import new, update
from cudakiln.frameworks.keras.layer.under import RELEASE, tf
from cudakiln.guest.layer import start
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Callable  # noqa: F401


def clip_norm(g, c, n):
    # type: (Any, float, Any) -> Any
    return g * tf.minimum(1.0, c / tf.cast(n, g.dtype)) if c > 0 else g


# Counting a step raced with reading the count. It lost before TensorFlow 1.13, then mostly won.
_COUNTS_FIRST = start.written_for.get("tensorflow", (2,)) >= (1, 13)


class Optimizer(object):
    def __init__(self, **options):
        # type: (**Any) -> None
        under.use_graphs()
        for name in set(options) - {"clipnorm", "clipvalue"}:
            raise TypeError("Unexpected keyword argument passed to optimizer: " + name)
        vars(self).update(options)
        self.updates = []  # type: list[Any]
        self.weights = []  # type: list[Any]

    def get_gradients(self, loss, params):
        # type: (Any, list[Any]) -> list[Any]
        grads = new.gradients(loss, params)
        for each in (p for p, g in zip(params, grads) if g is None):
            raise ValueError("An operation has `None` for gradient: that of %s." % each.name)
        grads = [tf.convert_to_tensor(each) for each in grads]
        limit, bound = getattr(self, "clipnorm", 0), getattr(self, "clipvalue", 0)
        if limit and grads:  # the norm of all together, where tf.keras takes each alone
            norm = tf.global_norm(grads)
            grads = [clip_norm(each, limit, norm) for each in grads]
        return [tf.clip_by_value(each, -bound, bound) for each in grads] if bound else grads

    def get_weights(self):
        # type: () -> Any
        return new.batch_get_value(self.weights)

    def set_weights(self, weights):
        # type: (list[Any]) -> None
        if [new.int_shape(each) for each in self.weights] != [each.shape for each in weights]:
            raise ValueError("These weights do not have the shapes of the optimizer's.")
        new.batch_set_value(list(zip(self.weights, weights)))

    def get_config(self):
        # type: () -> dict[str, Any]
        return {key: value for key, value in vars(self).items() if key in ("clipnorm", "clipvalue")}

    @classmethod
    def from_config(cls, config):
        # type: (dict[str, Any]) -> Optimizer
        return cls(**config)

    @property
    def lr(self):
        # type: () -> Any
        """In 2.3 it is another name of `learning_rate`. Subclasses assign to either."""
        return vars(self).get("lr", vars(self).get("learning_rate"))

    @lr.setter
    def lr(self, value):
        # type: (Any) -> None
        vars(self)["lr"] = value


def taking_constraints(get_updates):
    # type: (Callable[..., Any]) -> Callable[..., Any]
    """Lets `get_updates` be called as before 2.0.7, with (params, constraints, loss)."""

    def either(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        if len(arguments) == 3 or (len(arguments) == 2 and "loss" in options):
            return get_updates(self, options.get("loss", arguments[-1]), arguments[0])
        options.pop("constraints", None)
        return get_updates(self, *arguments, **options)

    return either


class _Rule(Optimizer):
    """An optimiser, given by its settings and by the step that it takes for one weight."""

    _settings: Any = ()  # in the order of the arguments
    _slots = 1  # arrays that it keeps for each weight
    _saves_iterations = True
    _CONSTANT = ("epsilon", "nesterov", "amsgrad", "schedule_decay")

    def __init__(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        names = [name for name, _ in self._settings]
        placed = [name for name in names if RELEASE < (2, 3) or name not in ("epsilon", "decay")]
        if len(arguments) > len(placed):
            raise TypeError(
                "%s takes %d arguments by position." % (type(self).__name__, len(placed))
            )
        given = dict(self._settings, **dict(zip(placed, arguments)))
        given["lr"] = options.pop("learning_rate", given["lr"])
        given.update((name, options.pop(name)) for name in names if name in options)
        Optimizer.__init__(self, **options)
        if given.get("epsilon", 0) is None:
            given["epsilon"] = new.epsilon() if RELEASE >= (2, 1, 3) else 1e-8
        with tf.name_scope(type(self).__name__):
            self.iterations = new.variable(0, "int64", "iterations")
            for name, value in given.items():
                held = value if name in self._CONSTANT else new.variable(value, name=name)
                setattr(self, name, held)
        self.learning_rate, self.initial_decay = self.lr, given.get("decay", 0)

    @taking_constraints
    def get_updates(self, loss, params):
        # type: (Any, Any, list[Any]) -> Any
        grads = self.get_gradients(loss, params)
        before = tf.cast(self.iterations, new.floatx())
        with tf.control_dependencies([before]):
            self.updates = [backend.update_add(self.iterations, 1)]
        done = before + 1 if _COUNTS_FIRST else before
        rate = self.lr / (1.0 + self.decay * done) if self.initial_decay > 0 else self.lr
        slots = [self._make_slots(number, params) for number in range(self._slots)]
        counted = self._saves_iterations or RELEASE >= (2, 3)
        self.weights = [self.iterations] * counted + [each for kind in slots for each in kind]
        shared = self._prepare(rate, done + 1)
        for p, g, *kept in zip(params, grads, *slots):
            step, values = self._step(shared, g, *map(tf.identity, kept))
            constrain = getattr(p, "constraint", None) or tf.identity
            self.updates += map(update, [p, *kept], [constrain(p - step), *values])
        return self.updates

    def _make_slots(self, number, params):
        # type: (Any, int, list[Any]) -> list[Any]
        return [new.zeros(new.int_shape(each), new.dtype(each)) for each in params]

    def _prepare(self, rate, t):
        # type: (Any, Any, Any) -> Any
        return rate

    def get_config(self):
        # type: (Any) -> dict[str, Any]
        config = Optimizer.get_config(self)
        for name, _ in self._settings:
            value = getattr(self, name)
            key = "learning_rate" if name == "lr" and RELEASE >= (2, 3) else name
            config[key] = value if name in self._CONSTANT else float(new.get_value(value))
        return config


_TAIL = ("epsilon", None), ("decay", 0.0)
_BETAS = ("beta_1", 0.9), ("beta_2", 0.999)


def _mix(share, kept, value):
    # type: (Any, Any, Any) -> Any
    return share * kept + (1.0 - share) * value


class SGD(_Rule):
    _settings = ("lr", 0.01), ("momentum", 0.0), ("decay", 0.0), ("nesterov", False)

    def _step(self, rate, g, velocity):
        # type: (Any, Any, Any, Any) -> tuple[Any, Any]
        velocity = self.momentum * velocity - rate * g
        return -(self.momentum * velocity - rate * g if self.nesterov else velocity), [velocity]


class RMSprop(_Rule):
    _settings, _saves_iterations = (("lr", 0.001), ("rho", 0.9), *_TAIL), False

    def _step(self, rate, g, squares):
        # type: (Any, Any, Any, Any) -> tuple[Any, Any]
        squares = _mix(self.rho, squares, g * g)
        return rate * g / (new.sqrt(squares) + self.epsilon), [squares]


class Adagrad(_Rule):
    _settings, _saves_iterations = (("lr", 0.01), *_TAIL), False

    def _step(self, rate, g, squares):
        # type: (Any, Any, Any, Any) -> tuple[Any, Any]
        squares = squares + g * g
        return rate * g / (new.sqrt(squares) + self.epsilon), [squares]


class Adadelta(_Rule):
    _settings, _slots, _saves_iterations = (("lr", 1.0), ("rho", 0.95), *_TAIL), 2, False

    def _step(self, rate, g, squares, steps):
        # type: (Any, Any, Any, Any, Any) -> tuple[Any, Any]
        squares = _mix(self.rho, squares, g * g)
        step = g * new.sqrt(steps + self.epsilon) / new.sqrt(squares + self.epsilon)
        return rate * step, [squares, _mix(self.rho, steps, step * step)]


class Adam(_Rule):
    _settings = (("lr", 0.001), *_BETAS, *_TAIL) + (("amsgrad", False),) * (RELEASE >= (2, 1, 3))
    amsgrad = False
    _slots = 3 if RELEASE >= (2, 1, 3) else 2

    def _make_slots(self, number, params):
        # type: (Any, int, list[Any]) -> list[Any]
        if number == 2 and not self.amsgrad:  # unused, but a saved model holds them
            return [new.zeros(1) for _ in params]
        return _Rule._make_slots(self, number, params)

    def _prepare(self, rate, t):
        # type: (Any, Any, Any) -> Any
        return rate * new.sqrt(1.0 - self.beta_2**t) / (1.0 - self.beta_1**t)

    def _step(self, rate, g, m, v, *peak):
        # type: (Any, Any, Any, Any, Any, *Any) -> tuple[Any, Any]
        kept = [_mix(self.beta_1, m, g), _mix(self.beta_2, v, g * g)]
        if self.amsgrad:
            kept.append(tf.maximum(peak[0], kept[1]))
        return rate * kept[0] / (new.sqrt(kept[-1]) + self.epsilon), kept


class Adamax(_Rule):
    _settings, _slots = (("lr", 0.002), *_BETAS, *_TAIL), 2

    def _prepare(self, rate, t):
        # type: (Any, Any, Any) -> Any
        return rate / (1.0 - self.beta_1**t)

    def _step(self, rate, g, m, peak):
        # type: (Any, Any, Any, Any, Any) -> tuple[Any, Any]
        m, peak = _mix(self.beta_1, m, g), tf.maximum(self.beta_2 * peak, tf.abs(g))
        return rate * m / (peak + self.epsilon), [m, peak]


class Nadam(_Rule):
    _settings, _slots = (("lr", 0.002), *_BETAS, ("epsilon", None), ("schedule_decay", 0.004)), 2

    def _prepare(self, rate, t):
        # type: (Any, Any, Any) -> Any
        now, then = (self.beta_1 * (1 - 0.96 ** (n * self.schedule_decay) / 2) for n in (t, t + 1))
        self.m_schedule = new.variable(1.0, name="m_schedule")
        product = self.m_schedule * now
        self.updates.append(update(self.m_schedule, product))
        if RELEASE >= (2, 3):
            self.weights.insert(1, self.m_schedule)
        return (1 - now) / (1 - product), then / (1 - product * then), 1 - self.beta_2**t

    def _step(self, shared, g, m, v):
        # type: (Any, Any, Any, Any, Any) -> tuple[Any, Any]
        of_gradient, of_mean, correction = shared
        m, v = _mix(self.beta_1, m, g), _mix(self.beta_2, v, g * g)
        ahead = of_gradient * g + of_mean * m
        return self.lr * ahead / (new.sqrt(v / correction) + self.epsilon), [m, v]


class TFOptimizer(Optimizer):
    def __init__(self, optimizer):
        # type: (Any) -> None
        Optimizer.__init__(self)
        self.optimizer, self.iterations = optimizer, new.variable(0, "int64", "iterations")

    @taking_constraints
    def get_updates(self, loss, params):
        # type: (Any, list[Any]) -> list[Any]
        return [self.optimizer.minimize(loss, self.iterations, params)]


def get(identifier, custom_objects=None):
    # type: (Any, dict[str, Any] | None) -> Any
    if isinstance(identifier, tf.train.Optimizer):
        return TFOptimizer(identifier)
    if isinstance(identifier, str) and identifier.lower() in NAMES:
        identifier = identifier.lower()
    return under.look_up(identifier, NAMES, custom_objects)


NAMES = dict(under.defined_in(globals()), deserialize=get, serialize=under.serialize)
NAMES.update((each.__name__.lower(), each) for each in _Rule.__subclasses__())
