#include "saxpy.h"

__global__ void Kernel(int count, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

std::string Saxpy(float a, const std::vector<float>& x, std::vector<float>& y) {
  const size_t count = x.size(), bytes = count * sizeof(float);
  float* both = nullptr;
  cudaError_t error = cudaMalloc(&both, 2 * bytes);
  if (!error) error = cudaMemcpy(both, x.data(), bytes, cudaMemcpyHostToDevice);
  if (!error) error = cudaMemcpy(both + count, y.data(), bytes, cudaMemcpyHostToDevice);
  if (!error) {
    Kernel<<<(count + 255) / 256, 256>>>(count, a, both, both + count);
    error = cudaGetLastError();
  }
  if (!error) error = cudaMemcpy(y.data(), both + count, bytes, cudaMemcpyDeviceToHost);
  cudaFree(both);
  return error ? cudaGetErrorString(error) : "";
}
