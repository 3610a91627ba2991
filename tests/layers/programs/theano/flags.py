# written_for: 0.7-0.9
"""With no GPU, a script that asks for one goes on with the CPU."""

import os

os.environ["THEANO_FLAGS"] = "device=gpu1,lib.cnmem=0.8,nvcc.fastmath=True,floatX=float32"

import numpy
import theano
import theano.sandbox.cuda
from theano.sandbox.cuda import dnn

print(theano.config.device)
theano.config.nvcc.flags = "-O3"
theano.sandbox.cuda.use("gpu0")
print(theano.sandbox.cuda.cuda_available)
print(theano.sandbox.cuda.cuda_enabled)
print(bool(dnn.dnn_available()))
weights = theano.shared(numpy.ones(3, "float32"))
print(isinstance(weights, theano.sandbox.cuda.var.CudaNdarraySharedVariable))
print("%g" % (weights * 2).sum().eval())
