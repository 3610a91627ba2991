"""Before 1.2 a comparison gave uint8, which can be added up, and until 2.1 that was a mask."""

from cudakiln.frameworks.pytorch.layer.switches import (
    before,
    changed,
    function,
    method,
    operation,
    torch,
)
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def install(torch):
    # type: (Any) -> None
    if changed(1, 2):
        operation("isnan", "isinf", "isfinite", "isclose", *_COMPARISONS)(_as_bytes)
        method(torch.Tensor, *("__%s__" % each for each in _COMPARISONS))(_as_bytes)
        method(torch.Tensor, "__invert__")(_invert)
    if before(2, 0):
        names = (
            "masked_fill",
            "masked_fill_",
            "masked_scatter",
            "masked_scatter_",
            "masked_select",
        )
        operation(*names)(_masked)
        method(torch.Tensor, "where")(_where)
        function(torch, "where")(_choose)
    if changed(2, 0):
        nn = torch.nn
        for kind in (
            nn.MultiheadAttention,
            nn.TransformerEncoderLayer,
            nn.TransformerDecoderLayer,
            nn.TransformerEncoder,
            nn.TransformerDecoder,
            nn.Transformer,
        ):
            method(kind, "__call__")(_attend)


def as_mask(value):
    # type: (Any) -> Any
    return value.bool() if isinstance(value, torch.Tensor) and value.dtype is torch.uint8 else value


def _as_bytes(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    out = options.pop("out", None)
    result = new(*arguments, **options)
    if out is not None:
        return out.resize_(result.shape).copy_(result)
    return result if result is NotImplemented or isinstance(result, bool) else result.byte()


def _invert(new, tensor):
    # type: (Any, Any) -> Any
    return 1 - tensor if tensor.dtype is torch.uint8 else new(tensor)


def _masked(new, input, mask, *arguments, **options):
    # type: (Any, Any, Any, *Any, **Any) -> Any
    return new(input, as_mask(mask), *arguments, **options)


def _attend(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> Any
    return new(*map(as_mask, arguments), **{key: as_mask(each) for key, each in options.items()})


def _where(new, tensor, condition, other):
    # type: (Any, Any, Any, Any) -> Any
    return new(tensor, as_mask(condition), other)


def _choose(new, condition, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    return new(as_mask(condition), *arguments, **options)
