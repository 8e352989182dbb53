cc_binary(
    name = "probe",
    srcs = ["probe.c"],
    linkopts = ["-ldl"],
    visibility = ["//:__subpackages__"],
)
