#pragma once
#include <c10/macros/Macros.h>

#ifdef __CUDACC__
#include_next <THC/THCDeviceUtils.cuh>
#endif

template <typename T>
C10_HOST_DEVICE inline T THCCeilDiv(T a, T b) {
  return (a + b - 1) / b;
}

template <typename T>
C10_HOST_DEVICE inline T THCRoundUp(T a, T b) {
  return THCCeilDiv(a, b) * b;
}
