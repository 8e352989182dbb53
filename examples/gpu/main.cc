#include <cstdio>

#include "saxpy.h"

// Exits with 0 for the right result, 1 for a wrong one, and 2 if the GPU cannot be used.
int main() {
  const int count = 1 << 20;
  std::vector<float> x(count), y(count, 1);
  for (int i = 0; i < count; i++) x[i] = i;
  const std::string failure = Saxpy(2, x, y);
  if (!failure.empty()) {
    std::printf("cannot use the GPU: %s\n", failure.c_str());
    return 2;
  }
  int right = 0;
  for (int i = 0; i < count; i++) right += y[i] == 2.0f * i + 1;
  std::printf("%d of %d results are right\n", right, count);
  return right != count;
}
