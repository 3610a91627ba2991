"""The types and sizes that tensors were made with, and which of equal extremes was chosen."""

import sys

from cudakiln.frameworks.pytorch.layer.switches import before, changed, function, operation, torch
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def install(torch):
    # type: (Any) -> None
    if changed(1, 7):
        function(torch, "full")(_as_floats)
    if changed(1, 0):
        function(torch, "randint")(_as_floats)
    if changed(0, 4, 1):
        function(torch, "arange")(_as_floats)
    if changed(1, 11):
        function(torch, "linspace", "logspace")(_with_100_steps)
    if changed(1, 5):
        function(torch, "tensor", "as_tensor")(_from_numbers)
    if changed(1, 7) and not before(1, 0):
        operation("argmax", "argmin")(_last_position)
    if changed(1, 6) and not before(1, 0):
        operation("max", "min")(_last_extreme)


def _as_floats(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    if options.get("dtype") is not None or options.get("out") is not None:
        return new(*arguments, **options)
    return new(*arguments, **dict(options, dtype=torch.get_default_dtype()))


def _with_100_steps(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    if len(arguments) < 3:
        options.setdefault("steps", 100)
    return new(*arguments, **options)


def _from_numbers(new, data, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    """NumPy's float64 numbers, unlike its arrays, counted as Python's."""
    is_guessed = not arguments and options.get("dtype") is None
    if is_guessed:
        first = data
        while isinstance(first, (list, tuple)) and first:
            first = first[0]
        if type(first) is getattr(sys.modules.get("numpy"), "float64", None):
            options["dtype"] = torch.get_default_dtype()
    made = new(data, *arguments, **options)
    return made.byte() if made.dtype is torch.bool and is_guessed and before(1, 2) else made


def _chose_the_last(input):
    # type: (Any) -> Any
    """Elsewhere, as on a GPU, the choice among equals followed no rule."""
    return input.device.type == "cpu" and input.is_contiguous() and input.dim() > 0


def _last_position(new, input, dim=None, keepdim=False, **options):
    # type: (Any, Any, Any, bool, **Any) -> Any
    dim = options.pop("axis", dim)
    if options or not _chose_the_last(input):
        return new(input, dim, keepdim, **options)
    if dim is None:
        input, dim = input.view(-1), 0
    return input.size(dim) - 1 - new(input.flip(dim), dim, keepdim)


def _last_extreme(new, input, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    dim = arguments[0] if arguments else options.get("dim")
    is_plain = isinstance(dim, int) and "out" not in options and input.dtype is not torch.bool
    if not is_plain or not _chose_the_last(input):
        return new(input, *arguments, **options)
    found = new(input.flip(dim), *arguments, **options)
    return type(found)((found[0], input.size(dim) - 1 - found[1]))
