// The runfiles library, under the name that rules_cc gives it.

#ifndef BRAZE_RULES_CC_RUNFILES_H_
#define BRAZE_RULES_CC_RUNFILES_H_

#include "tools/cpp/runfiles/runfiles.h"

namespace rules_cc {
namespace cc {
namespace runfiles {
using ::bazel::tools::cpp::runfiles::Runfiles;
}  // namespace runfiles
}  // namespace cc
}  // namespace rules_cc

#endif
