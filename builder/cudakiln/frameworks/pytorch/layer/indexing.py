"""What an index could be, and what indexing gave."""

import ctypes
import sys

from cudakiln.frameworks.pytorch.layer.masks import as_mask
from cudakiln.frameworks.pytorch.layer.switches import before, changed, method, torch
from cudakiln.frameworks.pytorch.layer.variables import as_number
from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_Tensor = torch.Tensor
_IN_PLACE = "__setitem__ __iadd__ __isub__ __imul__ fill_ zero_ copy_"
_SQ_ITEM = 44  # the slot's number in Python's stable interface


def install(torch):
    # type: (Any) -> None
    if changed(1, 2):
        method(_Tensor, "__getitem__", "__setitem__")(_with_old_index)
    if changed(2, 1) and before(2, 0) and not before(1, 2):
        method(_Tensor, "__setitem__")(_with_old_index)
    if changed(1, 13):
        method(_Tensor, "__getitem__", "__setitem__")(_with_index_anywhere)
    if changed(1, 3):
        method(_Tensor, "__setitem__")(_assign)
    if changed(1, 8):
        method(_Tensor, *_IN_PLACE.split())(_even_on_a_parameter)
    if changed(1, 0):
        method(_Tensor, "__getitem__")(_first_of_a_scalar)
    if changed(0, 4):
        method(_Tensor, "__getitem__")(lambda new, tensor, at: as_number(new(tensor, at)))
    if "__getitem__" in vars(_Tensor):
        _keep_from_being_sequences()


def _with_old_index(new, tensor, index, *value):
    # type: (Any, Any, Any, *Any) -> Any
    index = tuple(map(_old_index, index)) if type(index) is tuple else _old_index(index)
    return new(tensor, index, *value)


def _old_index(index):
    # type: (Any) -> Any
    if isinstance(index, _Tensor):
        return as_mask(index)  # uint8 works, with a warning at every backward pass
    # These are now masks, and were positions.
    if type(index) is list and index and type(index[0]) is bool and before(1, 1):
        return [int(each) for each in index]
    if type(index).__name__ == "ndarray" and before(1, 2):
        is_positions = index.dtype == ("uint8" if before(1, 1) else "bool")
        return index.astype("int64") if is_positions else index
    return index


def _with_index_anywhere(new, tensor, index, *value):
    # type: (Any, Any, Any, *Any) -> Any
    try:
        return new(tensor, index, *value)
    except RuntimeError as error:
        if "indices should be either on cpu or on the same device" not in str(error):
            raise
    parts = index if type(index) is tuple else (index,)
    moved = tuple(each.to(tensor.device) if isinstance(each, _Tensor) else each for each in parts)
    return new(tensor, moved, *value)


def _even_on_a_parameter(new, tensor, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    """`bias.view(3, -1)[:, 4] += 1` was allowed, though no gradient could then flow through it."""
    try:
        return new(tensor, *arguments, **options)
    except RuntimeError as error:
        if "a view of a leaf Variable" not in str(error):
            raise
    values = [each.data if torch.is_tensor(each) else each for each in arguments]
    new(tensor.data, *values, **options)
    return tensor


def _assign(new, tensor, index, value):
    # type: (Any, Any, Any, Any) -> Any
    if isinstance(value, _Tensor) and value.numel() == 1:
        value = value.to(tensor.dtype)
    try:
        return new(tensor, index, value)
    except RuntimeError as error:
        if "refer to a single memory location" not in str(error) or not torch.is_tensor(value):
            raise
    # Copying went forwards, so only a shift towards the start had a defined result.
    if value.data_ptr() < tensor[index].data_ptr():
        return new(tensor, index, value)
    return new(tensor, index, value.clone())


def _first_of_a_scalar(new, tensor, index):
    # type: (Any, Any, Any) -> Any
    return tensor if type(index) is int and index == 0 and not tensor.dim() else new(tensor, index)


def _keep_from_being_sequences():
    # type: () -> None
    """Python takes any class whose __getitem__ is not in C for a sequence.

    torch.tensor([loss, loss]) would then ask for a scalar's length. No Python code can say
    otherwise, so the slot that says it is emptied, once the interpreter confirms its place.
    """
    get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
        ("PyType_GetSlot", ctypes.pythonapi)
    )
    word = ctypes.sizeof(ctypes.c_void_p)

    def empty_slot(kind):
        # type: (Any) -> None
        if any("__getitem__" in vars(each) for each in kind.__mro__[: kind.__mro__.index(_Tensor)]):
            return  # it has its own, and would be a sequence anyway
        methods = ctypes.c_void_p.from_address(id(kind) + 13 * word).value or 0  # tp_as_sequence
        slot = ctypes.c_void_p.from_address(methods + 3 * word)
        if not methods or slot.value != get_slot(kind, _SQ_ITEM):
            raise ImportError("cudakiln's layer does not know this Python: " + sys.version)
        slot.value = None
        for each in kind.__subclasses__():
            empty_slot(each)

    def init_subclass(kind, **options):
        # type: (Any, **Any) -> None
        super(_Tensor, kind).__init_subclass__(**options)
        empty_slot(kind)

    empty_slot(_Tensor)
    _Tensor.__init_subclass__ = classmethod(init_subclass)  # type: ignore[arg-type]
