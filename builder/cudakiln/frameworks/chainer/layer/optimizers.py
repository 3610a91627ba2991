"""Version 1's optimisers, which kept each parameter's state themselves.

Now a parameter holds one rule, from the last `setup`. So a second optimiser would take over the
first one's parameters, and one that was added later would never be updated.
"""

import functools
import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored, restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

chainer = sys.modules["chainer"]  # type: Any
_HOOKS = [a + b for a in ("init_state", "update_one") for b in ("", "_cpu", "_gpu")]


def restore_all(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    method = chainer.GradientMethod
    for name, member in vars(_Version1).items():
        if not name.startswith("__"):
            setattr(method, name, member)

    @restore(method, "setup")
    def setup(new, self, link):
        # type: (Any, Any, Any) -> Any
        if not hasattr(self, "hyperparam"):  # a subclass had no base to initialise
            method.__init__(self)
        is_own = any(getattr(type(self), name) is not getattr(method, name) for name in _HOOKS)
        if is_own and type(self).create_update_rule is not method.create_update_rule:
            raise NotRestored(
                "Chainer 2 moved the steps of its optimisers into update rules",
                "Derive %s from chainer.GradientMethod instead." % type(self).__name__,
            )
        chainer.Optimizer.setup(self, link)
        self._rules, self._is_own = {}, is_own
        self.prepare()
        return self

    _use_own_rules(method)


def _use_own_rules(method):
    # type: (Any) -> None
    """In each optimiser that old code has set up, since updaters and serializers call these."""
    new_update, new_serialize = method.update, method.serialize

    @functools.wraps(new_update)
    def update(self, lossfun=None, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        if not hasattr(self, "_rules"):
            return new_update(self, lossfun, *arguments, **options)
        if lossfun is not None:
            loss = lossfun(*arguments, **options)
            self.target.cleargrads()
            loss.backward()
        self.prepare()
        return new_update(self)

    @functools.wraps(new_serialize)
    def serialize(self, serializer):
        # type: (Any, Any) -> None
        if not hasattr(self, "_rules"):
            new_serialize(self, serializer)
            return
        self.t, self.epoch = serializer("t", self.t), serializer("epoch", self.epoch)
        self.prepare()
        for name, state in self._states.items():
            for key, value in state.items():
                state[key] = serializer[name](key, value)

    method.update, method.serialize = update, serialize


class _OwnRule(chainer.UpdateRule):  # type: ignore[misc]
    """Runs the methods of a project's own optimiser."""

    def __init__(self, optimizer):
        # type: (Any) -> None
        chainer.UpdateRule.__init__(self)
        self.optimizer = optimizer

    def init_state(self, param):
        # type: (Any) -> None
        self.optimizer.init_state(param, self.state)

    def update_core(self, param):
        # type: (Any) -> None
        if param.array is not None:
            self.optimizer.update_one(param, self.state)


def _by_device(name):
    # type: (str) -> Any
    def call(self, param, state):
        # type: (Any, Any, Any) -> None
        getattr(self, name + ("_cpu" if param.xp.__name__ == "numpy" else "_gpu"))(param, state)

    return call


def _unwritten(self, param, state):
    # type: (Any, Any, Any) -> None
    raise NotImplementedError("%s has no update for this device" % type(self).__name__)


class _Version1(object):
    """The members that GradientMethod gets back."""

    init_state, update_one = _by_device("init_state"), _by_device("update_one")
    init_state_cpu = init_state_gpu = lambda self, param, state: None
    update_one_cpu = update_one_gpu = _unwritten

    def prepare(self):
        # type: (Any) -> None
        for name, param in self.target.namedparams(include_uninit=False):
            if name not in self._rules:
                self._rules[name] = _OwnRule(self) if self._is_own else self.create_update_rule()
            rule = param.update_rule = self._rules[name]
            rule.t = self.t
            with chainer.using_device(param.device):
                rule._init_states(param)

    @property
    def _states(self):
        # type: (Any) -> dict[str, Any]
        return {name: rule.state for name, rule in self._rules.items()}

    def zero_grads(self):
        # type: (Any) -> None
        self.target.zerograds()

    def compute_grads_norm(self):
        # type: (Any) -> Any
        grads = (each.grad.ravel() for each in self.target.params() if each.grad is not None)
        return sum(float(each.dot(each)) for each in grads) ** 0.5

    def clip_grads(self, maxnorm):
        # type: (Any, float) -> None
        self.reallocate_cleared_grads()
        chainer.optimizer_hooks.GradientClipping(maxnorm)(self)

    def weight_decay(self, decay):
        # type: (Any, float) -> None
        self.reallocate_cleared_grads()
        for param in self.target.params(include_uninit=False):
            with chainer.using_device(param.device):
                param.grad += decay * param.array

    def accumulate_grads(self, grads):
        # type: (Any, Any) -> None
        for param, grad in zip(self.target.params(), grads):
            with chainer.using_device(param.device):
                param.grad += param.device.send(grad)
