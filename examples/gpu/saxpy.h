#pragma once

#include <string>
#include <vector>

// Sets y to a * x + y on the GPU. Returns what went wrong, or an empty string.
std::string Saxpy(float a, const std::vector<float>& x, std::vector<float>& y);
