"""The old back end's convolutions, pooling and normalisation, as Theano's abstract ops.

On a GPU the optimiser hands those to cuDNN, and they also run on the CPU. Options that only chose
an algorithm are left to it.
"""

import importlib
import sys

from cudakiln.guest.layer.callers import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

tensor = importlib.import_module("theano.tensor")  # type: Any
abstract = importlib.import_module("theano.tensor.nnet.abstract_conv")  # type: Any


def names(written_for):
    # type: (tuple[int, ...]) -> dict[str, Any]
    def dnn_pool(img, ws, stride=None, mode="max", pad=None):
        # type: (Any, Any, Any, str, Any) -> Any
        pool = importlib.import_module("theano.tensor.signal.pool")
        count = img.ndim - 2
        return (pool.pool_3d if count == 3 else pool.pool_2d)(
            img,
            ws,
            ignore_border=True,
            stride=(1,) * count if stride is None else stride,  # pool_2d's default is the window
            pad=(0,) * count if pad is None else pad,
            mode="average_inc_pad" if mode == "average" else mode,
        )

    given = (
        dnn_available,
        version,
        dnn_conv,
        dnn_conv3d,
        dnn_pool,
        dnn_gradinput,
        dnn_gradweight,
        GpuDnnConvDesc,
        GpuDnnConv,
        GpuDnnConvGradI,
        GpuDnnConvGradW,
        GpuDnnSoftmax,
        GpuCorrMM,
    )  # type: tuple[Any, ...]
    found = {each.__name__: each for each in given}
    if written_for >= (0, 9):  # Keras asks whether they are there
        found["dnn_batch_normalization_train"] = tensor.nnet.bn.batch_normalization_train
        found["dnn_batch_normalization_test"] = tensor.nnet.bn.batch_normalization_test
    else:
        found["GpuCorrMM"] = _undilated_corr_mm
    return found


def dnn_available():
    # type: () -> bool
    gpuarray = sys.modules.get("theano.gpuarray")  # type: Any
    is_active = bool(gpuarray and gpuarray.pygpu_activated)
    available = is_active and gpuarray.dnn.dnn_available(None)
    why = gpuarray.dnn.dnn_available.msg if is_active else "CUDA not available"
    vars(dnn_available)["msg"] = why
    return available


def version():
    # type: () -> Any
    """That of the header and that of the library."""
    if not dnn_available():
        raise RuntimeError("cuDNN is not available: %s" % vars(dnn_available)["msg"])
    return (sys.modules["theano.gpuarray"].dnn.version(),) * 2


def dnn_conv(img, kerns, border_mode="valid", subsample=(1, 1), conv_mode="conv", *how, **more):
    # type: (Any, Any, Any, Any, str, *Any, **Any) -> Any
    return GpuDnnConvDesc(border_mode, subsample, conv_mode).op("")(img, kerns)


def dnn_conv3d(img, kerns, border_mode="valid", subsample=None, conv_mode="conv", *how, **more):
    # type: (Any, Any, Any, Any, str, *Any, **Any) -> Any
    return dnn_conv(img, kerns, border_mode, subsample or (1, 1, 1), conv_mode)


def dnn_gradinput(kerns, topgrad, img_shp, border_mode="valid", subsample=(1, 1), conv_mode="conv"):
    # type: (Any, Any, Any, Any, Any, str) -> Any
    op = GpuDnnConvDesc(border_mode, subsample, conv_mode).op("_gradInputs")
    return op(kerns, topgrad, tensor.as_tensor_variable(img_shp)[2:])


def dnn_gradweight(
    img, topgrad, kerns_shp, border_mode="valid", subsample=(1, 1), conv_mode="conv"
):
    # type: (Any, Any, Any, Any, Any, str) -> Any
    op = GpuDnnConvDesc(border_mode, subsample, conv_mode).op("_gradWeights")
    return op(img, topgrad, tensor.as_tensor_variable(kerns_shp)[2:])


class GpuDnnConvDesc(object):
    def __init__(self, border_mode, subsample=(1, 1), conv_mode="conv", precision=None):
        # type: (Any, Any, str, str | None) -> None
        if conv_mode not in ("conv", "cross"):
            raise ValueError("conv_mode is conv or cross, not %r" % (conv_mode,))
        self.options = {
            "border_mode": border_mode,
            "subsample": tuple(subsample),
            "filter_flip": conv_mode == "conv",
        }

    def __call__(self, img_shape, kern_shape):
        # type: (Any, Any) -> GpuDnnConvDesc
        return self

    def op(self, suffix):
        # type: (str) -> Any
        name = "AbstractConv%dd%s" % (len(self.options["subsample"]), suffix)
        return getattr(abstract, name)(**self.options)


class GpuDnnConv(object):
    """Of `output`, only the shape counts, unless `beta` adds it to the result."""

    suffix = ""

    def __init__(self, workmem=None, inplace=False, algo=None):
        # type: (str | None, bool, str | None) -> None
        pass

    def __call__(self, first, second, output, desc, alpha=None, beta=None):
        # type: (Any, Any, Any, GpuDnnConvDesc, Any, Any) -> Any
        shape = [output.shape[2:]] if self.suffix else []
        result = desc.op(self.suffix)(first, second, *shape)
        if alpha is not None:
            result = result * alpha
        return result if beta is None else result + tensor.switch(beta, output * beta, 0)

    @staticmethod
    def get_out_shape(ishape, kshape, border_mode, subsample):
        # type: (Any, Any, Any, Any) -> Any
        return abstract.get_conv_output_shape(ishape, kshape, border_mode, subsample)


class GpuDnnConvGradI(GpuDnnConv):
    suffix = "_gradInputs"


class GpuDnnConvGradW(GpuDnnConv):
    suffix = "_gradWeights"


class GpuCorrMM(object):
    """With the arguments in 0.9's order."""

    def __init__(self, border_mode="valid", subsample=(1, 1), filter_dilation=(1, 1), pad=(0, 0)):
        # type: (Any, Any, Any, Any) -> None
        self.desc = GpuDnnConvDesc(border_mode if pad == (0, 0) else pad, subsample, "cross")
        self.desc.options["filter_dilation"] = filter_dilation

    def __call__(self, img, kern):
        # type: (Any, Any) -> Any
        return self.desc.op("")(img, kern)


def _undilated_corr_mm(border_mode="valid", subsample=(1, 1), pad=(0, 0)):
    # type: (Any, Any, Any) -> GpuCorrMM
    return GpuCorrMM(border_mode, subsample, pad=pad)


class GpuDnnSoftmax(object):
    def __init__(self, tensor_format, algo, mode):
        # type: (str, str, str) -> None
        channel = 1 if tensor_format == "bc01" else 3
        self.axes = (1, 2, 3) if mode == "instance" else (channel,)
        self.is_log = algo == "log"

    def __call__(self, x):
        # type: (Any) -> Any
        shifted = x - x.max(self.axes, keepdims=True)
        total = tensor.exp(shifted).sum(self.axes, keepdims=True)
        return shifted - tensor.log(total) if self.is_log else tensor.exp(shifted) / total
