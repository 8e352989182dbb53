#include <hip/hip_runtime.h>

#include "saxpy.h"

__global__ void Kernel(int count, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

std::string Saxpy(float a, const std::vector<float>& x, std::vector<float>& y) {
  const size_t count = x.size(), bytes = count * sizeof(float);
  float* both = nullptr;
  hipError_t error = hipMalloc(&both, 2 * bytes);
  if (!error) error = hipMemcpy(both, x.data(), bytes, hipMemcpyHostToDevice);
  if (!error) error = hipMemcpy(both + count, y.data(), bytes, hipMemcpyHostToDevice);
  if (!error) {
    Kernel<<<(count + 255) / 256, 256>>>(count, a, both, both + count);
    error = hipGetLastError();
  }
  if (!error) error = hipMemcpy(y.data(), both + count, bytes, hipMemcpyDeviceToHost);
  (void)hipFree(both);
  return error ? hipGetErrorString(error) : "";
}
