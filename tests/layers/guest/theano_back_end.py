"""Holds the layer's theano.sandbox.cuda against NumPy, as the real one needs a GPU and CUDA 8."""
# ruff: noqa: B905, PTH118, PTH123, T201

import os
import pickle
import subprocess
import sys
import tempfile

import numpy
import theano
from theano.sandbox.cuda import dnn
from theano.sandbox.cuda.basic_ops import gpu_alloc_empty, gpu_contiguous, host_from_gpu
from theano.sandbox.cuda.blas import GpuCorrMM

random = numpy.random.RandomState(0)
images, filters, top = (
    random.rand(*shape).astype("float32") for shape in [(2, 3, 6, 6), (4, 3, 3, 3), (2, 4, 3, 3)]
)
padded = numpy.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)], "constant")
correlated, spread, weighed = numpy.zeros_like(top), numpy.zeros_like(padded), 0
largest, mean = numpy.zeros((2, 2, 3, 3, 3))
for i, j in numpy.ndindex(3, 3):  # a stride of 2, and a padding of 1
    window = (slice(None), slice(None), slice(2 * i, 2 * i + 3), slice(2 * j, 2 * j + 3))
    correlated[:, :, i, j] = numpy.einsum("bcij,fcij->bf", padded[window], filters)
    spread[window] += numpy.einsum("bf,fcij->bcij", top[:, :, i, j], filters)
    weighed += numpy.einsum("bf,bcij->fcij", top[:, :, i, j], padded[window])
    largest[:, :, i, j], mean[:, :, i, j] = padded[window].max((2, 3)), padded[window].mean((2, 3))
softmax = numpy.exp(images) / numpy.exp(images).sum(1, keepdims=True)

x, w, y = (gpu_contiguous(theano.shared(each)) for each in (images, filters, top))
shape = {"border_mode": (1, 1), "subsample": (2, 2)}
desc = dnn.GpuDnnConvDesc(conv_mode="cross", **shape)(x.shape, w.shape)
cases = {
    "cross": (dnn.dnn_conv(x, w, conv_mode="cross", algo="small", **shape), correlated),
    "conv": (host_from_gpu(dnn.dnn_conv(x, w[:, :, ::-1, ::-1], **shape)), correlated),
    "GpuCorrMM": (GpuCorrMM(subsample=(2, 2), pad=(1, 1))(x, w), correlated),
    "GradI": (dnn.GpuDnnConvGradI()(w, y, gpu_alloc_empty(*x.shape), desc), spread[..., 1:7, 1:7]),
    "GradW": (dnn.GpuDnnConvGradW()(x, y, gpu_alloc_empty(*w.shape), desc), weighed),
    "gradinput": (
        dnn.dnn_gradinput(w, y, images.shape, conv_mode="cross", **shape),
        spread[..., 1:7, 1:7],
    ),
    "max": (dnn.dnn_pool(x, (3, 3), (2, 2), pad=(1, 1)), largest),
    "average": (dnn.dnn_pool(x, (3, 3), (2, 2), "average", (1, 1)), mean),
    "stride": (dnn.dnn_pool(x, (2, 2)).shape, [2, 3, 5, 5]),
    "softmax": (dnn.GpuDnnSoftmax("bc01", "accurate", "channel")(x), softmax),
}
for name, found in zip(cases, theano.function([], [graph for graph, _ in cases.values()])()):
    numpy.testing.assert_allclose(found, cases[name][1], rtol=1e-4, err_msg=name)

# What was loaded from the old back end trains, and is saved again, as any shared variable.
old = pickle.dumps(theano.shared(numpy.ones(2, "float32")), 0)
for new_name, old_name in [
    (b"tensor.sharedvar\nTensorSharedVariable", b"sandbox.cuda.var\nCudaNdarraySharedVariable"),
    (b"tensor.type\nTensorType", b"sandbox.cuda.type\nCudaNdarrayType"),
]:
    assert new_name in old
    old = old.replace(new_name, old_name)
weights = pickle.loads(old)
theano.function([], updates=[(weights, weights - theano.grad((weights**2).sum(), weights))])()
assert weights.get_value().tolist() == [-1, -1]
assert b"Cuda" not in pickle.dumps(weights, 0)

# An empty package stands in for pygpu, so that the flags are read as in the CUDA flavour.
folder = tempfile.mkdtemp()
open(os.path.join(folder, "pygpu.py"), "w").close()
script = """
from theano import config, configparser
own = [each.val for each in configparser._config_var_list if each.fullname == "device"]
print(" ".join([own[0], config.device, str(config.gpuarray.preallocate), config.dnn.conv.algo_fwd]))
"""
env = dict(os.environ, PYTHONPATH=folder)
env["THEANO_FLAGS"] = "device=gpu1,lib.cnmem=0.8,dnn.conv.workmem=large"
said = subprocess.check_output([sys.executable, "-c", script], env=env)
assert said.split() == [b"cuda1", b"gpu1", b"0.8", b"large"], said
print("agrees")
