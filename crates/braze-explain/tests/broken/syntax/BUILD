cc_library(
    name = "syntax"
    srcs = [],
)
