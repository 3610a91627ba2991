"""Checks host code that uses THC/THC.h, against the CUDA headers that PyTorch brings."""

import subprocess
from pathlib import Path

import torch
from torch.utils.cpp_extension import include_paths

SOURCE = b"""
#include <THC/THC.h>
#include <THC/THCDeviceUtils.cuh>

void suppress(int boxes) {
  THCState* state = at::globalContext().lazyInitCUDA();
  THArgCheck(boxes > 0, 1, "%d boxes", boxes);
  void* mask = THCudaMalloc(state, THCCeilDiv(boxes, 64));
  THCudaCheck(cudaMemsetAsync(mask, 0, 1, THCState_getCurrentStream(state)));
  THCudaFree(state, mask);
}
"""
site = Path(torch.__file__).parent.parent
cuda = [*site.glob("nvidia/*/include"), site / "triton/backends/nvidia/include"]
folders = [f"-I{each}" for each in (*include_paths(), *cuda)]
command = ["g++", "-std=c++17", "-fsyntax-only", *folders, "-x", "c++", "-"]
subprocess.run(command, input=SOURCE, check=True)
