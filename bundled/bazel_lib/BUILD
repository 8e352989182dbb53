# The part of bazel-lib that @braze has too. It serves under --offline when the real one is not at hand.
