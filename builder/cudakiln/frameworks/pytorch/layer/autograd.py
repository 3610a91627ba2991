"""Functions with state of their own, and gradients that have changed."""

import functools

from cudakiln.frameworks.pytorch.layer.switches import (
    before,
    changed,
    give,
    installed,
    method,
    operation,
    torch,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_Function = torch.autograd.Function
_FROM_CONTEXT = ("needs_input_grad", "saved_tensors", "saved_variables")
_TO_CONTEXT = ("save_for_backward", "mark_dirty", "mark_non_differentiable")


def install(torch):
    # type: (Any) -> None
    if changed(1, 5):
        _restore_instances()
    if changed(1, 7):
        operation("max", "min")(_whole_gradient_to_each)
    if before(1, 9):
        operation("chunk", "split", "unbind")(_separate_views)
        method(torch.Tensor, "__iter__")(_rows)
    if changed(1, 10):
        for name, first_wins in (("max", torch.gt), ("min", torch.lt)):
            operation(name)(_ties_to_the_second(first_wins))


def _restore_instances():
    # type: () -> None
    """A static Function's `ctx` is of another class, so these reach only the old kind."""
    _Function.__call__ = lambda self, *inputs: _Instance.apply(self, *inputs)
    if installed >= (1, 9):
        give(_Function, __init__=lambda self, *arguments, **options: None)  # it only warns
    for name in _FROM_CONTEXT + _TO_CONTEXT:
        setattr(_Function, name, property(functools.partial(_of_context, name=name)))


def _of_context(function, name):
    # type: (Any, str) -> Any
    found = getattr(function._context, name.replace("variables", "tensors"))
    return found[1:] if name == "needs_input_grad" else found


class _Instance(_Function):  # type: ignore[misc, valid-type]
    """Runs an instance of a Function whose `forward` and `backward` are plain methods."""

    @staticmethod
    def forward(context, function, *inputs):
        # type: (Any, Any, *Any) -> Any
        context.function = function
        return _within(context, function.forward, inputs)

    @staticmethod
    def backward(context, *gradients):
        # type: (Any, *Any) -> Any
        with torch.no_grad():
            found = _within(context, context.function.backward, gradients)
        return (None,) + (found if isinstance(found, tuple) else (found,))


def _within(context, run, arguments):
    # type: (Any, Any, Any) -> Any
    context.function._context = context
    try:
        return run(*arguments)
    finally:
        del context.function._context  # a cycle would keep the saved tensors alive


def needs_gradient(value):
    # type: (Any) -> Any
    """Not in a trace, which is checked against a second one that is made without gradients."""
    is_needed = isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled()
    return is_needed and not torch._C._get_tracing_state()


def _whole_gradient_to_each(new, input, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    """Elements that tie for the extreme now share its gradient."""
    found = new(input, *arguments, **options)
    if arguments or options or not needs_gradient(input):
        return found
    if not before(1, 6):  # there, the first of them got it all
        return input.reshape(-1)[(input == found).reshape(-1).byte().argmax()]
    ties = (input == found).sum()
    found.register_hook(lambda gradient: gradient * ties)
    return found.clone()


def _ties_to_the_second(first_wins):
    # type: (Any) -> Any
    def extreme(new, input, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        is_pair = len(arguments) == 1 and isinstance(arguments[0], torch.Tensor) and not options
        if is_pair and input.dtype == arguments[0].dtype and input.device == arguments[0].device:
            other = arguments[0]
            if needs_gradient(input) or needs_gradient(other):
                return torch.where(first_wins(input, other) | input.isnan(), input, other)
        return new(input, *arguments, **options)

    return extreme


def _separate_views(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    """Views that one operation returns together may no longer be changed in place."""
    parts = new(*arguments, **options)
    input = arguments[0] if arguments else options.get("tensor", options.get("input"))  # type: Any
    if not needs_gradient(input) or not parts:
        return parts
    if parts[0].dim() < input.dim():
        dim = arguments[1] if len(arguments) > 1 else options.get("dim", 0)
        return tuple(input.select(dim, at) for at in range(len(parts)))
    dim, start, views = arguments[2] if len(arguments) > 2 else options.get("dim", 0), 0, []
    for part in parts:
        views.append(input.narrow(dim, start, part.size(dim)))
        start += part.size(dim)
    return tuple(views)


def _rows(new, tensor):
    # type: (Any, Any) -> Any
    if before(1, 7) and needs_gradient(tensor) and tensor.dim():
        return (tensor[at] for at in range(len(tensor)))
    return new(tensor)
