"""theano.sandbox.cuda, the GPU back end that Theano 1.0 dropped.

Its variables and transfers become ordinary ones, which Theano moves to the GPU by itself.
"""

import glob
import importlib
import sys
from types import ModuleType

from cudakiln.frameworks.theano.layer import cudnn, flags
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401

numpy = importlib.import_module("numpy")  # type: Any
theano = importlib.import_module("theano")  # type: Any
tensor = theano.tensor
_TOP = "theano.sandbox.cuda"
_PORT = "Write it with theano.tensor, or port it to theano.gpuarray."


def attach(written_for, theano):
    # type: (tuple[int, ...], Any) -> None
    """Old code reaches the package, and what that imported, with no import of its own."""
    for name in ("basic_ops", "blas", "dnn", "type", "var"):
        importlib.import_module("%s.%s" % (_TOP, name))
    importlib.import_module("theano.ifelse")
    importlib.import_module(
        "theano.tensor.signal." + ("downsample" if written_for < (0, 9) else "pool")
    )
    tensor.basic.register_transfer(lambda x, target: x if target == "gpu" else None)


def make_module(written_for, name):
    # type: (tuple[int, ...], str) -> ModuleType
    module = _Module(name)
    last = name.rpartition(".")[2]
    vars(module).update(_VARIABLES, __path__=[], cuda_available=_has_card())
    if last == "cuda":
        vars(module).update(
            use=use, cuda_enabled=_is_active(), dnn_available=cudnn.dnn_available, mem_info=mem_info
        )
    elif last in ("dnn", "blas"):
        vars(module).update(cudnn.names(written_for))
    return module


class _Module(ModuleType):
    def __getattr__(self, name):
        # type: (str) -> Any
        """The ops that are not given can be imported and subclassed, as they could with no GPU."""
        if not name.startswith(("Gpu", "BaseGpu", "Dnn", "NVCC_", "CURAND_")):
            raise AttributeError("%s has no %s in the compatibility layer" % (self.__name__, name))
        vars(self)[name] = _lost(name)
        return vars(self)[name]


def _lost(name):
    # type: (str) -> type
    def refuse(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        change = "%s needs the GPU back end that Theano 1.0 dropped" % type(self).__name__
        is_random = name.startswith("CURAND_")
        raise NotRestored(
            change, "Use MRG_RandomStreams, which draws others." if is_random else _PORT
        )

    def accept(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> None
        pass

    members = dict.fromkeys(("__call__", "__setstate__", "make_node", "make_thunk"), refuse)
    members["__init__"] = refuse if name.startswith(("NVCC_", "CURAND_")) else accept
    return type(name, (theano.Op,), members)


def _is_active():
    # type: () -> bool
    return bool(getattr(sys.modules.get("theano.gpuarray"), "pygpu_activated", False))


def _has_card():
    # type: () -> bool
    return _is_active() or (bool(glob.glob("/dev/nvidia[0-9]*")) and flags.has_back_end())


def use(
    device,  # type: str | int
    force=False,  # type: bool
    default_to_move_computation_to_gpu=True,  # type: bool
    move_shared_float32_to_gpu=True,  # type: bool
    enable_cuda=True,  # type: bool
    test_driver=True,  # type: bool
):
    # type: (...) -> None
    name = "gpu%d" % device if isinstance(device, int) else device
    if name == "cpu":
        return
    if not name.startswith("gpu"):
        raise ValueError("Invalid device identifier", device)
    if _is_active():
        running = importlib.import_module("theano.gpuarray").get_context(None).dev
        if name != "gpu" and flags.new_device(name) != {"cuda": "cuda0"}.get(running, running):
            sys.stderr.write("Ignoring call to use(%s): %s is in use.\n" % (name, running))
    elif _has_card():
        importlib.import_module("theano.gpuarray").use(
            flags.new_device(name),
            default_to_move_computation_to_gpu=default_to_move_computation_to_gpu,
            move_shared_to_gpu=move_shared_float32_to_gpu,
        )
    else:
        flags.do_without(name, force)
    vars(sys.modules[_TOP])["cuda_enabled"] = _is_active()


def mem_info():
    # type: () -> tuple[int, int]
    context = importlib.import_module("theano.gpuarray").get_context(None)
    return context.free_gmem, context.total_gmem


def _stand_in(name, base, successor, **members):
    # type: (str, type, str, **Any) -> Any
    """An old class, whose `isinstance` finds what the new back end keeps on the GPU."""
    module, _, new_name = successor.rpartition(".")

    def check(kind, value):
        # type: (type, Any) -> bool
        return isinstance(value, getattr(sys.modules.get(module), new_name, ()))

    return type("OldClass", (type(base),), {"__instancecheck__": check})(name, (base,), members)


def _float32(value):
    # type: (Any) -> Any
    return numpy.array(value, "float32")


def _become_type(self, broadcastable, name=None, dtype=None):
    # type: (Any, Any, str | None, str | None) -> None
    self.__class__ = tensor.TensorType
    self.__init__("float32", broadcastable, name)


def _become_shared(self, state):
    # type: (Any, dict[str, Any]) -> None
    self.__class__ = tensor.sharedvar.TensorSharedVariable
    vars(self).update(state)


def _shared(value, name=None, strict=False, allow_downcast=None, borrow=False, broadcastable=None):
    # type: (Any, str | None, bool, bool | None, bool, Any) -> Any
    return theano.shared(
        _float32(value), name, strict, allow_downcast, borrow=borrow, broadcastable=broadcastable
    )


def _as_variable(value):
    # type: (Any) -> Any
    """Transfers and layouts are the optimiser's business."""
    return tensor.as_tensor_variable(value)


def _unregistered(*tags, **options):
    # type: (*str, **Any) -> Callable[[Any], Any]
    """An optimisation for the old back end has no ops to act on."""
    return lambda optimisation: optimisation


_VARIABLES = {
    "CudaNdarray": _stand_in(
        "CudaNdarray",
        object,
        "pygpu.gpuarray.GpuArray",
        __new__=lambda kind, value: _float32(value),
        zeros=staticmethod(lambda shape: numpy.zeros(shape, "float32")),
    ),
    "CudaNdarray_unpickler": _float32,
    "CudaNdarrayType": _stand_in(
        "CudaNdarrayType",
        tensor.TensorType,
        "theano.gpuarray.GpuArrayType",
        __init__=_become_type,
        __setstate__=lambda self, state: _become_type(self, state["broadcastable"], state["name"]),
    ),
    "CudaNdarraySharedVariable": _stand_in(
        "CudaNdarraySharedVariable",
        tensor.sharedvar.TensorSharedVariable,
        "theano.gpuarray.GpuArraySharedVariable",
        __setstate__=_become_shared,
    ),
    "CudaNdarrayVariable": tensor.TensorVariable,
    "CudaNdarrayConstant": tensor.TensorConstant,
    "float32_shared_constructor": _shared,
    "shared_constructor": _shared,
    "HostFromGpu": theano.compile.ViewOp,  # in a pickled graph, it follows each shared variable
    "GpuFromHost": theano.compile.ViewOp,
    "GpuContiguous": lambda: _as_variable,
    "as_cuda_ndarray_variable": _as_variable,
    "gpu_contiguous": _as_variable,
    "gpu_from_host": _as_variable,
    "host_from_gpu": _as_variable,
    "gpu_alloc": tensor.alloc,
    "gpu_alloc_empty": tensor.AllocEmpty("float32"),
    "GpuAllocEmpty": lambda: tensor.AllocEmpty("float32"),
    "register_opt": _unregistered,
}  # type: dict[str, Any]
