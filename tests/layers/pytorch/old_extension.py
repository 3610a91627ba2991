"""Compiles and runs an extension that was written for PyTorch 1.0."""

import tempfile

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <THC/THCDeviceUtils.cuh>

at::Tensor blocks(at::Tensor x) {
  AT_CHECK(!x.type().is_cuda() && x.dim() == 1, "x must be a vector");
  auto out = at::zeros_like(x);
  AT_DISPATCH_ALL_TYPES(x.type(), "blocks", [&] {
    for (int at = 0; at < x.numel(); at++)
      out.data<scalar_t>()[at] = THCCeilDiv(long(x.data<scalar_t>()[at]), 4L);
  });
  return out;
}
"""
flags, folder = ["-std=c++11", "-O0"], tempfile.mkdtemp()
old = load_inline("old", SOURCE, functions=["blocks"], extra_cflags=flags, build_directory=folder)
assert old.blocks(torch.tensor([4.0, 5.0])).tolist() == [1, 2]
try:
    old.blocks(torch.ones(1, 1))
except RuntimeError as error:
    assert "x must be a vector" in str(error)
else:
    raise AssertionError("AT_CHECK let a matrix pass")
