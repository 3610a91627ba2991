// The parts of THC that extensions used beside ATen: errors, memory and streams.
#pragma once
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <cstdio>
#include <stdexcept>

// PyTorch keeps no such state now, so nothing here reads it.
struct THCState;

#define THCudaCheck(status) C10_CUDA_CHECK(status)
#define THCudaCheckWarn(status) C10_CUDA_CHECK_WARN(status)
#define THCublasCheck(status) TORCH_CUDABLAS_CHECK(status)
#define THAssert(condition) TORCH_INTERNAL_ASSERT(condition)
#define THError(...)                                             \
  do {                                                           \
    char th_message[1024];                                       \
    std::snprintf(th_message, sizeof th_message, __VA_ARGS__);   \
    throw std::runtime_error(th_message);                        \
  } while (0)
#define THArgCheck(condition, position, ...) \
  do {                                       \
    if (!(condition)) THError(__VA_ARGS__);  \
  } while (0)

// Macros that drop the state: `extern THCState *state` names a symbol that is gone.
#define THCudaMalloc(state, bytes) c10::cuda::CUDACachingAllocator::raw_alloc(bytes)
#define THCudaFree(state, memory) c10::cuda::CUDACachingAllocator::raw_delete(memory)
#define THCState_getCurrentStream(state) at::cuda::getCurrentCUDAStream().stream()

// `THCState *state = at::globalContext().lazyInitCUDA();` must still give a pointer.
#define lazyInitCUDA() hasCUDA() ? thc_initialise() : nullptr
inline THCState* thc_initialise() {
  at::empty({0}, at::TensorOptions(at::kCUDA));
  return nullptr;
}

#include <THC/THCDeviceUtils.cuh>
