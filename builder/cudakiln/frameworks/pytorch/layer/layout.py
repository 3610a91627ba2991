"""Results used to be contiguous, and a tensor's `.data` could change its shape."""

import weakref

from cudakiln.frameworks.pytorch.layer.switches import (
    before,
    changed,
    function,
    method,
    operation,
    torch,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING, caller_is_old

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_RESHAPING = ("resize_", "resize_as_", "set_", "squeeze_", "unsqueeze_", "t_", "transpose_")
_owners = {}  # type: dict[int, tuple[Any, Any]]  # weakly: a `.data`, and whose it is


def install(torch):
    # type: (Any) -> None
    if changed(1, 7):
        method(torch.Tensor, "view")(_viewing(torch.Tensor.reshape))
        method(torch.Tensor, "view_as")(_viewing(torch.Tensor.reshape_as))
    if changed(1, 5):
        # Extensions take such a tensor's memory to be in order.
        operation("clone")(_contiguous)
        kinds = ("empty", "zeros", "ones", "full", "rand", "randn")
        function(torch, *(each + "_like" for each in kinds))(_contiguous)
    if changed(1, 1):
        torch.Tensor.data = _data_property(torch.Tensor.data)
        method(torch.Tensor, *_RESHAPING)(_reshape_owner_too)


def _viewing(reshape):
    # type: (Any) -> Any
    def view(new, tensor, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> Any
        try:
            return new(tensor, *arguments, **options)
        except RuntimeError as error:
            if "view size is not compatible" not in str(error):
                raise
        return reshape(tensor, *arguments + tuple(options.values()))

    return view


def _contiguous(new, input, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    if not input.is_sparse:
        options.setdefault("memory_format", torch.contiguous_format)
    return new(input, *arguments, **options)


def _data_property(own):
    # type: (Any) -> Any
    had_no_scalars = before(0, 4)

    def get(tensor):
        # type: (Any) -> Any
        data = own.__get__(tensor)
        if caller_is_old():
            if had_no_scalars and not data.dim():
                data = data.view(1)
            key = id(data)
            _owners[key] = weakref.ref(data, lambda _: _owners.pop(key, 0)), weakref.ref(tensor)
        return data

    return property(get, own.__set__)


def _reshape_owner_too(new, tensor, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    if id(tensor) not in _owners:
        return new(tensor, *arguments, **options)
    free = tensor.new().set_(
        tensor.storage(), tensor.storage_offset(), tensor.shape, tensor.stride()
    )
    with torch.no_grad():
        new(free, *arguments, **options)
    tensor.data = free
    owner = _owners[id(tensor)][1]()
    if owner is not None:
        owner.data = free
    return tensor
