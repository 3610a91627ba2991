# written_for: 0.7-0.9
"""A script that asks for the old back end's flags, and differentiates through a random draw."""

import os

os.environ["THEANO_FLAGS"] = "device=cpu,lib.cnmem=0.1,nvcc.fastmath=True,floatX=float32"

import numpy
import theano
import theano.sandbox.cuda
from theano.sandbox.rng_mrg import MRG_RandomStreams

spread = theano.shared(numpy.float32(2))
noise = MRG_RandomStreams(7, use_cuda=False).normal((3, 5), avg=1, std=spread)
outputs = [noise.flatten(), theano.grad(noise.sum(), spread).flatten()]
for result in theano.function([], outputs, mode=theano.Mode("py", None))():
    print(" ".join("%.4f" % each for each in result))
print(theano.sandbox.cuda.cuda_enabled)
