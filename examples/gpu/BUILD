exports_files(["main.cc"])

cc_library(
    name = "saxpy",
    hdrs = ["saxpy.h"],
    visibility = ["//:__subpackages__"],
)
