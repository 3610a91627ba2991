"""MRG_RandomStreams, with the old draws, and with gradients through its parameters."""

import importlib
import numbers

from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

numpy = importlib.import_module("numpy")  # type: Any
theano = importlib.import_module("theano")  # type: Any
tensor = theano.tensor


def restore_all(written_for, module):
    # type: (tuple[int, ...], Any) -> None
    streams = module.MRG_RandomStreams

    @restore(streams, "__init__")
    def initialise(new, self, seed=12345, use_cuda=None):
        # type: (Any, Any, Any, bool | None) -> None
        new(self, seed)

    @restore(streams, "uniform")
    def uniform(new, self, size, low=0.0, high=1.0, ndim=None, dtype=None, nstreams=None):
        # type: (Any, Any, Any, Any, Any, int | None, str | None, int | None) -> Any
        dtype, low, high = _in_one_type(dtype, low, high)
        return new(self, size, ndim=ndim, dtype=dtype, nstreams=nstreams) * (high - low) + low

    @restore(streams, "normal")
    def normal(new, self, size, avg=0.0, std=1.0, ndim=None, dtype=None, nstreams=None):
        # type: (Any, Any, Any, Any, Any, int | None, str | None, int | None) -> Any
        dtype, avg, std = _in_one_type(dtype, avg, std)
        is_known = isinstance(size, tuple) and all(isinstance(n, numbers.Integral) for n in size)
        if nstreams is None and is_known:
            # The draws depend on the number of streams, which 1.0 no longer fits to a known size.
            count = numpy.prod(size, dtype="int64")
            nstreams = self.n_streams((count + count % 2,))
        return avg + std * new(self, size, dtype=dtype, nstreams=nstreams)

    @restore(streams, "binomial")
    def binomial(new, self, size=None, n=1, p=0.5, ndim=None, dtype="int64", nstreams=None):
        # type: (Any, Any, Any, int, Any, int | None, str, int | None) -> Any
        if n != 1:
            return new(self, size, n)  # it refuses, as it always did
        return tensor.cast(self.uniform(size, nstreams=nstreams) < p, dtype)

    @restore(streams, "multinomial")
    def multinomial(new, self, size=None, n=1, pvals=None, *arguments, **options):
        # type: (Any, Any, Any, int, Any, *Any, **Any) -> Any
        if pvals is not None:
            pvals = theano.gradient.disconnected_grad(tensor.as_tensor_variable(pvals))
        return new(self, size, n, pvals, *arguments, **options)


def _in_one_type(dtype, first, second):
    # type: (str | None, Any, Any) -> tuple[str, Any, Any]
    first, second = tensor.as_tensor_variable(first), tensor.as_tensor_variable(second)
    kind = dtype or theano.scalar.upcast(theano.config.floatX, first.dtype, second.dtype)
    return kind, tensor.cast(first, kind), tensor.cast(second, kind)
