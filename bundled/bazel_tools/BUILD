# braze's own @bazel_tools: the parts of it that real workspaces name.
