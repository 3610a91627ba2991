// Lets AT_DISPATCH_* take `tensor.type()`.
#pragma once
#include <ATen/core/DeprecatedTypeProperties.h>

namespace detail {
// A template, so that it gives way to PyTorch's own in a release that has one.
template <typename = void>
at::ScalarType scalar_type(const at::DeprecatedTypeProperties& type) {
  return type.scalarType();
}
}  // namespace detail

#include_next <ATen/Dispatch.h>
