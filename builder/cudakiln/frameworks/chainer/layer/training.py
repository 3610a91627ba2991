"""Updaters, extensions and iterators before version 6."""

import functools
import importlib

from cudakiln.frameworks.chainer.layer.arguments import OwnAttribute, by_name
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import restore

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

numpy = importlib.import_module("numpy")  # type: Any


def restore_all(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    training = chainer.training
    updater, evaluator = training.StandardUpdater, training.extensions.Evaluator
    # An updater now counts the optimiser's epochs, and refuses a script that does.
    usual = {"auto_new_epoch": False} if written_for < (5,) else {}
    order = "iterator optimizer converter device loss_func loss_scale auto_new_epoch"
    _keep_device(updater, order, usual)
    _keep_device(evaluator, "iterator target converter device eval_hook eval_func", {})
    _text_of_python_2(chainer.serializers.NpzDeserializer)
    if written_for < (5,):

        @restore(chainer.iterators.SerialIterator, "__init__")
        def iterate(new, self, dataset, batch_size, repeat=True, shuffle=True):
            # type: (Any, Any, Any, int, bool, bool) -> None
            sampler = _shuffle_again if shuffle else None
            new(self, dataset, batch_size, repeat, None if shuffle else False, sampler)

    if written_for < (2,):
        _feed_variables(chainer, updater, "update_core", "loss_func", volatile=False)
        _feed_variables(chainer, evaluator, "evaluate", "eval_func", volatile=True)
        _extensions(training)
        for kind in (training.extensions.ExponentialShift, training.extensions.LinearShift):
            _resume_shift(kind)


def _text_of_python_2(kind):
    # type: (Any) -> None
    """A snapshot from Python 2 holds its log as bytes, which would be read as "b'...'"."""
    new = kind.__call__

    def load(self, key, value):
        # type: (Any, str, Any) -> Any
        stored = new(self, key, None) if isinstance(value, str) else None
        if stored is not None and stored.dtype.kind == "S":
            return stored.item().decode()
        return new(self, key, value)

    kind.__call__ = load


def _shuffle_again(order, position):
    # type: (Any, int) -> Any
    """Each epoch shuffled the order of the one before."""
    return numpy.random.permutation(order)


def _keep_device(kind, order, usual):
    # type: (Any, str, dict[str, Any]) -> None
    """`device` was the number that had been given, and is now an object."""
    key = OwnAttribute(kind, "device").key

    @restore(kind, "__init__")
    def initialise(new, self, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        named = dict(usual, **by_name(order, arguments, options))
        new(self, **named)
        vars(self)[key] = named.get("device")


def _feed_variables(chainer, kind, method, attribute, volatile):
    # type: (Any, Any, str, str, bool) -> None
    """The model got variables, where it now gets arrays."""
    new = getattr(kind, method)

    def wrap(array):
        # type: (Any) -> Any
        if not isinstance(array, chainer.get_array_types()):
            return array
        variable = chainer.Variable(array, requires_grad=array.dtype.kind == "f")
        variable.volatile = volatile
        return variable

    @functools.wraps(new)
    def run(self):
        # type: (Any) -> Any
        if "_old_device" not in vars(self):  # newer code made it
            return new(self)
        given = getattr(self, attribute)
        model = given or (
            self.get_target("main") if volatile else self.get_optimizer("main").target
        )

        def with_variables(*arrays, **named):
            # type: (*Any, **Any) -> Any
            return model(*map(wrap, arrays), **{key: wrap(each) for key, each in named.items()})

        setattr(self, attribute, with_variables)
        try:
            return new(self)
        finally:
            setattr(self, attribute, given)

    setattr(kind, method, run)


def _resume_shift(kind):
    # type: (Any) -> None
    """An old snapshot has only the number of shifts, from which the value follows."""
    new_serialize, new_initialize = kind.serialize, kind.initialize

    def serialize(self, serializer):
        # type: (Any, Any) -> None
        try:
            new_serialize(self, serializer)
        except KeyError:
            self._t = serializer("_t", self._t)

    def initialize(self, trainer):
        # type: (Any, Any) -> None
        is_resumed = self._last_value is None and self._t > 0
        new_initialize(self, trainer)
        if is_resumed:
            self._t -= 1
            self(trainer)

    kind.serialize, kind.initialize = serialize, initialize


def _extensions(training):
    # type: (Any) -> None
    @restore(training.Trainer, "extend")
    def extend(new, self, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        order = "extension name trigger priority invoke_before_training"
        named = by_name(order, arguments, options)
        is_early = named.pop("invoke_before_training", None)
        if is_early is None:
            is_early = getattr(named["extension"], "invoke_before_training", False)
        new(self, call_before_training=is_early, **named)

    def make_extension(new, *arguments, **options):
        # type: (Any, *Any, **Any) -> Callable[[Any], Any]
        order = "trigger default_name priority invoke_before_training finalizer"
        named = by_name(order, arguments, options)
        is_early = named.pop("invoke_before_training", False)

        def decorate(function):
            # type: (Any) -> Any
            function.invoke_before_training = is_early
            return new(**named)(function)

        return decorate

    for module in (training, training.extension):
        restore(module, "make_extension")(make_extension)

    def with_trigger(name, order):
        # type: (str, str) -> None
        @restore(training.extensions, name)
        def snapshot(new, *arguments, **options):
            # type: (Any, *Any, **Any) -> Any
            named = by_name(order, arguments, options)
            trigger = named.pop("trigger", (1, "epoch"))
            extension = new(**named)
            extension.trigger = trigger
            return extension

    with_trigger("snapshot", "savefun filename trigger")
    with_trigger("snapshot_object", "target filename savefun trigger")
