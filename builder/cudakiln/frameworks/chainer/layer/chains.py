"""Link and Chain: their old attributes, and version 1's FunctionSet and lazy parameters."""

import sys

from cudakiln.frameworks.chainer.layer.arguments import OwnAttribute
from cudakiln.guest.layer.callers import TYPE_CHECKING, is_old
from cudakiln.guest.layer.patching import NotRestored, bring_back, restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

chainer = sys.modules["chainer"]  # type: Any


def restore_all(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    OwnAttribute(chainer.Link, "device")
    chainer.Link._cpu = property(lambda self: self.xp.__name__ == "numpy")
    chainer.Link.__setstate__ = _unpickle
    if written_for < (2,):
        _children_in_order(chainer.Chain)
        _lazy_parameters(chainer.Link)
        bring_back(chainer, {"FunctionSet": FunctionSet, "init_weight": init_weight})
        bring_back(chainer.initializers, {"init_weight": init_weight})


def _unpickle(self, state):
    # type: (Any, dict[str, Any]) -> None
    if "_cpu" in state:
        raise NotRestored(
            "This link was pickled before Chainer 6, when links held other attributes",
            "Load it on its own release, and save it with chainer.serializers.save_npz.",
        )
    vars(self).update(state)


def _children_in_order(chain):
    # type: (Any) -> None
    """Models ran their children in the order of adding, which is now a set's or the alphabet's."""

    def in_order(self):
        # type: (Any) -> tuple[str, ...]
        return tuple(name for name in vars(self) if name in vars(self)["_children"])

    def get(self):
        # type: (Any) -> Any
        if "_children" not in vars(self):
            raise AttributeError("_children")
        return in_order(self) if is_old(sys._getframe(1).f_globals) else vars(self)["_children"]

    chain._children = property(get, lambda self, names: vars(self).update(_children=names))
    restore(chain, "children")(lambda new, self: (vars(self)[name] for name in in_order(self)))


def _lazy_parameters(link):
    # type: (Any) -> None
    def is_lazy(self, name):
        # type: (Any, str) -> bool
        return name in self._params and vars(self)[name].array is None

    @restore(link, "add_param")
    def add_param(new, self, name, shape, dtype="float32", initializer=None):
        # type: (Any, Any, str, Any, Any, Any) -> None
        was_lazy = is_lazy(self, name)
        if was_lazy:
            delattr(self, name)
        new(self, name, shape, dtype, initializer)
        if was_lazy:  # it comes in the middle of a step, after the gradients were cleared
            vars(self)[name].cleargrad()

    link.add_uninitialized_param = lambda self, name: self.add_param(name)
    link.has_uninitialized_params = property(
        lambda self: any(is_lazy(self, name) for name in self._params)
    )


def init_weight(weights, initializer, scale=1.0):
    # type: (Any, Any, float) -> None
    chainer.initializers._get_initializer(initializer)(weights)
    weights *= scale


def _arrays(field):
    # type: (str) -> property
    def assign(self, arrays):
        # type: (Any, Any) -> None
        parameters = list(self.params())
        if len(arrays) != len(parameters):
            raise ValueError("%d arrays for %d parameters" % (len(arrays), len(parameters)))
        for parameter, array in zip(parameters, arrays):
            setattr(parameter, field, array)

    return property(lambda self: tuple(getattr(each, field) for each in self.params()), assign)


class FunctionSet(chainer.Chain):  # type: ignore[misc]
    """A chain that takes any link that is assigned to it."""

    parameters, gradients = _arrays("data"), _arrays("grad")

    def __setattr__(self, name, value):
        # type: (str, Any) -> None
        if isinstance(value, chainer.Link):
            if name in vars(self):
                delattr(self, name)
            with self.init_scope():
                chainer.Chain.__setattr__(self, name, value)
        else:
            chainer.Chain.__setattr__(self, name, value)

    def collect_parameters(self):
        # type: () -> FunctionSet
        return self

    def copy_parameters_from(self, arrays):
        # type: (Any) -> None
        for own, array in zip(self.parameters, arrays):
            chainer.backend.copyto(own, array)
